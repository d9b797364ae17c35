"""A whole table in memory, for training, in about eight bytes a cell."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from ...golden import InputError
from ...golden.aliases import Progress
from ...golden.formats import MAX_LAYER_WIDTH
from ..streams import MAX_ARRAY_BYTES
from .table import Block, Table

MAX_CELLS = MAX_ARRAY_BYTES // 8


def gather(table: Table, texts: Collection[int], progress: Progress) -> Block:
    """Columns come as numbers if all their cells are, unless they are among the `texts`."""
    width = len(table.names)
    if width > MAX_LAYER_WIDTH:
        raise InputError(f"{table.origin} has {width:,} columns, and may have {MAX_LAYER_WIDTH:,}")
    parts: list[list[np.ndarray]] = [[] for _ in range(width)]
    strings: dict[int, dict[str, str]] = {index: {} for index in texts}
    rows: list[np.ndarray] = []
    count, late = 0, set[int]()
    for block in table.blocks():
        progress("Reading", 0, 1)
        if (count := count + len(block)) * width > MAX_CELLS:
            raise InputError(f"{table.origin} has more than the {MAX_CELLS:,} cells that it may")
        for index, part in enumerate(parts):
            if index not in strings:
                with suppress(InputError):
                    part.append(np.array(block.numbers(index)))
                    continue
                strings[index] = {}
                late |= {index} if rows else set()
            part.append(_shared(block.texts(index), strings[index]))
        rows.append(block.rows)
    if late:  # their first cells were taken for numbers, which lost their spelling
        for index in late:
            parts[index].clear()
        for block in table.blocks():
            for index in late:
                parts[index].append(_shared(block.texts(index), strings[index]))
    progress("Reading", 1, 1)
    return Block(table, np.concatenate(rows), [np.concatenate(parts.pop(0)) for _ in range(width)])


def _shared(cells: np.ndarray, known: dict[str, str]) -> np.ndarray:
    """Equal strings as one object."""
    return np.array([known.setdefault(cell, cell) for cell in cells.tolist()], object)
