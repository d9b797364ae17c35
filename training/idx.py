"""The IDX files that MNIST comes in, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import InputError

MAX_ARRAY_BYTES = 1 << 31
"""The most that one array in a data file may unpack to."""

_MAX_DIMENSIONS = 8
_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def require_size(path: Path, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(
            f"{path} declares an array of {size:,} bytes, and the limit is {MAX_ARRAY_BYTES:,}"
        )


def open_unpacked(path: Path) -> BufferedIOBase:
    """Open a file, through gzip if its content says so: browsers unpack without renaming."""
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def read_idx(path: Path | str) -> np.ndarray:
    """The array in an IDX file of at most 2 GiB unpacked. Raises `InputError` for any other."""
    (array,) = idx_chunks(Path(path), None)
    return array


def idx_chunks(path: Path, rows: int | None) -> Iterator[np.ndarray]:
    """So many rows at a time, or all at once."""
    try:
        with open_unpacked(path) as file:
            magic = _read(path, file, 4, "magic number")
            if (
                magic[:2] != b"\0\0"
                or magic[2] not in _TYPES
                or not 1 <= magic[3] <= _MAX_DIMENSIONS
            ):
                raise InputError(f"{path} is not an IDX file: its magic number is 0x{magic.hex()}")
            shape = tuple(np.frombuffer(_read(path, file, 4 * magic[3], "header"), ">u4").tolist())
            yield from row_chunks(path, file, shape, np.dtype(_TYPES[magic[2]]), rows)
            if file.read(1):
                raise InputError(f"{path} is longer than the array of shape {shape} it declares")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def row_chunks(
    path: Path, file: BufferedIOBase, shape: tuple[int, ...], dtype: np.dtype[Any], rows: int | None
) -> Iterator[np.ndarray]:
    """The array that comes next in `file`, so many rows at a time, or all at once."""
    rows = max(min(rows or shape[0], shape[0]), 1)
    require_size(path, rows * prod(max(size, 1) for size in shape[1:]) * dtype.itemsize)
    for start in range(0, max(shape[0], 1), rows):
        part = (min(rows, shape[0] - start), *shape[1:])
        data = _read(path, file, prod(part) * dtype.itemsize, "data")
        yield np.frombuffer(data, dtype).reshape(part).astype(dtype.newbyteorder("="))


def _read(path: Path, file: BufferedIOBase, size: int, part: str) -> bytearray:
    """In pieces, so that no memory is reserved for what a header only claims."""
    data = bytearray()
    while piece := file.read(min(size - len(data), 1 << 24)):
        data += piece
    if len(data) < size:
        raise InputError(f"{path} is truncated: its {part} has {len(data):,} of {size:,} bytes")
    return data
