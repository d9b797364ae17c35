"""numpy files, read without ever unpickling."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import InputError
from .idx import idx_chunks, read_idx
from .streams import require_size, row_chunks

_DAMAGE = (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Turns a reader's errors into an `InputError` that names the file."""
    damage += _DAMAGE
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except damage as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are never loaded: "
                "save numbers or strings, with astype(float) or astype(str)"
            ) from error
        raise InputError(f"{path} is damaged, or not a {path.suffix} file: {error}") from error


def npz_names(path: Path) -> list[str]:
    with reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def read_npz(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """The `required` arrays of an npz file, and those of the `optional` ones that it has."""
    with reading(path), zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        for name in required:
            if name not in members:
                held = ", ".join(members) or "nothing"
                raise InputError(f"{path} has no array named {name}: it holds {held}")
        arrays = {}
        for name in (*required, *filter(members.__contains__, optional)):
            require_size(path, members[name].file_size)
            with archive.open(members[name]) as file:
                arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
        return arrays


def read_inputs(path: Path | str) -> np.ndarray:
    """Raw inputs, one a row, from `.npy`, from `.npz` (its array `x`) or from IDX."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        return read_npz(path, ["x"])["x"]
    if path.suffix.lower() != ".npy":
        return read_idx(path)
    with reading(path), path.open("rb") as file:
        require_size(path, path.stat().st_size)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


def array_chunks(path: Path, rows: int) -> Iterator[np.ndarray]:
    """What `read_inputs` gives, so many rows at a time."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz"):
        yield from idx_chunks(path, rows)
        return
    with reading(path), ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        if suffix == ".npz":
            archive = zipfile.ZipFile(file)
            file = archive.open("x.npy") if "x.npy" in archive.namelist() else None
        if file and np.lib.format.read_magic(file) == (1, 0):
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
            if shape and not by_columns and not dtype.hasobject:
                yield from row_chunks(path, file, shape, dtype, rows)
                return
    whole = np.atleast_1d(read_inputs(path))  # its rows do not lie one after another
    yield from (whole[start : start + rows] for start in range(0, len(whole), rows))
