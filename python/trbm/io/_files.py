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


def check_writable(path: PathLike) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of {os.fspath(path)} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"the folder of {os.fspath(path)} is not writable")
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)} is not a regular file")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` once it is written in full."""
    check_writable(path)
    target = Path(path).resolve()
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
