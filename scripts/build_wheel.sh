#!/usr/bin/env bash
# Builds the sdist and, from it, wheels. It needs x86-64 Linux and micromamba, and no container.
#
# Usage: scripts/build_wheel.sh [-t TARGET] [-p VERSIONS] [OUTPUT_FOLDER]
#   -t  linux-64 (the default), linux-aarch64, win-64 or osx-arm64
#   -p  Python versions, such as "3.12 3.13", or "all". The default is that of `python`.
set -euo pipefail
# shellcheck source=scripts/toolchains.sh
source "$(dirname "$0")/toolchains.sh"

target=linux-64 versions=""
while getopts t:p: option; do
  case $option in
    t) target=$OPTARG ;;
    p) versions=$OPTARG ;;
    *) exit 2 ;;
  esac
done
shift $((OPTIND - 1))
output=$(realpath -m "${1:-$root/dist}")
case $versions in
  "") versions=$(python -c 'import sysconfig; print(sysconfig.get_python_version())') ;;
  all) versions=$(python3 "$root/scripts/project.py" pythons) ;;
esac

need_toolchain "$target"
export PATH=$wheel_tools/venv/bin:$PATH CMAKE_GENERATOR=Ninja
work=$root/build/wheel-$target
rm -rf "$work"
mkdir -p "$work/source" "$output"

python -m build -q --no-isolation --sdist --outdir "$work" "$root"
tar -xf "$work"/*.tar.gz -C "$work/source" --strip-components=1
cp "$work"/*.tar.gz "$output"

# All versions share one build folder, so only the bindings are compiled again.
for version in $versions; do
  need_python "$target" "$version"
  digits=${version/./}
  headers=$python_home/include/python$version
  defines=(PYBIND11_USE_CROSSCOMPILING=ON)
  case $target in
    linux-*) suffix=.cpython-$digits-${platform#manylinux_2_28_}-linux-gnu.so ;;
    osx-*) suffix=.cpython-$digits-darwin.so ;;
    win-*)
      suffix=.cp$digits-$platform.pyd headers=$python_home/include
      defines+=("Python_LIBRARY=$python_home/libs/python$digits.lib")
      ;;
  esac
  defines+=("Python_INCLUDE_DIR=$headers" "PYTHON_MODULE_EXTENSION=$suffix")
  defines+=(PYTHON_IS_DEBUG=0 PYTHON_MODULE_DEBUG_POSTFIX=)

  python -m build --no-isolation --wheel --outdir "$work/$version" "$work/source" \
    -Cbuild-dir="$work/build" -Cbuild.tool-args=--quiet -Ccmake.args=--log-level=WARNING \
    -Ccmake.toolchain-file="$toolchain" -Ccmake.python-hints=false "${defines[@]/#/-Ccmake.define.}" \
    -Cwheel.tags="cp$digits-cp$digits-${platform/manylinux_2_28/linux}"

  if [[ $target == linux-* ]]; then
    # auditwheel takes no platform of another processor, and may find that an older glibc will do.
    auditwheel repair --ldpaths "$runtime" -w "$work/$version/repaired" "$work/$version"/*.whl
    cp "$work/$version"/repaired/*-manylinux_2_2[0-8]_*.whl "$output"
  else
    cp "$work/$version"/*.whl "$output"
  fi
done
