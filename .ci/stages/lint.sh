#!/usr/bin/env bash
# Format and lint of the Python, the C++, the shell scripts and the workflows.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

ruff check .
ruff format --check .
own_files '*.c' '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
# The linker would silently mix up the inline members of two such types.
# shellcheck disable=SC2016
own_files 'cpp/src/*.hpp' |
  xargs awk '/^namespace / { scope = $2 } /^(struct|class) .*[{]/ { print scope "::" $2 }' |
  sort | uniq -d | refuse "Types that two headers define"

need_packages shellcheck
own_files '*.sh' .ci/run | xargs shellcheck --external-sources
if [[ ! -x build/ci-actionlint/bin/actionlint ]]; then
  micromamba create -qy -p "$root/build/ci-actionlint" -c conda-forge actionlint
fi
build/ci-actionlint/bin/actionlint
