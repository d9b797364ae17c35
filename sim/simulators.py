"""Icarus and Verilator with cocotb in them, started as cocotb's own makefiles start them.

cocotb's Python runner would cost two more interpreters for every bench.
"""

import os
import sys
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from cocotb_tools import config
from find_libpython import find_libpython

from ..boards.tools import ICARUS, VERILATOR, Tool
from ..golden import InputError
from ..golden.processes import Command
from .builds import cached_build, run_build, verilated_with

SIMULATORS = {"icarus": ICARUS, "verilator": VERILATOR}

# Verilator has no X, so what has no initial value starts as noise, which shows as a mismatch.
_RANDOM_START = ("+verilator+rand+reset+2", "+verilator+seed+1")
_COCOTBS_OWN = ("COCOTB_", "GPI_", "PYGPI_")


def simulator_tool(simulator: str) -> Tool:
    if simulator not in SIMULATORS:
        raise InputError(f"unknown simulator {simulator!r}: choose icarus or verilator")
    return SIMULATORS[simulator]


def icarus(sources: Mapping[str, bytes], top: str, *, waves: bool) -> Command:
    """Compile, and return the command that simulates. It leaves `dump.fst` with `waves`."""
    options = ["-g2012", "-o", "simulation", "-s", top]
    if waves:
        dump = files(__package__).joinpath("icarus_waves.v").read_bytes()
        sources = {**sources, "bayesrtl.waves.v": dump}
        options += ["-s", "bayesrtl_waves", f"-DBAYESRTL_TOP={top}"]
    command = [str(ICARUS.require()), *options, *(f"./{name}" for name in sorted(sources))]
    folder = cached_build(sources, ICARUS, command, lambda at: run_build(command, at, ICARUS))
    cocotb = config.lib_name_path("vpi", "icarus")
    return ["vvp", "-n", "-m", cocotb, folder / "simulation", "-fst" if waves else "-none"]


def verilator(sources: Mapping[str, bytes], top: str, *, waves: bool, coverage: bool) -> Command:
    """As `icarus`. It leaves `dump.vcd` with `waves`, and `coverage.dat` with `coverage`."""
    # Only the ports need to be visible, which is several times faster.
    ports = f'`verilator_config\npublic_flat_rw -module "{top}" -port "*"\n'
    trace = ["--trace"] if waves else []
    options = ["--vpi", "--output-split", "0", "-CFLAGS", "-O0", *trace]
    if coverage:
        options += ["--coverage-line", "--coverage-toggle"]
    main = (config.share_dir / "lib/verilator/verilator.cpp").read_text().replace("Vtop", "Vcore")
    # As options, these would keep the compiler from using the precompiled headers.
    defines = f"#define VM_TRACE {waves:d}\n#define VM_COVERAGE {coverage:d}\n"
    program = verilated_with(
        (defines + main).encode(),
        {"ports.vlt": ports.encode(), **dict(sorted(sources.items()))},
        top,
        options,
        config.lib_name_path("vpi", "verilator"),
    )
    return [program, *trace, *_RANDOM_START]


@cache
def _python() -> str:
    if not (library := os.environ.get("LIBPYTHON_LOC") or find_libpython()):
        raise InputError("cocotb needs Python's shared library: install libpython for this Python")
    return f"{library};{config.pygpi_entry_point()}"


def cocotb_environment(simulator: str, module: str, top: str) -> dict[str, str]:
    """For the tests in `module`. A user's own cocotb settings are left out."""
    inherited = simulator_tool(simulator).environment()
    return {k: v for k, v in inherited.items() if not k.startswith(_COCOTBS_OWN)} | {
        "GPI_USERS": _python(),
        "PYGPI_USERS": f"{__package__}.benches:start",
        "PYGPI_PYTHON_BIN": sys.executable,
        # Without the current folder, whose files must not stand in for libraries.
        "PYTHONPATH": os.pathsep.join(os.path.abspath(k) for k in sys.path if k),  # noqa: PTH100
        "OMP_NUM_THREADS": "1",
        "COCOTB_TEST_MODULES": module,
        "COCOTB_TOPLEVEL": top,
        "COCOTB_RANDOM_SEED": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
    }
