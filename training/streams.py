"""Data files read in pieces, so that none can claim more memory than the limit."""

import gzip
from collections.abc import Iterator
from io import BufferedIOBase
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import InputError

MAX_ARRAY_BYTES = 1 << 31
"""The most that one array in a data file may unpack to."""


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


def row_chunks(
    path: Path, file: BufferedIOBase, shape: tuple[int, ...], dtype: np.dtype[Any], rows: int | None
) -> Iterator[np.ndarray]:
    """The array that comes next in `file`, so many rows at a time, or all at once."""
    rows = max(min(rows or shape[0], shape[0]), 1)
    require_size(path, rows * prod(max(size, 1) for size in shape[1:]) * dtype.itemsize)
    for start in range(0, max(shape[0], 1), rows):
        part = (min(rows, shape[0] - start), *shape[1:])
        data = read_exactly(path, file, prod(part) * dtype.itemsize, "data")
        yield np.frombuffer(data, dtype).reshape(part).astype(dtype.newbyteorder("="))


def read_exactly(path: Path, file: BufferedIOBase, size: int, part: str) -> bytearray:
    """In pieces, so that no memory is reserved for what a header only claims."""
    data = bytearray()
    while piece := file.read(min(size - len(data), 1 << 24)):
        data += piece
    if len(data) < size:
        raise InputError(f"{path} is truncated: its {part} has {len(data):,} of {size:,} bytes")
    return data
