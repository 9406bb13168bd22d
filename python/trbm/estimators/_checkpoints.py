"""Model files from which training can be resumed."""

import errno
import os
import time
from pathlib import Path
from typing import NamedTuple

from trbm import _core
from trbm._arguments import PathLike, Record
from trbm.estimators import _attachment
from trbm.estimators._cluster import Cluster


class Checkpoint(NamedTuple):
    model: _core.Model
    description: Record
    trainer_state: bytes  # of the top layer


class Checkpoints:
    """Rank 0 writes and reads the file, and tells the other ranks."""

    def __init__(self, path: PathLike, interval: float, cluster: Cluster) -> None:
        if not isinstance(interval, int | float):
            raise TypeError(f"checkpoint_interval must be in seconds, not {interval!r}")
        if not interval >= 0:
            raise ValueError(f"checkpoint_interval must be at least 0, not {interval}")
        self.path = Path(path)
        if cluster.rank == 0 and not self.path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self.path.parent))
        if cluster.rank == 0 and self.path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(self.path))
        self._interval = interval
        self._cluster = cluster
        self._written = time.monotonic()

    def is_due(self, urgent: bool = False) -> bool:
        waited = time.monotonic() - self._written
        return self._cluster.rank == 0 and (urgent or waited >= self._interval)

    def write(self, model: _core.Model) -> None:
        model.save(os.fspath(self.path))
        self._written = time.monotonic()

    def read(self) -> Checkpoint | None:
        """The saved checkpoint, or None if the file does not exist."""
        found = self._cluster.rank == 0 and self.path.exists()
        model = self._cluster.from_first_rank(
            _core.Model.load(os.fspath(self.path)) if found else None
        )
        if model is None:
            return None
        description, state = _attachment.unpack(model.attachment())
        if not state:
            raise ValueError(f"{self.path} is a model but no checkpoint; pass it as init= instead")
        return Checkpoint(model, description, state)
