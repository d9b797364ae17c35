import csv
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("cli")  # they share one build


def test_build_reports_every_step(built):
    result = built.result
    assert list(result) == ["train", "generate", "verify", "synth", "report"]
    assert result["train"]["quality"]["validation"]["accuracy"] > 0.9
    assert result["generate"]["remapped"] is False  # training already knew the --rate
    assert result["verify"]["passed"] and result["synth"]["fits"]
    states = [answer["state"] for answer in result["report"]["verdict"].values()]
    assert states == ["passed", "passed", "measured", "measured"]
    assert result["generate"]["estimated"]["luts"] == pytest.approx(
        result["synth"]["luts"], rel=0.25
    )


def test_every_backend_predicts_and_rtl_equals_golden(cli, built, here):
    for backend in ("golden", "float", "rtl"):
        out = here / f"{backend}.csv"
        status, result = cli.json("predict", "out", "rows.csv", "-o", out, "--backend", backend)
        assert (status, result["inputs"], result["samples"]) == (0, 3, 10)
        with out.open(newline="") as file:
            predicted = [row["prediction"].removeprefix("'") for row in csv.DictReader(file)]
        assert predicted == built.classes
    assert result["cycles"] > 30
    assert (here / "rtl.csv").read_bytes() == (here / "golden.csv").read_bytes()


def test_inputs_far_outside_the_training_range_are_counted(cli, built, here):
    cli.write_table(here / "far.csv", built.columns, np.diag([4, 400, 0]) - np.diag([0, 0, 400]))
    arguments = "predict", "out", "far.csv", "-o", "p.csv"
    assert cli.json(*arguments)[1]["far_outside"] == [1, 2]
    assert "input 1: " in cli.run(*arguments)[1]


def test_results_read_well_as_text(cli, built, here):
    assert "layer0_weights0.coe" in cli.run("export", "out", "--format", "coe")[1]
    text = cli.run(*built.command)[1]
    for words in ("deployed accuracy", "Estimated cycles", "equals golden", "it fits", "Bit-exact"):
        assert words in text


def test_verify_exits_1_on_a_changed_word(cli, here):
    path = here / "out/mem/layer1_weights0.mem"
    first, *rest = path.read_text().split()
    path.write_text("\n".join([f"{int(first, 16) ^ 1:x}", *rest]))
    status, out, _ = cli.run("verify", "out", "--only", "layer1.every_word", "--junit", "j.xml")
    assert status == 1
    assert "layer1.every_word: sum of pass 0, output 0: the Verilog gave" in out
    assert ElementTree.parse("j.xml").find("testsuite").get("failures") == "2"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("train digit -o out", "Did you mean 'digits'"),
        ("train recipe.yaml --hidden 3x4 -o out", "--hidden takes"),
        ("train recipe.yaml --hidden 3000,3000 -o out", "would fit"),
        ("build digits --board zed -o out", "unknown board"),
        ("build digits --name wire -o out", "cannot name"),
        ("build digits --inputs 0 -o out", "inputs must be"),
        ("build digits --junit rows.csv -o out", "did not write it"),
        ("train digits -o rows.csv/x", "is a file"),
        ("verify .", "holds no model"),
        ("verify out --netlist --waves", "writes no waves"),
        ("report .", "holds no model"),
        ("report out --samples 0", "samples must be"),
        ("predict out none.npy -o p.csv", "none.npy"),
        ("predict out rows.csv -o rows.csv", "is the input"),
        ("predict out rows.csv -o table.csv", "did not write it"),
        ("build digits --head none --spare-classes 2 -o out", "need a head"),
        ("predict out rows.csv -o p.csv --samples 0", "samples must be"),
        ("train digits", "--out"),
        ("board build out --flow none", "--flow"),
        ("generate out --boar arty", "--boar"),
        ("--boar", "--boar"),
        ("biuld", "biuld"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_loses_nothing(cli, here, arguments, named):
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    status, out, errors = cli.run(*arguments.split(), "--json")
    assert status == 2
    assert named in errors and named in json.loads(out)["error"]
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


def test_a_lack_of_memory_is_a_message(cli, here, monkeypatch):
    monkeypatch.setattr("bayesrtl.golden.load_model", lambda _: np.empty(1 << 58, np.uint8))
    status, result = cli.json("export", "out")
    assert status == 2 and result["error"].startswith("there is not enough memory")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "rich"}),
        ("predict out rows.csv -o light.csv", {"torch", "amaranth", "scipy"}),
        (None, {"torch", "matplotlib", "sklearn", "scipy"}),  # the build, again
    ],
)
def test_commands_load_only_what_they_need(built, here, arguments, unwanted):
    program = [sys.executable, "-X", "importtime", "-c", "from bayesrtl.cli.main import run; run()"]
    arguments = arguments.split() if arguments else built.command
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & unwanted
