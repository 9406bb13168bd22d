# shellcheck shell=bash
# Sourced by every stage: installs the tools and moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unset PYTHONPATH TRBM_KERNELS
export PIP_DISABLE_PIP_VERSION_CHECK=1 CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)}
# Build folders all lie two levels down, so builds with one compiler share their objects.
export CXX=c++ CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

need_packages() {
  local package apt=(apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] && continue
    "${apt[@]}" update
    DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
    return
  done
}

# build NAME SOURCE [CMAKE_ARGUMENT...] configures and builds afresh in build/ci-NAME.
build() {
  rm -rf "build/ci-$1"
  cmake -B "build/ci-$1" -S "$2" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${@:3}"
  cmake --build "build/ci-$1" -- --quiet
}

run_tests() {
  ctest --test-dir "build/ci-$1" --output-on-failure --no-tests=error
}

# Builds and runs the README's example and the other programs of an outside project.
check_outside_project() {
  need_packages libeigen3-dev
  build outside tests/native/outside "$@"
  run_tests outside
}

# Fails with the lines of standard input, if there are any.
refuse() {
  local found
  found=$(cat)
  if [[ -n $found ]]; then
    printf '%s:\n%s\n' "$1" "$found" >&2
    return 1
  fi
}

own_files() {
  git ls-files --cached --others --exclude-standard -- "$@" ':!cpp/third_party'
}

need_packages g++ ccache
tools=$root/build/ci-tools
if ! cmp -s .ci/requirements.txt "$tools/requirements.txt"; then
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install -q -r .ci/requirements.txt
  cp .ci/requirements.txt "$tools"
fi
export PATH=$tools/bin:$PATH
