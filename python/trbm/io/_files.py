"""What every reader and writer does with its file."""

import os
import secrets
import sys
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
    # A rename would replace even a read-only file, so check first. os.access is always true for
    # root, so look at the mode bits too.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(f"{os.fspath(path)} is write-protected")


def _copy_permissions(source: Path, copy: Path) -> None:
    status = source.stat()
    mode = status.st_mode
    if sys.platform != "win32" and copy.stat().st_gid != status.st_gid:
        try:
            os.chown(copy, -1, status.st_gid)
        except OSError:
            mode &= ~0o070  # drop the group's permissions, which were for another group
    copy.chmod(mode)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` once it is written in full."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".trbm-{secrets.token_hex(6)}{Path(path).suffix.lower()}")
    try:
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        with naming(path):
            yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, scratch)
        scratch.replace(target)
    except OSError as error:  # report the caller's path, not the scratch file's
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        scratch.unlink(missing_ok=True)
