"""What a cell holds: nothing, a number in any country's spelling, a truth value or a date."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from math import nan

import numpy as np

from ...golden.aliases import Floats

_MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n"}
# These can be names of categories and classes, but are no numbers.
_NO_NUMBER = {"none", "missing", "unknown", "nd", "n.a.", "-", "--", "\u2013", "\u2014", ".", ".."}
_SPREADSHEET_ERROR = re.compile(r"#[a-z/0]+[!?]")
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SYMBOLS = str.maketrans("\u2212", "-", "$€£¥₹\0")
_GROUP_GAP = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_NUMBER = (
    r"[+-]?(?:(?:[1-9]\d?\d?(?:[G]\d\d\d?)*[G]\d\d\d|\d+)(?:[M]\d*)?|[M]\d+)(?:e[+-]?\d\d?\d?)?"
)
_GROUPS = {".": ",", ",": "."}
_FORMS = {m: re.compile(_NUMBER.replace("M", m).replace("G", g)) for m, g in _GROUPS.items()}
_MINUS_LAST = re.compile(r"[.,]\d+-$")  # as SAP writes it. A bare 2- may be a grade
_TWO_POINTS = re.compile(r"\.\d\d\d\.\d\d\d")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d\d(?:\d\d)?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[t ]\d\d?:.*)?"
    rf"|(?:19|20)\d\d(?:[-/](?:0[1-9]|1[0-2])|[ -]?q[1-4])|{_MONTH}[ -](?:19|20)\d\d"
    r"|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_no_number(cell: str) -> bool:
    """Whether the cell says that a number is missing."""
    word = cell.strip().lower()
    return word in _MISSING or word in _NO_NUMBER or bool(_SPREADSHEET_ERROR.fullmatch(word))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell.strip()))


def truth(cell: str) -> float | None:
    return _TRUTHS.get(cell.strip().lower())


def readings(cell: str) -> dict[str, float]:
    """The number that a cell holds under each decimal mark that it can be read with."""
    text = unicodedata.normalize("NFKC", cell).lower().translate(_SYMBOLS).strip()
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1].strip()
    elif _MINUS_LAST.search(text):
        text = "-" + text[:-1]
    exponent = -2 if text.endswith("%") else 0
    text = _GROUP_GAP.sub("", text.removesuffix("%").rstrip())
    if text.lstrip("+-") in ("inf", "infinity"):
        return dict.fromkeys(_FORMS, float(text))
    return {
        mark: float(Decimal(text.replace(_GROUPS[mark], "").replace(mark, ".")).scaleb(exponent))
        for mark, form in _FORMS.items()
        if form.fullmatch(text)
    }


def needs_a_mark(cells: Iterable[str]) -> bool:
    """Whether the cells give any cause to doubt that a point is the decimal mark."""
    joined = "\n".join(cells)
    return "," in joined or bool(_TWO_POINTS.search(joined))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be read with."""
    return {mark for each in map(readings, cells) if len(each) == 1 for mark in each}


def number(cell: str, mark: str | None) -> float:
    """NaN if it is missing. `mark` settles 1,234 and 1.234. `ValueError` says why it is none."""
    found = readings(cell)
    if not found:
        if is_no_number(cell):
            return nan
        raise ValueError("is not a number")
    if mark in found:
        return found[mark]
    if "," in cell and len(set(found.values())) > 1:
        raise ValueError(
            f"could be {found['.']:.10g} or {found[',']:.10g}: "
            "save the file with decimal points and without thousands separators"
        )
    return next(iter(found.values()))


def plain_numbers(cells: np.ndarray, mark: str | None) -> Floats | None:
    """All the cells at once, which is many times faster, or None if one needs `number`."""
    joined = "\n".join(texts := cells.tolist())
    if "_" in joined or (mark == "," and "." in joined):  # Python would read 2_1 as 21
        return None
    if mark == ",":
        texts = joined.replace(",", ".").split("\n")
    with suppress(ValueError):
        return np.array(list(map(float, texts))).reshape(len(cells))
    with suppress(ValueError):
        blanks = {"", "?", "NA", "N/A", "n/a", "null", "NULL"}
        return np.array([nan if text in blanks else float(text) for text in texts]).reshape(
            len(cells)
        )
    return None


def as_text(value: object) -> str:
    """A typed cell, as a CSV file would hold it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    text = "" if value is None else str(value)
    return "" if not isinstance(value, str) and text in ("nan", "NaT", "<NA>") else text
