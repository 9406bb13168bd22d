#!/usr/bin/env bash
# The portable wheel: with no compiler in reach, on older processors, and as a C++ package.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_packages qemu-user
env -u CMAKE_CXX_COMPILER_LAUNCHER -u CMAKE_GENERATOR scripts/build_wheel.sh "$scratch/dist"

python -m venv "$scratch/venv"
bin=$scratch/venv/bin
qemu=$(command -v qemu-x86_64)
cp .ci/main_job.py "$scratch"
(
  cd "$scratch"
  PATH=$bin pip install -q --only-binary :all: dist/*-manylinux_2_28_x86_64.whl
  PATH=$bin python main_job.py
  PATH=$bin "$qemu" -cpu Haswell-noTSX "$bin/python" main_job.py avx2

  # This NumPy has the reference BLAS: OpenBLAS may be pinned to the host's processor.
  micromamba create -qy -p "$scratch/plain" -c conda-forge numpy pip 'libblas=*=*netlib' \
    "python=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')"
  plain/bin/python -m pip install -q --no-deps dist/*.whl
  PATH=$scratch/plain/bin "$qemu" -cpu Westmere plain/bin/python main_job.py baseline
)

check_outside_project -Dtrbm_DIR="$("$bin/trbm" --cmake-dir)"
"$bin/python" .ci/both_languages.py build/ci-outside
