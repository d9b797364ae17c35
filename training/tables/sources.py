"""Opening a table: a file of any supported format, or columns in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...golden import InputError
from ...golden.aliases import Ints
from ..arrays import array_chunks, npz_names, read_npz, reading
from ..spelling import fold_label, tidy
from .cells import as_text
from .delimited import PACKED, delimited_table
from .grid import TOP_ROWS, Row, filled, grid_table, heads_table
from .table import Table, as_cells, block_rows

_DELIMITED = {".csv", ".tsv", ".tab", ".txt", ".data"}
_SHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}


def format_of(path: Path) -> str:
    """The suffix that says what a file holds, under any compression."""
    return (Path(path.stem) if path.suffix.lower() in PACKED else path).suffix.lower()


def is_table(path: Path) -> bool:
    """Whether its name says so. numpy's files can hold tables too."""
    return format_of(path) in _DELIMITED | _SHEETS | _PARQUET or path.suffix.lower() == ".zip"


def has_named_columns(npz: Path) -> bool:
    """Whether an npz file has an array for each column, and not all the inputs in one, `x`."""
    return "x" not in npz_names(npz) or all(k.ndim == 1 for k in islice(array_chunks(npz, 1), 1))


def open_table(source: Any, wanted: Sequence[str] = (), encoding: str | None = None) -> Table:
    """A file, a data frame, a dict of columns, a list of dicts, or an array.

    The `wanted` names help to find the separator, the sheet and the header.
    """
    if not isinstance(source, str | Path):
        return _in_memory(source, "the table")
    path = Path(source)
    kind = format_of(path)
    if kind in _SHEETS:
        return _sheet(path, wanted)
    if kind in _PARQUET:
        return _parquet(path)
    if kind == ".npz" and has_named_columns(path):
        return _in_memory(read_npz(path, npz_names(path)), str(path))
    if kind in (".npy", ".npz"):
        return _of_arrays(str(path), partial(array_chunks, path))
    if not is_table(path):
        raise InputError(f"{path} is not a table: those end in .csv, .tsv, .xlsx or .parquet")
    return delimited_table(path, wanted, encoding)


def _numbered(blocks: Iterable[list[np.ndarray]]) -> Iterator[tuple[Ints, list[np.ndarray]]]:
    first = 0
    for columns in blocks:
        if rows := len(columns[0]):
            yield np.arange(first, first + rows), list(map(as_cells, columns))
        first += rows


def _sheet(path: Path, wanted: Sequence[str]) -> Table:
    """The first sheet that has the most of the wanted names, at its head rather than in a list."""
    from python_calamine import CalamineError, CalamineWorkbook

    def rows(sheet: Any) -> Iterator[Row]:
        for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            yield number, list(map(as_text, cells))

    def score(sheet: Any) -> tuple[int, bool]:
        top = list(islice((row for row in rows(sheet) if filled(row[1])), TOP_ROWS))
        found = [len(keys.intersection(map(fold_label, cells))) for _, cells in top]
        most = max(found, default=-1)
        return most, most > 0 and heads_table(top, top[found.index(most)])

    keys = set(map(fold_label, wanted))
    try:
        with reading(path), path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = (book.get_sheet_by_name(k, load_merged_cells=False) for k in book.sheet_names)
            best = max(sheets, key=score)
    except CalamineError as error:
        raise InputError(f"{path} is damaged, or not a spreadsheet: {error}") from error
    table = grid_table(str(path), partial(rows, best), wanted, typed=True)
    several = len(book.sheet_names) > 1
    return replace(table, notes=(f"Only the sheet {best.name!r} was read.",) * several)


def _parquet(path: Path) -> Table:
    from pyarrow import ArrowException, parquet, types

    def values(column: Any) -> np.ndarray:
        if types.is_floating(column.type) or types.is_integer(column.type):
            return np.asarray(column.to_numpy(zero_copy_only=False))
        if types.is_timestamp(column.type):  # Python's own cannot hold nanoseconds
            column = column.cast("string")
        return np.fromiter(column.to_pylist(), object, len(column))

    def blocks() -> Iterator[list[np.ndarray]]:
        with reading(path, ArrowException), path.open("rb") as file:
            reader = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
            for batch in reader.iter_batches(block_rows(len(names)), use_threads=False):
                yield list(map(values, batch.columns))

    # An open file, since Arrow would take some names for addresses.
    with reading(path, ArrowException), path.open("rb") as file:
        names = list(map(tidy, parquet.read_schema(file).names))
    return Table(str(path), names, lambda: _numbered(blocks()))


def _of_arrays(origin: str, chunks: Callable[[int], Iterator[np.ndarray]]) -> Table:
    """A structured array's fields, or else a plain one's columns, which have no names."""
    first = next(chunks(1), None)
    if first is None or not first.size:
        raise InputError(f"{origin} has no rows")
    fields = first.dtype.names
    if first.ndim != (1 if fields else 2):
        raise InputError(
            f"{origin} must have rows and columns, but a row has shape {first.shape[1:]}"
        )
    names = list(fields or map(str, range(first.shape[1])))

    def blocks() -> Iterator[list[np.ndarray]]:
        for chunk in chunks(block_rows(len(names))):
            yield [chunk[name] for name in fields] if fields else list(chunk.T)

    return Table(origin, names, lambda: _numbered(blocks()), named=bool(fields))


def _in_memory(data: Any, origin: str) -> Table:
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        data = {key: [row.get(key) for row in data] for key in {k: 0 for row in data for k in row}}
    if not (hasattr(data, "columns") or isinstance(data, dict)):
        array = _array(data)
        return _of_arrays(origin, lambda n: (array[k : k + n] for k in range(0, len(array), n)))
    keys = list(data if isinstance(data, dict) else getattr(data, "column_names", data.columns))
    columns = [_array(data[key]) for key in keys]
    if not columns:
        raise InputError(f"{origin} has no columns")
    for key, column in zip(keys, columns, strict=True):
        if column.ndim != 1 or len(column) != len(columns[0]):
            raise InputError(
                f"{origin}: column {key!r} has shape {column.shape}, and needs one value for each "
                f"of {len(columns[0]):,} rows"
            )
    size = block_rows(len(keys))
    starts = range(0, len(columns[0]), size)
    return Table(
        origin,
        [tidy(str(key)) for key in keys],
        lambda: _numbered([column[k : k + size] for column in columns] for k in starts),
    )


def _array(values: Any) -> np.ndarray:
    """Lists become objects, since numpy would pad every string to the longest."""
    if hasattr(values, "toarray"):
        raise InputError("sparse matrices are not supported: pass matrix.toarray()")
    return np.atleast_1d(np.asarray(values, object if isinstance(values, list | tuple) else None))
