"""Where the installed package keeps the C++ library."""

from pathlib import Path

from trbm import _core


def cmake_dir() -> str:
    """The folder to give CMake as ``trbm_DIR``, so that ``find_package(trbm)`` succeeds."""
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "trbm")
