"""Calibration and test rows, from a file or from arrays, with or without labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...golden import Column, Columns, InputError
from ...golden.aliases import no_progress
from ..arrays import read_inputs, read_npz
from ..splits import checked
from ..tables.gathering import gather
from ..tables.kinds import are_numbers
from ..tables.outcomes import outcomes
from ..tables.sources import has_named_columns, is_table, open_table
from ..tables.table import Table
from .libraries import untracked
from .stated import Stated

Data = Path | str | ArrayLike | tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True, eq=False)
class Rows:
    x: np.ndarray
    """Raw inputs, one a row."""
    y: np.ndarray | None
    """`[row, column]`."""
    columns: Columns | None = None
    notes: tuple[str, ...] = ()
    origins: np.ndarray | None = None
    """As a `Split`'s."""


def read_rows(data: Data, name: str, stated: Stated, columns: Columns | None = None) -> Rows:
    """`data` is a file, `x`, or `(x, y)`. A table gives its `columns`, or else all in its order."""
    wanted = [column.name for column in columns.inputs] if columns else []
    if isinstance(data, Path | str):
        path = Path(data)
        is_npz = path.suffix.lower() == ".npz"
        if is_table(path) or (is_npz and has_named_columns(path)):
            table = open_table(path, stated.names("target"), stated.encoding)
            return _read_table(table, stated, wanted)
        data = tuple(read_npz(path, ["x"], ["y"]).values()) if is_npz else read_inputs(path)
    # A DataLoader's batch is the list [x, y].
    is_batch = isinstance(data, list) and len(data) == 2 and getattr(data[0], "ndim", 0) > 1
    parts: Any = data if is_batch or isinstance(data, tuple) else (data,)
    if len(parts) not in (1, 2):
        raise _not_rows(name)
    x, *y = parts
    frame = None
    if hasattr(x, "columns"):
        if not y:
            return _read_table(open_table(x), stated, wanted)
        frame = _read_table(open_table(x), replace(stated, target=None), wanted)
        x = frame.x
    try:
        x, *y = (np.asarray(untracked(each)) for each in (x, *y))
    except ValueError:  # a Dataset, or rows of several lengths
        raise _not_rows(name) from None
    x, labels = checked(x, y[0] if y else np.zeros(x.shape[:1]), f"the {name} x", "its y")
    return Rows(x, labels if y else None, frame.columns if frame else None, (), np.arange(len(x)))


def _not_rows(name: str) -> InputError:
    return InputError(f"the {name} rows must be a file, an array or tensor x, or (x, y)")


def _read_table(table: Table, stated: Stated, wanted: Sequence[str]) -> Rows:
    """The network was trained on numbers, so every column is taken as it is."""
    places = table.find(stated.names("target"))
    inputs = table.find(wanted or [k for i, k in enumerate(table.names) if i not in places])
    if not inputs:
        raise InputError(f"{table.origin} has no column but its targets")
    block = gather(table, places, no_progress)
    x = np.column_stack([block.numbers(index, truths=True) for index in inputs])
    for row, column in np.argwhere(~np.isfinite(x))[:1]:
        raise block.fault(row, inputs[column], "is missing or infinite")
    columns = Columns(
        tuple(
            Column(table.names[index], "number", fill=fill)
            for index, fill in zip(inputs, np.median(x, axis=0).tolist(), strict=True)
        ),
        tuple(table.names[index] for index in places),
    )
    if not places:
        return Rows(x, None, columns, (), block.rows)
    numeric = stated.task == "regress" or are_numbers(Counter(block.texts(places[0]).tolist()))
    y, known = outcomes(block, places, "regress" if numeric else "classify")
    note = f"Left out {np.count_nonzero(~known):,} of {len(known):,} rows, which have no target."
    return Rows(x[known], y[known], columns, () if known.all() else (note,), block.rows[known])
