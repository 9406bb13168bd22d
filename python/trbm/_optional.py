"""Optional dependencies, imported on first use so that NumPy alone runs the models."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of trbm installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(
            f'this needs {package}, which is not installed: pip install "trbm[{extra}]"',
            name=package,
        ) from error
