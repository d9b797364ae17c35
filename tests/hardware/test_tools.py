import os
import shutil
import subprocess
import sys

import pytest

from bayesrtl.boards.tools import VERILATOR, install_tools
from bayesrtl.golden import InputError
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


def test_amaranths_yosys_starts_with_no_home_to_keep_a_cache_in(tmp_path):
    (home := tmp_path / "a file").touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    load = "from bayesrtl.rtl_gen import bundled_yosys as y; y.wasmtime.Module = lambda *_: 0"
    # Compiling Yosys itself would take half a minute.
    subprocess.run([sys.executable, "-c", f"{load}; y._loaded()"], env=environment, check=True)
