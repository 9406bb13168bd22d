#!/usr/bin/env bash
# The C++ library with g++ and no Python: its tests, its symbols and each way of linking it.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

symbols() {
  nm --defined-only --extern-only --demangle --format=just-symbols "$@"
}

build static . -DTRBM_BUILD_TESTS=ON
run_tests static

# The linker keeps one copy of each inline function, and must not take it from wider kernels.
for folder in build/ci-static/CMakeFiles/trbm_kernels_{amx,avx*}.dir; do
  isa=$(basename "${folder#*trbm_kernels_}" .dir)
  symbols "$folder"/Unity/*.o |
    sed -E "/trbm::kernels::$isa::|trbm_eigen_$isa::|^DW\.ref\.|^$|\.o:$/d" |
    refuse "The $isa kernels define symbols that other code could share"
done
symbols build/ci-static/libtrbm.a | sed -nE '/(^|[^_[:alnum:]])Eigen::/p' |
  refuse "The library has symbols that a program's own Eigen could share"

build shared . -DBUILD_SHARED_LIBS=ON
symbols --dynamic build/ci-shared/libtrbm.so |
  sed -nE '/trbm::(core|kernels)::|::State::/p; /trbm::/!p' |
  refuse "The shared library exports more than the API"

for kind in static shared; do
  cmake --install "build/ci-$kind" --prefix "$scratch/installed" >/dev/null
  mv "$scratch/installed" "$scratch/$kind"
  check_outside_project -DCMAKE_PREFIX_PATH="$scratch/$kind"
done
check_outside_project -DTRBM_SOURCE="$root"
