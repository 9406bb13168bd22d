"""Temporal Restricted Boltzmann Machines."""

from trbm import _core, analysis, datasets, io, plot
from trbm._cmake import cmake_dir
from trbm._core import Diverged
from trbm._estimator import NotFittedError
from trbm._lags import Lags
from trbm._loading import from_config, load
from trbm._results import Estimate, Forecast
from trbm._stack import Stack
from trbm._stream import Stream
from trbm._trbm import RTRBM, TRBM

__all__ = [
    "RTRBM",
    "TRBM",
    "Diverged",
    "Estimate",
    "Forecast",
    "Lags",
    "NotFittedError",
    "Stack",
    "Stream",
    "analysis",
    "cmake_dir",
    "datasets",
    "from_config",
    "io",
    "kernels",
    "load",
    "plot",
]


def kernels() -> str:
    """The kernel set in use: "avx512", "avx2", "neon" or "baseline". TRBM_KERNELS overrides it."""
    return _core.kernel_set()
