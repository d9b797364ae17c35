"""Cells to raw inputs: the same code for the rows of training and for all later ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...golden import Column, Columns, InputError
from ...golden.aliases import Floats, Ints, Progress, no_progress
from ...golden.columns import Kind
from .. import encoder
from ..spelling import Names, unify
from .cells import is_missing
from .kinds import MAX_CATEGORIES
from .table import Block, Table

_UNSEEN, _MISSING = -1, -2


def fit_column(name: str, kind: Kind, cells: np.ndarray) -> Column | None:
    """From the training rows' numbers or strings. None if they are all alike."""
    if kind == "text":
        return Column(name, kind, missing=not all(map(str.strip, cells)))
    if kind == "category":
        counts = Counter(cells.tolist())
        present = Counter({cell: n for cell, n in counts.items() if not is_missing(cell)})
        spelling, merged = unify(present, keep_case=True), Counter[str]()
        for cell, count in present.items():
            merged[spelling[cell]] += count
        kept = sorted(sorted(merged, key=lambda k: (-merged[k], k))[:MAX_CATEGORIES])
        missing = len(present) < len(counts)
        column = Column(name, kind, tuple(kept), other=len(kept) < len(merged), missing=missing)
        return column if len(kept) + missing > 1 else None
    known = cells[~np.isnan(cells)]
    missing = len(known) < len(cells)
    if not len(known) or (known.min() == known.max() and not missing):
        return None
    return Column(name, kind, missing=missing, fill=float(np.quantile(known, 0.5, method="lower")))


def locate(table: Table, columns: Columns) -> list[int]:
    """Where the columns in use lie in `table`: by name, or by position if it has no names."""
    if not table.named and not all(column.name.isdigit() for column in columns.inputs):
        for each in (columns.inputs, columns.used):
            if len(each) == len(table.names):
                return [index for index, column in enumerate(each) if column.kind != "ignored"]
        raise InputError(
            f"{table.origin} has {len(table.names)} columns without names, and the model takes "
            f"{len(columns.used)}: {', '.join(column.name for column in columns.used[:20])}"
        )
    if not table.named and len(table.names) == len(columns.inputs):  # all but the targets
        return [index for index, column in enumerate(columns.inputs) if column.kind != "ignored"]
    return table.find([column.name for column in columns.used], ", which the model needs")


def encode(
    block: Block, columns: Columns, places: Sequence[int], progress: Progress = no_progress
) -> tuple[Floats, list[str]]:
    """Raw rows, and for each what it holds that training never met, or ""."""
    only_text = all(column.kind == "text" for column in columns.used)
    x = np.zeros((len(block), columns.width), np.float32 if only_text else np.float64)
    flags, start = [""] * len(block), 0
    for column, index in zip(columns.used, places, strict=True):
        width = len(columns.meanings(column))
        inputs, start = x[:, start : start + width], start + width
        faults = {}
        if column.kind == "text":
            texts = block.texts(index).tolist()
            for row, text in enumerate(texts):
                if len(text) > encoder.MAX_TEXT_CHARACTERS:
                    limit = f"{encoder.MAX_TEXT_CHARACTERS:,}"
                    raise block.fault(row, index, f"starts a text of more than {limit} characters")
            assert columns.encoder
            inputs[:] = encoder.embed(texts, columns.encoder, progress)
            missing = np.array([not text.strip() for text in texts])
        elif column.kind == "category":
            codes = _codes(block.texts(index).tolist(), column)
            rows, missing = np.flatnonzero(codes >= 0), codes == _MISSING
            inputs[rows, codes[rows]] = 1
            faults["has a category that training never met"] = codes == _UNSEEN
        else:
            values = block.numbers(index, truths=column.kind == "boolean")
            inputs[:, 0] = np.where(np.isfinite(values), values, column.fill)
            missing, faults["is infinite"] = np.isnan(values), np.isinf(values)
        if not column.missing:
            faults["is missing"] = missing
        elif column.kind != "text":
            inputs[:, -1] = missing
        for fault, mask in faults.items():
            for row in np.flatnonzero(mask).tolist():
                flags[row] += f"{'; ' if flags[row] else ''}{column.name} {fault}"
    return x, flags


def _codes(cells: list[str], column: Column) -> Ints:
    known, unlisted = Names(column.categories), len(column.categories) if column.other else _UNSEEN
    codes = dict.fromkeys(cells, _MISSING)
    for cell in codes:
        if not is_missing(cell):
            codes[cell] = unlisted if (found := known.find(cell)) is None else found
    return np.array([codes[cell] for cell in cells])


def origins_of(block: Block, columns: Columns, places: Sequence[int]) -> np.ndarray:
    """Each row's number, and its first text if it has one: an embedding says nothing to a user."""
    for column, place in zip(columns.used, places, strict=True):
        if column.kind == "text":
            rows = zip(block.rows.tolist(), block.texts(place), strict=True)
            return np.array([f"row {number}: {text}" for number, text in rows], object)
    return block.rows
