"""One small build that the tests of this folder share. Its table has the worst names we know."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesrtl.cli.main import app

CLASSES = ['=1+1 "ant" */', "</script><b>$x [exit]", "two\nlines \x1b[2J 'cat' `ls` {{ 7 }}"]
COLUMNS = ['=a "b" */', "</td><script>$x</script>", "[exit]\n\x1b[31m"]
RECIPE = """
data: {table: table.csv, target: kind}
hidden: [4]
training: {kl_weight: 0.1, epochs: 60}
quantization: {steps: 20}
"""


def _run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def _run_json(*arguments):
    status, out, _ = _run(*arguments, "--json")
    return status, json.loads(out)


def _write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(scope="session")
def cli():
    return SimpleNamespace(run=_run, json=_run_json, write_table=_write_table)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("cli"), np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    x = (rng.normal(size=(300, 3)) + 4 * np.eye(3)[y]).round(2).tolist()
    rows = ([*row, CLASSES[k]] for row, k in zip(x, y, strict=True))
    _write_table(root / "table.csv", [*COLUMNS, "kind"], rows)
    _write_table(root / "rows.csv", COLUMNS, 4 * np.eye(3))
    (root / "recipe.yaml").write_text(RECIPE)
    command = ["build", "recipe.yaml", "-o", "out", "--part=xc7a35t", "--rate=1000", "--inputs=1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        status, result = _run_json(*command)
    assert status == 0, result
    classes, columns = ([k.replace("\n", " ") for k in names] for names in (CLASSES, COLUMNS))
    return SimpleNamespace(  # a table's reader takes a line break for a space
        root=root, command=command, result=result, classes=classes, columns=columns
    )


@pytest.fixture
def here(built, tmp_path, monkeypatch):
    """A copy of the build and its data, as the current folder."""
    monkeypatch.chdir(shutil.copytree(built.root, tmp_path / "copy"))
    return tmp_path / "copy"
