"""A table to a data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...golden import Column, Columns, InputError
from ...golden.aliases import Ints, Progress, no_progress
from .. import encoder as encoders
from ..recipe import Recipe
from ..splits import Dataset, Outcomes
from ..streams import MAX_ARRAY_BYTES
from .choosing import choose, forced_kinds, left_out
from .encoding import encode, fit_column, origins_of
from .gathering import gather
from .kinds import CONSTANT, Guess, names_a_thing
from .outcomes import find_targets, outcomes, task_of
from .sources import open_table
from .table import Block, Table, as_cells


def table_dataset(source: Any, recipe: Recipe, progress: Progress = no_progress) -> Dataset:
    """`source` is as for `open_table`. How a column is encoded is fitted on the training rows."""
    wanted = recipe.data.target
    return _dataset(open_table(source, wanted, recipe.data.encoding), wanted, recipe, progress)


def labelled_dataset(x: Any, y: Any, recipe: Recipe) -> Dataset:
    """For a table in memory whose targets, `y[row]` or `y[row, target]`, lie apart from it."""
    table, name, y = open_table(x), getattr(y, "name", None), np.asarray(y)
    rows = sum(map(len, table.blocks()))
    if y.ndim not in (1, 2) or len(y) != rows:
        raise InputError(f"x has {rows:,} rows, but y has shape {y.shape}")
    y = y.reshape(rows, -1)
    names = [str(name or "y")] if y.shape[1] == 1 else [f"y{index}" for index in range(y.shape[1])]
    while set(names) & set(table.names):
        names = [f"{name}_" for name in names]

    def read() -> Iterator[tuple[Ints, list[np.ndarray]]]:
        for numbers, columns in table.read():
            yield numbers, [*columns, *map(as_cells, y[numbers].T)]

    whole = replace(table, names=table.names + names, read=read)
    return _dataset(whole, names, recipe, no_progress)


def _dataset(table: Table, wanted: Sequence[str], recipe: Recipe, progress: Progress) -> Dataset:
    data = recipe.data
    places, names = find_targets(table, wanted), table.names
    inputs = [index for index in range(len(names)) if index not in places]
    table.find([names[index] for index in inputs])  # no name may come twice
    forced = forced_kinds(table, data.columns, inputs)
    texts = {i for i in inputs if i not in forced and names_a_thing(names[i])}
    texts |= {index for index, kind in forced.items() if kind in ("category", "text")}
    block = gather(table, texts | set(places if recipe.given_task != "regress" else ()), progress)

    targets = tuple(names[index] for index in places)
    notes = [*table.notes] + ([] if wanted else [f"The target is the column {targets[0]!r}."])
    task = recipe.given_task or task_of(block, places)
    y, known = outcomes(block, places, task)
    block, y = _keep(block, y, known, f"no {' or '.join(targets)}", notes)
    chosen = choose(block, inputs, forced, encoder=bool(recipe.encoder))
    live = [index for index in inputs if chosen[index].kind != "ignored"]
    if live and all(chosen[index].kind == "text" for index in live):
        known = np.any([[bool(k.strip()) for k in block.texts(index)] for index in live], axis=0)
        block, y = _keep(block, y, known, "no text", notes)

    found = Outcomes.of(
        y,
        task=task,
        targets=(data.targets or targets) if task == "regress" else data.targets,
        name=f"column {targets[0]!r}",
        validation=data.validation,
        seed=recipe.seed,
        keep_case=data.keep_case,
    )
    fitted = {}
    for index in live:
        kind = chosen[index].kind
        cells = block.texts(index) if kind in ("category", "text") else block.columns[index]
        if column := fit_column(names[index], kind, cells[~found.held]):
            fitted[index] = column
        else:
            chosen[index] = Guess("ignored", CONSTANT)
    ignored = left_out(names, chosen)
    if not fitted:
        advice = " --column NAME=number, category or text keeps one" if ignored else ""
        raise InputError(f"{table.origin} has no column to learn from. {' '.join(ignored)}{advice}")

    encoder = None
    if any(column.kind == "text" for column in fitted.values()):
        encoder = encoders.open_encoder(recipe.encoder or encoders.DEFAULT_ENCODER)
        if not recipe.encoder:
            notes.append(f"Text is embedded by {encoder.name}; --encoder names another.")
    elif recipe.encoder:
        raise InputError(
            f"no column of {table.origin} looks like free text, for the encoder: "
            "name one with --column NAME=text"
        )
    every = tuple(fitted.get(index) or Column(names[index], "ignored") for index in inputs)
    columns = Columns(every, targets, encoder)
    if len(block) * columns.width * (4 if encoder else 8) > MAX_ARRAY_BYTES:
        raise InputError(
            f"{table.origin} makes {len(block):,} rows of {columns.width:,} inputs, more than "
            f"the {MAX_ARRAY_BYTES:,} bytes that it may: leave out rows or columns"
        )
    x = encode(block, columns, list(fitted), progress)[0]
    origins = origins_of(block, columns, list(fitted))
    del block
    dataset = found.dataset(x, origins)
    return replace(dataset, columns=columns, notes=(*notes, *ignored, *dataset.notes))


def _keep(
    block: Block, y: np.ndarray, kept: np.ndarray, lack: str, notes: list[str]
) -> tuple[Block, np.ndarray]:
    if not kept.any():
        raise InputError(f"every row of {block.table.origin} has {lack}")
    if not kept.all():
        count, first = np.count_nonzero(~kept), block.rows[~kept][0]
        notes.append(f"Left out {count:,} of {len(kept):,} rows with {lack}, first row {first}.")
    return block.take(kept), y[kept]
