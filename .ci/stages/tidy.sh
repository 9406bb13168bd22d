#!/usr/bin/env bash
# clang-tidy on the library, the bindings and the examples, a folder at a time to parse Eigen less.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_packages clang-19 libomp-19-dev
rm -rf build/ci-tidy
CXX=clang++-19 cmake -B build/ci-tidy --log-level=WARNING -DTRBM_BUILD_PYTHON=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
{
  # The kernels' source is the same for every instruction set.
  find build/ci-tidy/CMakeFiles/{_core,trbm_core,trbm_kernels_avx2}.dir -name 'unity_*.cxx'
  own_files 'cpp/examples/*.cpp' cpp/src/support/threads_plain.cpp
} | xargs -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" clang-tidy -p build/ci-tidy --quiet \
  --extra-arg="-idirafter$(clang++-19 -print-resource-dir)/include"
