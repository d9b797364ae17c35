"""The CSV file of predictions."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from .files import require_writable, write_file

_MARK = rb'(?s)\A"?prediction[_,].*(mutual_information|model_std)'


def _as_text(name: str) -> str:
    """A leading quote stops a spreadsheet from running a class name as a formula."""
    number = name[1:].replace(".", "", 1).isdigit() and name[0] in "+-"
    return f"'{name}" if name.startswith(tuple("=+-@\t\r")) and not number else name


def check_table_path(path: Path | str) -> None:
    """Raise `InputError` now if `write_table` would."""
    require_writable(Path(path), _MARK)


def write_table(
    path: Path | str, header: Sequence[str], rows: Iterable[Sequence[str | float]], *, digits: int
) -> None:
    """An existing file is replaced only if it is a table of predictions."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(
        [_as_text(cell) if isinstance(cell, str) else f"{cell:.{digits}g}" for cell in row]
        for row in rows
    )
    write_file(Path(path), text.getvalue().encode(), mark=_MARK)
