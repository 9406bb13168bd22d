#!/usr/bin/env bash
# Format and lint of the Python, the C++, the shell scripts and the workflows.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

ruff check .
ruff format --check .
own_files '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror

need_packages shellcheck
own_files '*.sh' .ci/run | xargs shellcheck --external-sources
if [[ ! -x build/ci-actionlint/bin/actionlint ]]; then
  micromamba create -qy -p "$root/build/ci-actionlint" -c conda-forge actionlint
fi
build/ci-actionlint/bin/actionlint
