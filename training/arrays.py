"""numpy files, read without ever unpickling."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..golden import InputError
from .idx import read_idx, require_size

_TABLES = {".csv", ".tsv", ".xls", ".xlsx", ".parquet"}


def refuse_table(path: Path) -> None:
    if _TABLES.intersection(suffix.lower() for suffix in path.suffixes[-2:]):
        raise InputError(
            f"{path}: CSV files and other tables are not supported. "
            "Save the columns with numpy.savez(file, x=inputs, y=labels)"
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are never loaded: "
                "save numbers or strings, with astype(float) or astype(str)"
            ) from error
        raise InputError(f"{path} is damaged, or not a {path.suffix} file: {error}") from error


def read_npz(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """The `required` arrays of an npz file, and those of the `optional` ones that it has."""
    refuse_table(path)
    with _reading(path), zipfile.ZipFile(path) as archive:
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
    refuse_table(path)
    if path.suffix.lower() == ".npz":
        return read_npz(path, ["x"])["x"]
    if path.suffix.lower() != ".npy":
        return read_idx(path)
    with _reading(path), path.open("rb") as file:
        require_size(path, path.stat().st_size)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))
