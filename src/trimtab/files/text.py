"""A file's text, however it was saved."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from trimtab.model.errors import BadInput

STDIN = "-"
MOST_BYTES = 1 << 30


def name_of(path: str) -> str:
    return "stdin" if path == STDIN else path


def read_text(path: str, errors: str = "strict") -> str:
    name = name_of(path)
    if path == STDIN and not sys.stdin:
        raise BadInput("stdin is closed; pipe a file in, or name one")
    try:
        if path == STDIN:
            data = b"".join(_chunks(sys.stdin.buffer, name))
        else:
            _check_size(Path(path).stat().st_size, name)
            with Path(path).open("rb") as file:
                data = b"".join(_chunks(file, name))
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}; check the path") from error
    try:
        if data.startswith(b"\x1f\x8b"):
            for _ in _chunks(gzip.GzipFile(fileobj=io.BytesIO(data)), name):
                pass  # Measured before it is held.
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{name} is a damaged gzip file ({error}); compress or copy it again") from error
    encoding = json.detect_encoding(data[:4])  # Any Unicode encoding, with or without a byte order mark.
    try:
        return data.decode(encoding, errors).replace("\n\ufeff", "\n")  # Joined files keep their marks.
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BadInput(f"{name}:{line}: this is not UTF-8 text; save the file as UTF-8") from error


def _chunks(stream: io.BufferedIOBase | BinaryIO, name: str) -> Iterator[bytes]:
    """A pipe or a gzip file tells its size only by ending."""
    size = 0
    while chunk := stream.read(1 << 16):
        size += len(chunk)
        _check_size(size, name)
        yield chunk


def _check_size(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise BadInput(f"{name} holds more than the limit of {MOST_BYTES >> 20:,} MiB; split it into several files")
