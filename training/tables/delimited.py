"""CSV files with any usual separator, and files of one text a line. They may be compressed."""

import bz2
import codecs
import csv
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...golden import InputError
from ...golden.aliases import Ints
from ..arrays import reading
from ..spelling import fold_label
from ..streams import open_unpacked
from .grid import TOP_ROWS, Row, grid_table
from .table import Table, block_rows

PACKED = {".gz", ".bz2", ".xz", ".zip"}

_OPENERS: dict[str, Callable[[Path], Any]] = {".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = "\t;|,"  # on a tie, commas are the likeliest to lie within the cells
_LONGEST_LINE = 1 << 24
_UNDECODED = re.compile("[\udc80-\udcff]")


@contextmanager
def _lines(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    """Bytes that the encoding lacks come through as surrogates, so that their cell can be named."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}: try cp1252 or utf-16") from None
    with reading(path), ExitStack() as stack:
        suffix = path.suffix.lower()
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            files = [k for k in archive.namelist() if k[-1] != "/" and "__MACOSX" not in k]
            if len(files) != 1:
                raise InputError(f"{path} must hold one table, not {len(files)} files")
            binary = archive.open(files[0])
        else:
            binary = _OPENERS.get(suffix, open_unpacked)(path)
        codec = "utf-8-sig" if codec == "utf-8" else codec
        text = stack.enter_context(io.TextIOWrapper(binary, codec, "surrogateescape", newline=""))
        yield iter(partial(text.readline, _LONGEST_LINE), "")


def _require_decoded(path: Path, encoding: str | None, number: int, cells: list[str]) -> None:
    joined = "".join(cells)
    if not joined.isascii() and _UNDECODED.search(joined):
        column = next(index for index, cell in enumerate(cells, 1) if _UNDECODED.search(cell))
        raise InputError(
            f"{path}, row {number}, column {column} is not {encoding or 'UTF-8'} text. Save the "
            "file as CSV UTF-8, or name its encoding, such as --encoding cp1252 or utf-16"
        )


def _separator(lines: list[str], wanted: Sequence[str]) -> str:
    """The one that brings out the most wanted names, and then the most rows of one width."""
    keys = set(map(fold_label, wanted))

    def score(separator: str) -> tuple[int, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        found = (len(keys.intersection(map(fold_label, row))) for row in rows if row[1:])
        return max(found, default=0), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    if lines and {fold_label(lines[0].strip().strip('"'))} == keys and not score(best)[0]:
        return "\x1f"  # one column, whose commas are decimal or those of a text
    return best


def delimited_table(path: Path, wanted: Sequence[str], encoding: str | None) -> Table:
    with _lines(path, encoding) as lines:
        separator = _separator(list(islice(lines, TOP_ROWS)), wanted)

    def rows() -> Iterator[Row]:
        with _lines(path, encoding) as lines:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            number = 0
            try:
                for number, cells in enumerate(reader, 1):
                    _require_decoded(path, encoding, number, cells)
                    yield number, cells
            except csv.Error as error:
                raise InputError(
                    f"{path}, row {number + 1} has a stray quote or an enormous cell: {error}"
                ) from None

    return grid_table(str(path), rows, wanted, typed=False)


def lines_table(path: Path, name: str, encoding: str | None) -> Table:
    """One column, with a row for every line."""

    def read() -> Iterator[tuple[Ints, list[np.ndarray]]]:
        with _lines(path, encoding) as lines:
            numbered = enumerate(lines, 1)
            while block := list(islice(numbered, block_rows(1))):
                for number, line in block:
                    _require_decoded(path, encoding, number, [line])
                numbers, texts = zip(*block, strict=True)
                yield np.array(numbers), [np.array(texts, object)]

    return Table(str(path), [name], read)
