#!/usr/bin/env bash
# clang-tidy on the library, the bindings and the examples.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_packages clang-19 libomp-19-dev
CXX=clang++-19 cmake -B "$scratch" --log-level=WARNING -DTRBM_BUILD_PYTHON=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
own_files 'cpp/*.cpp' | xargs -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" clang-tidy -p "$scratch" --quiet \
  --extra-arg="-idirafter$(clang++-19 -print-resource-dir)/include"
