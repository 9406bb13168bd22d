"""The bytes of a table, from a file that may be compressed or from stdin, and their text."""

import io
import math
import os
import sys
import zipfile
from importlib import import_module
from pathlib import Path

from trbm._optional import require
from trbm.io._files import PathLike
from trbm.io.tables._formats import COMPRESSED, table_suffix

_MOST_BYTES = 2_000_000_000  # that a compressed table or a workbook may expand to
_UNCHECKED_BYTES = 1 << 27
_UNICODE = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_MOST_CHAOS = 0.15  # Asian, Greek and Cyrillic text scores more when it is read as Windows-1252


def check_size(size: float, remedy: str) -> None:
    if size > _MOST_BYTES:
        limit = f"the limit of {_MOST_BYTES / 1e9:g} GB"
        raise ValueError(f"it expands to about {size / 1e9:,.1f} GB, past {limit}; {remedy}")


def read_bytes(path: PathLike) -> bytes:
    if table_suffix(path) in (".xls", ".xlsb", ".ods"):
        raise ValueError("this format is not read; save the table as .xlsx or CSV")
    data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    if (method := COMPRESSED.get(Path(path).suffix.lower())) is None:
        return data
    try:
        return _unzipped(data) if method == "zip" else _decompressed(data, method)
    except Exception as error:  # each library has its own
        raise ValueError(f"cannot unpack it: {error}") from error


def _unzipped(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = [x for x in archive.infolist() if not x.is_dir() and "__MACOSX" not in x.filename]
    if len(files) != 1:
        raise ValueError(f"it holds {len(files)} files instead of one")
    check_size(files[0].file_size, "unpack it yourself")
    return archive.read(files[0])


def _decompressed(data: bytes, method: str) -> bytes:
    """These formats do not state their size, so a large one is measured before it is kept."""
    stream = import_module(method).open(packed := io.BytesIO(data))
    if len(start := stream.read(_UNCHECKED_BYTES)) < _UNCHECKED_BYTES:
        return bytes(start)
    check_size(stream.seek(_MOST_BYTES + 1) * len(data) / packed.tell(), "unpack it yourself")
    stream.seek(0)
    return bytes(stream.read())


def to_utf8(data: bytes, encoding: str | None, strictly: bool) -> tuple[bytes, str, bool]:
    """The text as Arrow reads it, its codec, and whether it has a byte-order mark.

    Unless `strictly`, UTF-8 and UTF-16 are tried first, and then `encoding` or else Windows-1252.
    """
    if encoding is None and data.isascii():
        return data, "utf-8", False  # which saves two copies
    if encoding and strictly:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"cannot read it as {encoding} text: {error}") from error
    else:
        matches = require("charset_normalizer", "tables").from_bytes(
            data,
            cp_isolation=["utf_8", "utf_16", encoding or "cp1252"],
            threshold=math.inf,  # or it would take UTF-8 with a few symbols for Windows-1252
            preemptive_behaviour=False,
        )
        match = min(matches, key=lambda one: one.encoding not in ("utf_8", "utf_16"), default=None)
        if not match or (match.encoding == "cp1252" and not encoding and match.chaos > _MOST_CHAOS):
            raise ValueError("not text in UTF-8, UTF-16 or Windows-1252; give its encoding")
        text, encoding = str(match), match.encoding
    marked = next((codec for codec in _UNICODE if data.startswith("\ufeff".encode(codec))), None)
    return text.removeprefix("\ufeff").encode(), marked or encoding, bool(marked)
