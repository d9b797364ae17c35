"""The four answers, from records that no tool had to make, and the numbers in them."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from bayesrtl import boards, golden, rtl_gen
from bayesrtl.boards.ledger import Record
from bayesrtl.cli.figures import beside, number, share
from bayesrtl.cli.model_text import summary
from bayesrtl.cli.report.findings import Findings, Hardware
from bayesrtl.cli.report.verdict import verdict
from factories import design_for, random_model

MODEL, PART = random_model([3, 2]), boards.PARTS["xc7a35t"]


def synthesized(delay_ns=4.0, part=PART):
    figures = boards.Synthesis({"LUT6": 10_400}, delay_ns, [], 5, "0.69", "xc7")
    return Record(asdict(boards.Fit(part, figures)), {}, True, "", {}, [])


def routed(failure=None):
    result = {"flow": "open", "clock_mhz": 100.0, "failure": failure}
    return Record(result, {}, not failure, "", {}, [])


def answers(model=MODEL, part=PART, **records):
    design = design_for(model)
    project = rtl_gen.Project(Path(), model, design, "core", part)
    system = boards.System(project, "top", part.name, None, 100_000_000, None, None, [])
    hardware = Hardware(project, system, rtl_gen.Plan.of(design, model.activity, 10))
    records = dict.fromkeys(["verify", "netlist", "speed", "synth", "route"]) | records
    return verdict(Findings(Path(), model, 10, None, hardware, None, records))


def test_logic_that_is_slower_than_the_clock_does_not_pass():
    quick, slow = answers(synth=synthesized(9.9)), answers(synth=synthesized(10.1))
    assert quick["fits"].state == "passed" and "50% of its LUTs" in quick["fits"].details[0]
    assert "routing has yet to confirm" in quick["speed"].details[1]
    assert (slow["fits"].state, slow["fits"].headline) == ("failed", "Too slow for 100 MHz")
    assert "which is not met" in slow["speed"].details[1]
    met = answers(synth=synthesized(10.1), route=routed())
    assert met["fits"].state == "passed" and "which is met" in met["speed"].details[1]


def test_a_missed_clock_shows_with_no_synthesis_and_not_once_it_is_out_of_date():
    missed = routed("timing is not met")
    assert answers(route=missed)["fits"].headline == "Misses 100 MHz"
    assert answers(route=replace(missed, changed=["the Verilog"]))["fits"].state == "not run"


def test_block_ram_that_only_yosys_finds_room_for_is_named():
    small = replace(PART, resources=replace(PART.resources, ramb36=0.5))
    tight = answers(part=small, synth=synthesized(part=small))["fits"]
    assert "Vivado would take an estimated 1 of the 0.5 RAMB36" in tight.details[1]
    assert "Vivado" not in " ".join(answers(synth=synthesized())["fits"].details)


def test_a_heads_accuracy_says_that_it_is_balanced():
    head = golden.Head("ge3", {}, np.array([900, 9]), np.zeros((2, 3)), np.eye(3))
    quality = {"cross-validation": {"float_accuracy": 0.8, "float_ece": 0.1, "rows": 109}}
    answer = answers(replace(MODEL, head=head, quality=quality))["quality"]
    assert answer.headline == "80.00% accurate"
    assert answer.method.endswith("109 cross-validation rows, with every class counted the same")


def test_a_regression_has_no_exponent_and_owns_to_its_slow_summary():
    targets = golden.Targets(("price", "rooms"), np.zeros(2), np.ones(2), np.ones(2))
    figures = {"rmse_price": 25_312.4, "rmse_rooms": 0.5, "coverage_price": 1, "coverage_rooms": 1}
    figures |= {f"float_{name}": value for name, value in figures.items()} | {"rows": 9}
    model = replace(MODEL, classes=(), targets=targets, quality={"test": figures})
    found = answers(model)
    assert found["quality"].headline == "RMSE 25,312; 0.5"
    assert " 25,312 " in summary(model)  # as `train` prints it
    assert found["speed"].details[-1] == "With summaries, an estimated 430 each at worst."
    assert "summaries" not in " ".join(answers()["speed"].details)


@pytest.mark.parametrize(
    ("shown", "wanted"),
    [
        (number(9999.7), "10,000"),
        (number(999.6, 3), "1,000"),
        (number(0.012345), "0.01235"),
        (beside(2015.3141, 0.4), "2,015.31"),
        (beside(-1e6 - 0.25, 0.5), "-1,000,000.25"),
        (beside(21.3456, 9), "21.35"),
        (beside(0, 0), "0"),
        (share(0.9996), "> 99.9%"),
        (share(0.0004), "< 0.1%"),
        (share(1), "100.0%"),
    ],
)
def test_rounding_hides_nothing(shown, wanted):
    assert shown == wanted
