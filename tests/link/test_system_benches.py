"""cocotbext-uart and cocotbext-axi against the generated modules, and the compiled C driver."""

import re
import shutil
from pathlib import Path

import pytest
from fault_campaign import board_project

from bayesrtl.golden import CheckError, InputError, IntFormat, Mapping, Probit
from bayesrtl.rtl_gen import system
from bayesrtl.rtl_gen.system.registers import register_table
from bayesrtl.sim import verify_system
from bayesrtl.sim.runner import run_bench
from factories import design_for, random_model

pytestmark = pytest.mark.xdist_group("system benches")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Signed inputs of two bytes, on two rows, with a last beat that is part full."""
    model = random_model([5, 3], [Mapping(1, 2)], activations=[IntFormat(9, True)])
    return board_project(model, tmp_path_factory.mktemp("system"), width=4).folder


def test_the_top_level_the_registers_and_the_c_driver_pass(folder):
    outcomes = verify_system(folder)
    assert [o for o in outcomes if o.failure] == [] and len(outcomes) == 9


def test_each_bench_can_fail(folder, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "copy")
    for file, old, new in (
        ("bayesrtl_core_axi.v", r"= checksum == expected;", "= 1'b1;"),
        ("bayesrtl_driver.c", r"index < words", "index < words - 2"),
        ("bayesrtl_core_board.v", r"\.rx\(uart_rx\)", ".rx(1'b1)"),
    ):
        path = folder / "board" / file
        text, changed = re.subn(old, new, path.read_text())
        assert changed, file
        path.write_text(text)
    failed = {o.name.partition("/")[0] for o in verify_system(folder) if o.failure}
    assert {"axi.inputs_wait_for_a_good_check", "axi.c_driver", "uart.predictions"} <= failed


def test_a_simulator_that_spins_is_stopped():
    spinning = b"""`timescale 1ns/1ps
        module top(input [4:0] uniform, output reg [5:0] eps = 0);
        initial #0.5 forever eps = ~eps;
        endmodule"""
    job = Probit(), 0  # a bench that waits for time to pass
    with pytest.raises(CheckError, match="time limit"):
        run_bench(
            "probit", job, sources={"top.v": spinning}, top="top", simulator="icarus", seconds=2
        )


def test_a_clock_too_slow_for_the_baud_rate_is_refused():
    with pytest.raises(InputError, match="8 cycles or more"):
        system.uart_verilog(design_for(random_model([3, 2])), clock_hz=23e6, baud=3_000_000)


def test_the_docs_show_the_register_map():
    assert register_table() in (Path(__file__).parents[2] / "docs/registers.md").read_text()
