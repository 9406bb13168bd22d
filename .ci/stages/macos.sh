#!/usr/bin/env bash
# The extension and the library compile and link for Apple silicon. Nothing here can run them.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

unset CMAKE_CXX_COMPILER_LAUNCHER # Zig has a cache of its own.
# Code that is never run need not be optimised.
CXXFLAGS="-Xclang -disable-llvm-passes" build_wheels osx-arm64 "$newest_python"
