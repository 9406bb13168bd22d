"""Resolve the extension's symbols on first use, while parts of the core are only declared."""

import importlib
import os
import sys

_flags = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_LAZY)
importlib.import_module("trbm._core")
sys.setdlopenflags(_flags)
