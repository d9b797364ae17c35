"""The CSV file of predictions."""

import csv
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .aliases import Ints
from .files import replacing, require_writable

_STEM = b"(?:p|prediction|std|model_std|lower|upper)"
_PLAIN = b"confidence|entropy|mutual_information|samples|abstained|flagged|file"
_NAME = rb'(?:%b|%b(?:_[^,\n]*+)?|"%b_(?:[^"]|"")*+")' % (_PLAIN, _STEM, _STEM)
# With a column that we do not write, the table is the user's own work.
_MARK = rb'\A(?="?prediction[_,].*(?:mutual_information|model_std))(?:%b,)*+%b\r?\n' % (
    _NAME,
    _NAME,
)
_HEADER_BYTES = 1 << 22


def as_text(name: str) -> str:
    """A leading quote stops a spreadsheet from running a name as a formula."""
    number = name[1:].replace(".", "", 1).isdigit() and name[0] in "+-"
    return f"'{name}" if name.startswith(tuple("=+-@\t\r")) and not number else name


class Decisions(NamedTuple):
    """What a summary says of each input, beside its prediction."""

    samples: Ints
    abstained: np.ndarray


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], Decisions):
        return Decisions(*map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else parts[0]


class Rows(ABC):
    """Results, one for each input. A subclass is a dataclass, whose arrays have a row for each."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    flags: tuple[str, ...]
    """Why each row cannot be trusted, or "" where it can."""
    decisions: Decisions | None
    """None unless a `Summary` was asked for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def cells(self) -> dict[str, Sequence[object]]:
        """The table's columns, by name."""

    def __post_init__(self) -> None:
        if not self.flags:
            object.__setattr__(self, "flags", ("",) * len(self))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        values = {k.name: _joined([getattr(part, k.name) for part in parts]) for k in fields(cls)}
        return cls(**values | {"flags": tuple(flag for part in parts for flag in part.flags)})

    def decided(self, decisions: Decisions) -> Self:
        return replace(self, decisions=decisions)

    def _flagging(self, flags: Sequence[str]) -> Self:
        """With `flags`. A flagged row abstains, whatever the core made of its clipped values."""
        rows = replace(self, flags=tuple(flags))
        if not self.decisions:
            return rows
        samples, abstained = self.decisions
        return rows.decided(Decisions(samples, abstained | rows.flagged))

    @property
    def flagged(self) -> np.ndarray:
        return np.fromiter(map(bool, self.flags), bool, len(self))

    def write_csv(self, path: Path | str) -> None:
        """Write the table. An existing file is replaced only if it is such a table."""
        with table_writer(path) as write:
            write(self, ())


def printed(values: np.ndarray, digits: int) -> list[str]:
    return list(map(f"%.{digits}g".__mod__, values.tolist()))


def check_table_path(path: Path | str) -> None:
    """Raise `InputError` now if `table_writer` would."""
    require_writable(Path(path), _MARK, _HEADER_BYTES)


@contextmanager
def table_writer(path: Path | str) -> Iterator[Callable[[Rows, Sequence[str]], None]]:
    """A call that appends results, with their images' files if they have any.

    The table takes its place when the block ends, and not at all after an error.
    """
    check_table_path(path)
    with (
        replacing(Path(path)) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")

        def write(rows: Rows, files: Sequence[str]) -> None:
            counts = {
                **(rows.decisions._asdict() if rows.decisions else {}),
                "flagged": rows.flagged,
            }
            cells = rows.cells() | {name: k.astype(int).tolist() for name, k in counts.items()}
            if files:
                cells["file"] = list(map(as_text, files))
            if not file.tell():
                writer.writerow(cells)
            writer.writerows(zip(*cells.values(), strict=True))

        yield write
