"""Unchanged steps are not redone, and no old result passes for a current one."""

from dataclasses import replace
from pathlib import Path

import pytest

from bayesrtl import boards, golden, sim, training
from bayesrtl.boards import ledger
from bayesrtl.boards.tools import Tool
from bayesrtl.golden.records import read_record

pytestmark = pytest.mark.xdist_group("cli")

BANNER = '<p id="outdated">'
STEPS = ["train", "generate", "verify", "synth", "report"]


class Ran(Exception):
    """A step's work has begun."""


@pytest.fixture
def first_redone(cli, built, here, monkeypatch):
    """The first step that the build does again. It is stopped there."""
    from bayesrtl.cli.report import page

    def stop(step):
        def run(*_, **__):
            raise Ran(step)

        return run

    def build(*options):
        with monkeypatch.context() as patch:
            for module, step in zip((training, boards, sim, boards), STEPS, strict=False):
                patch.setattr(module, step, stop(step))
            patch.setattr(page, "write_report", stop("report"))
            try:
                status, result = cli.json(*built.command, *options)
            except Ran as step:
                return str(step)
        assert status == 0 and all(result[step]["reused"] for step in STEPS)
        return None

    return build


def append(path, text):
    Path(path).write_text(Path(path).read_text() + text)


def states(cli):
    status, result = cli.json("report", "out", "--no-simulate")
    assert status == 0
    return {name: answer["state"] for name, answer in result["verdict"].items()}, result["warnings"]


def retrain():
    """Other weights in the same formats, which is the hardest change to notice."""
    model = golden.load_model("out")
    first, *rest = model.network.layers
    layers = replace(first, mu=first.mu[::-1]), *rest
    golden.save_model(replace(model, network=replace(model.network, layers=layers)), "out")


def test_a_repeated_build_does_nothing_and_says_the_same(cli, built, here, first_redone):
    files = {path: path.stat().st_mtime_ns for path in here.rglob("*")}
    assert first_redone() is None
    assert {path: path.stat().st_mtime_ns for path in here.rglob("*")} == files
    again = cli.json(*built.command)[1]
    assert again == {step: fields | {"reused": True} for step, fields in built.result.items()}


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ("--force", "train"),
        ("--seed 1", "train"),
        ("--test table.csv", "train"),
        ("--part xc7a100t", "train"),
        ("--clock 90", "generate"),
        ("--name other", "generate"),
        ("--inputs 2", "verify"),
        ("--waves", "verify"),
        ("--no-examples", "report"),
        ("--junit j.xml", None),
    ],
)
def test_an_option_redoes_the_step_that_it_bears_on(first_redone, options, step):
    assert first_redone(*options.split()) == step


@pytest.mark.parametrize(
    ("path", "text", "step"),
    [
        ("table.csv", "\n", "train"),
        ("recipe.yaml", "seed: 0", "train"),
        ("recipe.yaml", "# a remark", None),
        ("out/rtl/bayesrtl_core_layer1.v", "// x", "generate"),
        ("out/mem/layer0_bias.mem", "0", "generate"),
        ("out/board/vivado.tcl", "# x", "generate"),
        ("out/records/verify.json", "}", "verify"),
        ("out/records/synth.json", "}", "synth"),
        ("out/report.html", "<p>Approved", "report"),
    ],
)
def test_an_edit_redoes_the_step_that_it_bears_on(first_redone, path, text, step):
    append(path, text)
    assert first_redone() == step


def test_other_weights_tools_or_source_redo_their_steps(cli, first_redone, monkeypatch):
    cli.run("export", "out", "--format", "coe")
    assert first_redone() is None
    with monkeypatch.context() as patch:
        real = Tool.version
        patch.setattr(Tool, "version", lambda k: "99.0" if k.name == "yosys" else real(k))
        assert first_redone() == "synth"
        patch.setattr(ledger, "_own_digest", lambda: "newer")
        assert first_redone() == "train"
    retrain()
    assert first_redone() == "train"


def test_after_retraining_nothing_old_is_current(cli, here):
    assert BANNER not in Path("out/report.html").read_text()
    retrain()
    assert BANNER in Path("out/report.html").read_text()
    for command in ("synth out", "predict out rows.csv -o p.csv --backend rtl", "board build out"):
        status, result = cli.json(*command.split())
        assert status == 2 and "run `bayesrtl generate`" in result["error"]
    found, warnings = states(cli)
    assert [found[k] for k in ("fits", "verified", "speed")] == ["out of date"] * 3
    assert "hardware is out of date" in warnings[0] and "no evaluation" in warnings[1]
    page = Path("out/report.html").read_text()
    assert BANNER not in page and "Passed" not in page and "Reliability" not in page

    cli.run("export", "out")  # the Verilog suits the new memories, but was never run with them
    found, _ = states(cli)
    assert list(found.values()) == ["out of date", "out of date", "measured", "estimated"]


def test_verilog_edited_by_hand_is_named_and_no_longer_verified(cli, here):
    append("out/rtl/bayesrtl_core.v", "// x")
    found, warnings = states(cli)
    assert (found["fits"], found["verified"]) == ("out of date", "out of date")
    assert warnings[0].endswith(": rtl/bayesrtl_core.v.")


def test_a_failure_is_reported_and_not_reused_nor_hidden_by_other_tests(
    cli, built, first_redone, monkeypatch
):
    def benches_find(failure):
        outcomes = [sim.Outcome("a", failure)]
        monkeypatch.setattr("bayesrtl.sim.regression.run_bench", lambda *_, **__: outcomes)

    benches_find("wrong")
    assert not sim.verify("out", inputs=1).passed
    assert BANNER in Path("out/report.html").read_text()
    assert first_redone() == "verify"
    status, result = cli.json(*built.command)
    assert status == 1 and result["report"]["verdict"]["verified"]["state"] == "failed"

    benches_find(None)
    assert sim.verify("out", inputs=2).passed and sim.verify("out", inputs=1, only="core").passed
    assert not ledger.VERIFY.read("out").passed
    sim.verify("out", inputs=1)
    assert ledger.VERIFY.read("out").passed


def test_the_reports_own_simulation_is_compared_with_golden(cli, built, here, monkeypatch):
    Path("out/records/speed.json").unlink()
    with monkeypatch.context() as patch:
        real = golden.Network.run
        patch.setattr(golden.Network, "run", lambda *x, **given: real(*x, **given) + 1)
        verdict = cli.json("report", "out")[1]["verdict"]
    assert (verdict["verified"]["state"], verdict["speed"]["state"]) == ("failed", "estimated")
    assert cli.json("report", "out")[1]["verdict"] == built.result["report"]["verdict"]
    speed, estimated = read_record("out", "speed")["result"], built.result["generate"]["estimated"]
    assert speed["cycles"] == pytest.approx(10 * estimated["cycles_per_pass"], rel=0.1)
    assert all(0 < share < 1 for share in speed["busy"])


def test_a_record_that_was_edited_or_overtaken_counts_as_none(cli, here):
    path = Path("out/records/synth.json")
    path.write_text(path.read_text().replace('"fanout": ', '"fanout": 1'))
    assert states(cli)[0]["fits"] == "not run"
    keep = ledger.SYNTH.begin("out")
    retrain()
    keep({})
    assert ledger.SYNTH.read("out") is None
