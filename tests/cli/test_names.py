"""The names of classes and columns stay text, wherever they go."""

import csv
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from bayesrtl import boards, golden, rtl_gen

pytestmark = pytest.mark.xdist_group("cli")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


def test_no_name_reaches_verilog_tcl_c_or_a_script(here):
    project = rtl_gen.open_project("out")
    files = boards.board_files(boards.find_part(), project) | project.sources()
    assert {"v", "tcl", "xdc", "sh", "c", "h", "core"} <= {k.split(".")[-1] for k in files}
    assert not re.search(rb"=1\+1|=a |\[exit\]|script>|\x1b", b"".join(files.values()))


def test_the_report_and_the_manifest_hold_them_as_text(built):
    page = Page((built.root / "out/report.html").read_text())
    assert {*built.classes, *built.columns} <= page.texts
    assert "script" not in page.tags
    manifest = json.loads((built.root / "out/mem/manifest.json").read_bytes())
    assert set(manifest["output"]["classes"]) == set(built.classes)


def test_no_cell_of_the_csv_is_a_formula(cli, built, here):
    model = golden.load_model("out")  # only in Python can a name keep its line break
    classes = [name.replace("two ", "two\r\n") for name in built.classes]
    broken = tuple(classes[built.classes.index(name)] for name in model.classes)
    golden.save_model(replace(model, classes=broken), "out")
    cli.run("predict", "out", "rows.csv", "-o", "p.csv")
    with (here / "p.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert {f"p_{name}" for name in classes} <= set(header)
    assert [row[0] for row in rows] == [f"'{classes[0]}", *classes[1:]]


def test_the_terminal_gets_no_control_character(cli, built, here):
    cli.write_table(here / "far.csv", built.columns, [[0, 0, 400]])
    cli.write_table(here / "bad.csv", [*built.columns, "kind"], [[0, 0, 0, "new \x1b[2J"]])
    commands = (
        built.command,
        ["predict", "out", "far.csv", "-o", "p.csv"],
        ["train", "recipe.yaml", "--test", "bad.csv", "-o", "other"],
    )
    for command in commands:
        printed = "".join(cli.run(*command)[1:])
        assert "\\x1b[" in printed and "\x1b" not in printed
