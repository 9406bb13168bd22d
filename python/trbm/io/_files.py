"""What every reader and writer does with its file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` once it is written in full."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of {os.fspath(path)} does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)} is not a regular file")
    scratch = target.with_name(f".trbm-{secrets.token_hex(6)}{Path(path).suffix.lower()}")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
