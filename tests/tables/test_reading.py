"""A table gives the same rows in every form that people save it in, or a message."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesrtl.golden import InputError
from bayesrtl.training import load_dataset, load_recipe
from bayesrtl.training.tables import gathering, table
from bayesrtl.training.tables.cells import number
from bayesrtl.training.tables.sources import open_table

HEADER = ["temp", "load", "site", "open", "state"]
SITES, STATES = ["Zürich", "North end", "south"], ["fault", "idle"]
ROWS = [
    [None if i % 7 == 3 else 20.25 + i % 9, 990.5 + 7 * i, SITES[i % 3], i % 5 < 2, STATES[i % 2]]
    for i in range(40)
]


def text(rows=(HEADER, *ROWS), cell=lambda value: value, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(map(cell, k) for k in rows)
    return out.getvalue()


def floats(form):
    return lambda value: form(value) if isinstance(value, float) else value


def changed(row, column, value):
    rows = [HEADER, *map(list, ROWS)]
    rows[row - 1][column] = value
    return text(rows)


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("t.csv", data)
    return out.getvalue()


def load(path, **options):
    return load_dataset(load_recipe(path, **{"target": "state"} | options))


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def assert_clean(tmp_path):
    clean = load(saved(tmp_path / "clean.csv", text()))

    def check(dataset):
        assert (dataset.columns, dataset.classes) == (clean.columns, ("fault", "idle"))
        for ours, theirs in ((dataset.train, clean.train), (dataset.validation, clean.validation)):
            assert np.array_equal(ours.x, theirs.x) and np.array_equal(ours.y, theirs.y)

    return check


def test_the_clean_file(tmp_path):
    dataset = load(saved(tmp_path / "t.csv", text()))
    rows = {row[2]: list(row) for row in np.r_[dataset.train.x, dataset.validation.x]}
    median = dataset.columns.inputs[0].fill
    assert len(rows) == 40 and 23 < median < 26
    # temp, whether it is missing, load, North end, Zürich, south, open
    assert rows[997.5] == [21.25, 0, 997.5, 1, 0, 0, 1]
    assert rows[1011.5] == [median, 1, 1011.5, 0, 1, 0, 0]


GERMAN = str.maketrans(",.", ".,")
FORMS = {
    "t.tsv": text(delimiter="\t"),
    "bars.txt": text(delimiter="|"),
    "T.CSV": text(lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "mac.csv": text(lineterminator="\r"),
    "[a]*?'; --.csv": text(),
    "t.csv.gz": gzip.compress(text().encode(), mtime=0),
    "t.tsv.bz2": bz2.compress(text(delimiter="\t").encode()),
    "t.csv.xz": lzma.compress(text().encode()),
    "t.zip": zipped(text()),
    "bom.csv": "\ufeff" + text(),
    "commas.csv": text(cell=floats(lambda v: str(v).replace(".", ",")), delimiter=";"),
    "german.csv": text(cell=floats(lambda v: f"{v:,}".translate(GERMAN)), delimiter=";"),
    "thousands.csv": text(cell=floats(lambda v: f"${v:,}")),
    "exponents.csv": text(cell=floats(lambda v: f"{v:E}")),
    "titles.csv": "sep=,\nPlant 3, March\nTarget,state\n\n" + text(),
    "groups.csv": "sensors,,place,,result\n" + text(),
    "gaps.csv": text([HEADER, *ROWS[:9], [], [" "], [""] * 5, *ROWS[9:], [], [""] * 5]),
    "joined.csv": text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "spaces.csv": text(cell=lambda v: f" {'' if v is None else v}\u00a0"),
    "na.csv": text(cell=lambda v: "NA" if v is None else v),
    "errors.csv": text(cell=lambda v: "#DIV/0!" if v is None else v),
    "question.csv": text(cell=lambda v: {None: "?", True: "YES", False: "no"}.get(v, v)),
    "ones.csv": text(cell=lambda v: int(v) if isinstance(v, bool) else v),
    "accent.csv": changed(2, 2, "zu\u0308rich"),
    "period.csv": changed(4, 2, "south."),
    "heading.csv": "State\n" + text(),
    "label.csv": changed(2, 4, "FAULT "),
}


@pytest.mark.parametrize("name", FORMS)
def test_text_forms(tmp_path, assert_clean, name):
    assert_clean(load(saved(tmp_path / name, FORMS[name])))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named(tmp_path, assert_clean, encoding):
    path = saved(tmp_path / "t.csv", text().encode(encoding))
    cell = "row 2, column 3" if encoding == "cp1252" else "row 1, column 1"
    with pytest.raises(InputError, match=f"{cell} is not UTF-8.*--encoding"):
        load(path)
    assert_clean(load(path, encoding=encoding))


def test_typed_forms(tmp_path, assert_clean):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.convert_dtypes().astype({"site": "category"}).to_parquet(tmp_path / "nullable.parquet")
    arrays = {name: np.array(frame[name].tolist()) for name in HEADER}
    np.savez(tmp_path / "t.npz", **arrays)
    np.save(tmp_path / "t.npy", np.rec.fromarrays(list(arrays.values()), names=HEADER))
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name in ("column", *HEADER):
        book.active.append([name, "its meaning"])
    sheet = book.create_sheet("data")
    for row in ([], ["Plant 3"], HEADER, *ROWS):
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    for name in ("t.parquet", "nullable.parquet", "t.npz", "t.npy", "t.xlsx"):
        assert_clean(dataset := load(tmp_path / name))
    assert dataset.notes == ("Only the sheet 'data' was read.",)


def test_a_file_without_a_header_loses_no_row(tmp_path):
    rows = [[i % 3, row[1], row[4]] for i, row in enumerate(ROWS)]
    gappy = saved(tmp_path / "gaps.csv", text([[7, "", ""], *rows]))
    assert load(gappy, target="2").notes == ("Left out 1 of 41 rows with no 2, first row 1.",)
    path = saved(tmp_path / "t.csv", text(rows))
    dataset = load(path, target="2")
    assert len(dataset.train.y) + len(dataset.validation.y) == 40
    with pytest.raises(InputError, match="no header, so its columns go by the numbers 0 to 2"):
        load(path)


def test_millions_show_that_points_group_the_digits(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 2)
    cells = ["950.000", "1.250.000", "7.500"]
    path = saved(tmp_path / "t.csv", "price;state\n" + "".join(f"{k};x\n" for k in cells))
    assert [k for b in open_table(path).blocks() for k in b.numbers(0)] == [950e3, 1250e3, 7500]
    assert next(open_table({"price": cells}).blocks()).numbers(0).tolist() == [950e3, 1250e3]


def test_a_column_that_turns_out_to_be_names_keeps_their_spelling(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 16)
    rows = [["code", "state"], *(["07" if i < 20 else "B7", STATES[i % 2]] for i in range(40))]
    assert load(saved(tmp_path / "t.csv", text(rows))).columns.inputs[0].categories == ("07", "B7")


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("1.234", ",", 1234),
        ("1.234", None, 1.234),
        ("0,123", None, 0.123),
        ("12,34,567.5", None, 1234567.5),
        ("\u22121\u202f234,5 €", None, -1234.5),
        ("1'234.5", None, 1234.5),
        ("7.3 %", None, 0.073),
        ("1,5E-3", None, 0.0015),
        ("$(1,234.50)", None, -1234.5),
        ("1.234,50-", None, -1234.5),
    ],
)
def test_numbers(cell, mark, value):
    assert number(cell, mark) == value


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", text([HEADER]), "has no rows"),
        ("t.csv", changed(5, 1, "about 9"), "row 5, column 'load': 'about 9' is not a number"),
        ("t.csv", changed(5, 1, "2_1"), "row 5, column 'load': '2_1' is not a number"),
        ("t.csv", changed(6, 1, "-inf"), "row 6, column 'load': '-inf' is infinite"),
        ("t.csv", text([HEADER, ["C", "kN", "", "", "x"], *ROWS]), "row 2, column 'temp': 'C'"),
        ("t.csv", text([HEADER, *ROWS, ["Total", 9, "", "", ""]]), "row 42 holds totals"),
        ("t.csv", text([HEADER, *ROWS, ["Sum", 9, 1, 1, 1], ["by Q", *[""] * 4]]), "row 42 holds"),
        ("t.csv", "n,state\n" + "".join(f"k{i},1.{i}\n" for i in range(20)) + "Mean,2", "22 holds"),
        ("t.csv", text()[:-12], "row 41 has 3 cells, but row 1 has 5"),
        ("t.csv", text().replace("south", "so,uth", 1), "row 4 has 6 cells"),
        ("t.csv", text().replace("south", '"south', 1), "row 4 has a stray quote"),
        ("t.csv", text().replace("load", "temp"), "several columns named 'temp'"),
        ("t.csv", text().replace("state", "stat"), "no column 'state'. Did you mean 'stat'"),
        ("t.csv", "a;state\n" + "1,234;x\n1,235;y\n" * 5, "row 2, .* could be 1234 or 1.234"),
        ("t.csv.gz", FORMS["t.csv.gz"][:-30], "damaged"),
        ("t.csv.xz", b"not packed", "damaged"),
        ("t.xlsx", text(), "not a spreadsheet"),
        ("t.parquet", text(), "damaged"),
        ("t.json", "{}", "neither a recipe"),
    ],
    ids=lambda value: str(value)[-24:] if isinstance(value, str) else "bytes",
)
def test_bad_tables(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path / name, content))


def test_a_class_given_as_the_target_does_not_make_its_row_the_header(tmp_path):
    with pytest.raises(InputError, match=r"no column 'idle'\. It has 'temp'"):
        load(saved(tmp_path / "t.csv", text()), target="idle")


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_CELLS", 199)
    with pytest.raises(InputError, match="more than the 199 cells"):
        load(saved(tmp_path / "t.csv", text()))
