"""The IDX files that MNIST comes in, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..golden import InputError
from .streams import open_unpacked, read_exactly, row_chunks

_MAX_DIMENSIONS = 8
_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: Path | str) -> np.ndarray:
    """The array in an IDX file of at most 2 GiB unpacked. Raises `InputError` for any other."""
    (array,) = idx_chunks(Path(path), None)
    return array


def idx_chunks(path: Path, rows: int | None) -> Iterator[np.ndarray]:
    """So many rows at a time, or all at once."""
    try:
        with open_unpacked(path) as file:
            magic = read_exactly(path, file, 4, "magic number")
            if (
                magic[:2] != b"\0\0"
                or magic[2] not in _TYPES
                or not 1 <= magic[3] <= _MAX_DIMENSIONS
            ):
                raise InputError(f"{path} is not an IDX file: its magic number is 0x{magic.hex()}")
            header = read_exactly(path, file, 4 * magic[3], "header")
            shape = tuple(np.frombuffer(header, ">u4").tolist())
            yield from row_chunks(path, file, shape, np.dtype(_TYPES[magic[2]]), rows)
            if file.read(1):
                raise InputError(f"{path} is longer than the array of shape {shape} it declares")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
