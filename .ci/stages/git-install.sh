#!/usr/bin/env bash
# The last commit installs straight from git.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

python -m venv "$scratch/venv"
TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build/ci-git \
  "$scratch/venv/bin/pip" install -q "git+file://$root"
"$scratch/venv/bin/python" .ci/main_job.py
