"""The cocotb benches of the AXI4-Lite module, its C driver, and a board's top level."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import boards
from ..boards.tools import VERILATOR
from ..golden import InputError
from .builds import run_build
from .runner import run_bench
from .stimuli import input_densities
from .verification import Outcome

_C_OPTIONS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC")


def _compiled_driver(folder: Path) -> bytes:
    """By the compiler that was installed with Verilator, or else the system's."""
    compiler = next(VERILATOR.prefix.glob("bin/*-cc"), None) or shutil.which("cc")
    if compiler is None:
        raise InputError("a C compiler is needed: run `bayesrtl tools install`")
    with TemporaryDirectory(prefix="bayesrtl-") as scratch:
        source = folder.absolute() / "bayesrtl_driver.c"
        run_build([compiler, *_C_OPTIONS, source, "-o", "driver.so"], Path(scratch), VERILATOR)
        return (Path(scratch) / "driver.so").read_bytes()


def verify_system(folder: Path | str, *, simulator: str = "icarus") -> list[Outcome]:
    """Simulate `folder/board` as it is. Each check reads every memory, so large cores are slow."""
    system = boards.open_system(folder)
    project = system.project
    project.require_current_memories()
    network, axi = project.model.network, f"{project.top}_axi"
    outcomes = run_bench(
        "axi",
        (network, project.design, input_densities(project.model)[0], 0),
        sources=project.sources() | {f"{axi}.v": (system.folder / f"{axi}.v").read_bytes()},
        top=axi,
        simulator=simulator,
        memories=project.memories() | {"driver.so": _compiled_driver(system.folder)},
    )
    if system.baud:
        outcomes += run_bench(
            "uart",
            (network, project.design, system.clock_hz, system.baud, system.reset_level),
            sources=system.sources(simulated=True),
            top=system.top,
            simulator=simulator,
            memories=project.memories(),
        )
    return outcomes
