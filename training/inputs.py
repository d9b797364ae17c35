"""New rows for a model, from a file of any form or from memory, a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import Column, Columns, InputError, Model
from ..golden.aliases import Progress, no_progress
from .arrays import array_chunks, read_npz
from .images import image_files, is_images, labelled_files, names_in, read_images
from .labels import TaskName, as_labels, as_quantities
from .spelling import respell
from .splits import checked
from .tables.delimited import lines_table
from .tables.encoding import encode, locate, origins_of
from .tables.outcomes import outcomes
from .tables.sources import format_of, has_named_columns, is_table, open_table
from .tables.table import Table

_IMAGES_AT_ONCE, _ROWS_AT_ONCE = 1024, 1 << 16


@dataclass(frozen=True, eq=False)
class Piece:
    raw: np.ndarray
    flags: Sequence[str] = ()
    """For each row, what it holds that training never met, or ""."""
    files: Sequence[str] = ()
    numbers: Sequence[int] = ()
    """Of a table's rows, as the user's editor shows them."""


@dataclass(frozen=True, eq=False)
class Examples:
    x: np.ndarray
    """Raw rows."""
    y: np.ndarray
    """`[row, column]`."""
    flags: Sequence[str] = ()
    """As a `Piece`'s."""
    unlabelled: int = 0
    """How many rows were left out for having no `y`."""
    origins: np.ndarray | None = None
    """As a `Split`'s."""

    def taken_by(self, model: Model) -> tuple[np.ndarray, Any]:
        """What `read_examples` gives."""
        rows = model.preprocessing.rows(self.x)
        if model.targets:
            return rows, as_quantities(self.y, "y")
        return rows, respell(as_labels(self.y, "y"), model.classes)


@dataclass(frozen=True)
class Reader:
    """Reads rows as a model takes them."""

    shape: tuple[int, ...]
    columns: Columns | None
    encoding: str | None = None
    progress: Progress = no_progress

    @classmethod
    def of(
        cls, model: Model, encoder: Path | str | None, encoding: str | None, progress: Progress
    ) -> "Reader":
        """`encoder` is where the model's own now lies."""
        columns = model.columns
        if encoder is not None:
            if not (columns and columns.encoder):
                raise InputError("the model takes no text, so it has no use for an encoder")
            columns = replace(columns, encoder=replace(columns.encoder, name=str(encoder)))
        return cls(model.preprocessing.shape, columns, encoding, progress)

    def pieces(self, source: Any, rows: int) -> Iterator[Piece]:
        """An array comes `rows` at a time."""
        path = Path(source) if isinstance(source, str | Path) else None
        if path and is_images(path):
            files = image_files(path)
            root = path if path.is_dir() else path.parent
            for start in range(0, len(files), _IMAGES_AT_ONCE):
                some = files[start : start + _IMAGES_AT_ONCE]
                yield Piece(read_images(some, self.shape), files=names_in(root, some).tolist())
        elif self.columns or (path and is_table(path)):
            table = self._open(path or source)
            columns = self.columns or self._by_position(table)
            places = locate(table, columns)
            for block in table.blocks():
                raw, flags = encode(block, columns, places, self.progress)
                yield Piece(raw, flags, numbers=block.rows.tolist())
        elif path:
            yield from map(Piece, array_chunks(path, rows))
        else:
            try:
                raw = np.asarray(source)
            except ValueError as error:
                raise InputError(f"the inputs' rows differ in length: {error}") from None
            yield Piece(raw)

    def rows(self, source: Any) -> np.ndarray:
        return np.concatenate([piece.raw for piece in self.pieces(source, _ROWS_AT_ONCE)])

    def examples(self, source: Any, task: TaskName) -> Examples:
        path = Path(source) if isinstance(source, str | Path) else None
        if path and is_images(path):
            files, labels = labelled_files(path)
            x = read_images(files, self.shape, self.progress)
            return Examples(x, np.array(labels)[:, None], origins=names_in(path, files))
        if path and format_of(path) == ".npz" and not (self.columns and has_named_columns(path)):
            arrays = read_npz(path, ["x", "y"])
            pieces = list(self.pieces(arrays["x"], _ROWS_AT_ONCE))
            x = np.concatenate([piece.raw for piece in pieces])
            x, y = checked(x, arrays["y"], f"x of {path}", f"y of {path}")
            return Examples(x, y, [flag for piece in pieces for flag in piece.flags])
        if not (self.columns and self.columns.targets):
            raise InputError(
                "the model knows no target column, so its examples must be an .npz file with x "
                "and y, or a folder of images"
            )
        columns = self.columns
        names = [*columns.targets, *(column.name for column in columns.used)]
        table = open_table(source, names, self.encoding)
        targets, places = table.find(columns.targets, ", the target"), locate(table, columns)
        xs, ys, origins, flags, unlabelled = [], [], [], [], 0
        for block in table.blocks():
            y, known = outcomes(block, targets, task)
            unlabelled += int(np.count_nonzero(~known))
            if known.any():
                block = block.take(known)
                x, found = encode(block, columns, places, self.progress)
                origins.append(origins_of(block, columns, places))
                xs.append(x)
                flags += found
                ys.append(y[known])
        if not xs:
            raise InputError(f"no row of {table.origin} has a {' and a '.join(columns.targets)}")
        return Examples(
            np.concatenate(xs), np.concatenate(ys), flags, unlabelled, np.concatenate(origins)
        )

    def _open(self, source: Any) -> Table:
        used = self.columns.used if self.columns else ()
        if len(used) == 1 and used[0].kind == "text":
            if isinstance(source, Path):
                if format_of(source) == ".txt":
                    return lines_table(source, used[0].name, self.encoding)
            elif is_series(source):
                source = {used[0].name: source}
        return open_table(source, [column.name for column in used], self.encoding)

    def _by_position(self, table: Table) -> Columns:
        """For a model that was trained on arrays, and so knows no names."""
        if len(table.names) != prod(self.shape):
            raise InputError(
                f"{table.origin} has {len(table.names)} columns. The model was trained on arrays, "
                f"so it takes exactly its {prod(self.shape)} inputs, in their order"
            )
        return Columns(tuple(Column(name, "number") for name in table.names), ())


def is_series(data: Any) -> bool:
    """Whether `data` is one column of values, and no table."""
    if isinstance(data, list | tuple):
        return not any(isinstance(item, dict | list | tuple | np.ndarray) for item in data)
    return len(getattr(data, "shape", ())) == 1 and not getattr(data.dtype, "names", None)


def read_rows(
    source: Any,
    model: Model,
    *,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """All of `source`, which is as for `predict`, as the raw rows that a backend takes."""
    return Reader.of(model, encoder, encoding, progress).rows(source)


def read_examples(
    source: Any,
    model: Model,
    progress: Progress = no_progress,
    *,
    encoder: Path | str | None = None,
    encoding: str | None = None,
) -> tuple[np.ndarray, Any]:
    """Raw rows and a list of their labels, or for a regression an array `[row, target]`.

    Labels that match the model's classes come in its spelling. Rows without one are left out.
    """
    reader = Reader.of(model, encoder, encoding, progress)
    return reader.examples(source, "regress" if model.targets else "classify").taken_by(model)
