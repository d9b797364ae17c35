"""What `verify` gives a user's CI: JUnit XML and coverage."""

from xml.etree import ElementTree

import pytest

from bayesrtl.golden import InputError
from bayesrtl.rtl_gen import write_core
from bayesrtl.sim import Outcome, Verification, verify
from factories import project_for, random_model


def test_junit_holds_each_outcome_as_text_and_replaces_only_its_own(tmp_path):
    message, path = '<a href="x"> & \x1b[0m\nsecond line', tmp_path / "results.xml"
    outcomes = [Outcome("core.pauses/share=0.5", None, 1.5), Outcome("layer0.words", message, 0.25)]
    for _ in range(2):
        Verification("icarus", outcomes, ["layer0_bias.mem"]).write_junit(path)
    (suite,) = ElementTree.parse(path).getroot()
    assert [suite.get(name) for name in ("tests", "failures", "time")] == ["3", "2", "1.750"]
    assert [(k.get("classname"), k.get("name"), [f.text for f in k]) for k in suite] == [
        ("core", "pauses/share=0.5", []),
        ("layer0", "words", [message.replace("\x1b", "?")]),
        ("mem", "layer0_bias.mem", ["it differs from the model"]),
    ]
    path.write_text("<testsuites/>")
    with pytest.raises(InputError, match="did not write it"):
        Verification("icarus", [], []).write_junit(path)


def test_coverage_counts_what_the_benches_reach_and_what_they_do_not(tmp_path):
    path, _ = write_core("probit", tmp_path / "probit.v")
    added = "reg [1:0] idle = 0;\nalways @(uniform)\nif (idle[0])\nidle <= 2;\nendmodule"
    head, _, tail = path.read_text().partition("endmodule")
    plain = verify(path, coverage=True).coverage
    path.write_text(head + added + tail)
    found = verify(path, coverage=True).coverage
    # The initialiser, the process and the way past the `if` are reached, and its body is not.
    assert (found.lines - plain.lines, found.lines_hit - plain.lines_hit) == (4, 3)
    assert (found.toggles - plain.toggles, found.toggles_hit - plain.toggles_hit) == (4, 0)
    assert plain.toggles_hit >= 2 * (5 + 6)  # each bit of its ports rises and falls
    lcov = (tmp_path / "coverage/bayesrtl.info").read_text()
    assert lcov.startswith("SF:probit.v\n") and f"DA:{head.count(chr(10)) + 3},0\n" in lcov


def test_a_run_can_be_narrowed_and_ended_at_its_first_failure(tmp_path):
    project_for(random_model([3, 2]), tmp_path)
    (tmp_path / "mem/live_outputs.mem").write_text("1")
    result = verify(tmp_path, only="core", fail_fast=True)
    assert [(k.name, bool(k.failure)) for k in result.outcomes] == [("core.typical_inputs", True)]
    with pytest.raises(InputError, match="choose from core, layer0"):
        verify(tmp_path, only="layer1")
    with pytest.raises(InputError, match="only Verilator"):
        verify(tmp_path, simulator="icarus", coverage=True)
