import shutil
import subprocess
import sys

import pytest
from interruptions import forked, status_of

from bayesrtl.boards.tools import VERILATOR, install_tools
from bayesrtl.golden import InputError
from bayesrtl.rtl_gen import block_verilog
from bayesrtl.rtl_gen.streams import Skid
from bayesrtl.sim.builds import verilated_with
from bayesrtl.sim.simulators import verilator


@pytest.mark.parametrize(
    ("version", "usable"), [("5.006", False), ("5.036", True), ("6.002", True)]
)
def test_a_tool_on_the_path_is_used_only_if_new_enough(tmp_path, monkeypatch, version, usable):
    program = tmp_path / "verilator"
    program.write_text(f"#!/bin/sh\necho Verilator {version} 2023-01-22\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BAYESRTL_CACHE", str(tmp_path / "cache"))
    if usable:
        assert VERILATOR.require() == program
    else:
        with pytest.raises(InputError, match="run `bayesrtl tools install`"):
            VERILATOR.require()


def test_a_cache_with_a_space_stops_only_what_verilator_would_do_there(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BAYESRTL_CACHE", str(tmp_path / "my cache"))
    assert VERILATOR.find() is None
    for call in (install_tools, lambda: verilated_with(b"", {}, "top", [])):
        with pytest.raises(InputError, match="a path with no spaces"):
            call()


def test_a_simulator_still_starts_after_its_cache_has_moved(tmp_path):
    source = {"moved.v": b"module moved(input clk); endmodule"}
    program, *_ = verilator(source, "moved", waves=False, coverage=False)
    moved = shutil.move(program.parent, tmp_path)
    found = subprocess.run(["ldd", f"{moved}/program"], capture_output=True, text=True).stdout
    assert f"{moved}/libs/libcocotbvpi_verilator" in found and "not found" not in found


def test_a_forked_process_writes_verilog_after_its_parent_has():
    def verilog():
        return block_verilog(Skid(1), "skid")

    first = verilog()
    assert status_of(forked(lambda: sys.exit(verilog() != first)), 60) == 0
