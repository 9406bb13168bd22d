#!/usr/bin/env bash
# The native tests, cross-built with the NEON kernels and run under emulation.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_packages g++-aarch64-linux-gnu qemu-user
CXX=aarch64-linux-gnu-g++ build aarch64 . -DTRBM_BUILD_TESTS=ON -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;/usr/aarch64-linux-gnu"
run_tests aarch64
