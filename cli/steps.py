"""The steps from a model to a programmed board."""

from dataclasses import asdict
from pathlib import Path

from .. import boards, golden, sim
from ..boards import Target
from ..boards import find_part as find_part
from ..boards.tools import YOSYS
from ..golden.aliases import Progress
from ..rtl_gen.verilog import check_name
from ..sim.regression import check_options
from . import text
from .session import Result


def check_build(
    board: str | None,
    part: str | None,
    name: str,
    simulator: str | None,
    inputs: int,
    *,
    clock: float | None = None,
    baud: int | None = None,
) -> Target:
    """Refuse before training what a later step would refuse."""
    check_name(name)
    check_options(simulator, inputs)
    YOSYS.require()
    return find_part(board=board, part=part, clock=clock, baud=baud)


def verify(
    folder: Path,
    simulator: str | None,
    inputs: int,
    waves: bool,
    progress: Progress,
    *,
    netlist: bool = False,
) -> Result:
    if not netlist:
        result = sim.verify(
            folder, simulator=simulator, inputs=inputs, waves=waves, progress=progress
        )
    elif waves or simulator == "icarus":
        raise golden.InputError("--netlist runs under Verilator, and writes no waves")
    else:
        result = sim.verify_netlist(folder, inputs=inputs, progress=progress)
    fields = {"passed": result.passed, "failures": result.failures, **asdict(result)}
    return Result("verify", fields, text.verified(result, netlist), result.passed)


def synth(folder: Path, progress: Progress) -> Result:
    progress("Synthesizing", 0, 1)
    fit = boards.synth(folder)
    figures = asdict(fit.synthesis.resources) | asdict(fit.synthesis)
    fields = {"part": fit.part.name, "board": fit.board, "fits": fit.fits, **figures}
    return Result("synth", fields, text.synthesized(fit), fit.fits)


def build_board(folder: Path, flow: str | None, progress: Progress) -> Result:
    result = boards.build(folder, flow=flow, progress=progress)
    fields = {"passed": result.passed, **asdict(result)}
    return Result("board build", fields, text.built(result), result.passed)


def program_board(folder: Path, flash: bool, progress: Progress) -> Result:
    progress("Programming", 0, 1)
    bitstream = boards.program(folder, flash=flash)
    where = "flash" if flash else "FPGA, until its power is cut"
    return Result(
        "board program",
        {"bitstream": bitstream, "flash": flash},
        f"Wrote {bitstream} to the board's {where}",
    )


def install_tools(progress: Progress) -> Result:
    tools = boards.install_tools(progress)
    return Result("tools", {"tools": tools}, "\n".join(f"{k}: {v}" for k, v in tools.items()))
