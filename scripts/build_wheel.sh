#!/usr/bin/env bash
# Builds the sdist and, from it, a manylinux_2_28 x86-64 wheel for the `python` on the PATH.
# Usage: scripts/build_wheel.sh [OUTPUT_FOLDER]. It needs micromamba, and no container.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
output=$(realpath -m "${1:-$root/dist}")
tools=$root/build/wheel-tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ ! -f $tools/ready ]]; then
  rm -rf "$tools"
  micromamba create -qy -p "$tools/compiler" -c conda-forge gxx_linux-64=14 sysroot_linux-64=2.28
  micromamba create -qy -p "$tools/old-runtime" -c conda-forge libstdcxx-ng=7.5
  python -m venv "$tools/venv"
  "$tools/venv/bin/pip" install -q build auditwheel patchelf
  touch "$tools/ready"
fi
export PATH=$tools/venv/bin:$PATH
export CXX=$tools/compiler/bin/x86_64-conda-linux-gnu-g++

# As in the manylinux images, all that an old libstdc++ has comes from the user's system, and only
# the rest is linked in. A wholly private copy would keep its own exception state and error
# categories, apart from those of a C++ program that links the library.
echo "INPUT($tools/old-runtime/lib/libstdc++.so.6 $("$CXX" -print-file-name=libstdc++.a))" \
  > "$scratch/libstdc++.so"
export LDFLAGS="-L$scratch -Wl,--exclude-libs,ALL"

python -m build --outdir "$scratch/dist" "$root"
LD_LIBRARY_PATH=$tools/compiler/lib \
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w "$output" "$scratch"/dist/*.whl
cp "$scratch"/dist/*.tar.gz "$output"
