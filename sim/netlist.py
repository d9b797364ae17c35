"""What Yosys synthesized, simulated against golden."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..boards.families import Family
from ..boards.host import BoardBackend
from ..boards.ledger import NETLIST
from ..boards.rendering import TEMPLATES
from ..boards.synthesis import Subject
from ..boards.tools import YOSYS
from ..boards.yosys import run_script
from ..golden import CheckError, InputError
from ..golden.aliases import Ints, Progress, no_progress
from ..golden.exporting import differing_memories
from ..golden.network import check_run
from ..rtl_gen.timing import patience
from .builds import cached_build
from .harness import build_harness, simulate
from .regression import check_options
from .rules import early_rule, frame_axes
from .stimuli import corner_inputs, input_densities, sparse_inputs
from .verification import Outcome, Verification
from .virtual import MAX_SECONDS, VirtualBoard

_CELLS = files(__package__) / "netlist_cells"
_OPTIONS = (
    *("-Wno-lint", "-Wno-style", "-Wno-MULTIDRIVEN"),
    # Few files of short functions compile in a third of the time, and run as fast.
    *("--output-split", "500000", "--output-split-cfuncs", "500", "-CFLAGS", "-Og"),
)
_SEED = 0x9E3779B9  # with ones and zeros throughout
_INPUTS_A_STEP = 10


def _cells(name: str, **values: object) -> bytes:
    return TEMPLATES.from_string((_CELLS / name).read_text()).render(values).encode()


def cell_models(family: Family) -> dict[str, bytes]:
    """Ours, of the cells that Yosys's library gives no behaviour."""
    return {"block_ram.v": _cells("block_ram.v"), "cells.v": _cells(f"{family.name}.v.j2")}


def simulation_sources(netlist: bytes, top: str, family: Family) -> dict[str, bytes]:
    """A netlist's Verilog with a model of each of its cells."""
    job = {
        "netlist.v": netlist,
        "tables.v": _cells("tables.v"),
        "script.ys": _cells("flatten.ys.j2", top=top, family=family),
    }
    folder = cached_build(job, YOSYS, None, lambda folder: run_script(folder, {}))
    return {"flat.v": (folder / "flat.v").read_bytes()} | cell_models(family)


@contextmanager
def _simulated(subject: Subject, progress: Progress) -> Iterator[Callable[..., Ints]]:
    """What runs the netlist as `Network.frames`: a board's at its UART, a core's at its ports."""
    project = subject.project
    progress("Synthesizing", 0, 1)
    netlist = subject.netlist()
    progress("Compiling the netlist", 0, 1)
    sources = simulation_sources(netlist, subject.top, subject.family)
    if not subject.board:
        program = build_harness(sources, subject.top, project.design, _OPTIONS)
        yield lambda x, rule, **settings: simulate(program, project, x, rule, **settings).outputs
        return
    with VirtualBoard(
        project.folder, seconds=MAX_SECONDS, sources=sources, options=_OPTIONS
    ) as board:
        progress("Reading the netlist's memories back", 0, 1)
        # In seconds, for a netlist that makes a few thousand cycles in one.
        bit = board.system.clock_hz / (board.system.baud or 1)
        timeout = 30 + patience(project.design) / 50 + bit / 2
        try:
            backend = BoardBackend(project.folder, board.port, timeout=timeout)
        except InputError as error:
            raise CheckError("the netlist does not read back as this model") from error
        with backend:
            yield backend.run


@NETLIST.recorded("inputs", unless="raw")
def verify_netlist(
    folder: Path | str,
    *,
    inputs: int = 8,
    raw: ArrayLike | None = None,
    samples: int = 10,
    progress: Progress = no_progress,
) -> Verification:
    """Simulate the cells that `boards.synth` counts, and compare them with the folder's model.

    They get the corner cases and `inputs` random inputs, or in place of the random ones the
    `raw` inputs, such as `predict` takes. The first ten are also summarised, with early stop.
    With a board, the netlist is its whole top level: the host driver first has it read back every
    word of its memories.
    """
    from .benches.common import Mismatch, compare  # cocotb is slow to import

    check_options("verilator", inputs)
    subject = Subject.of(folder)
    model = subject.project.model
    differing = differing_memories(model, folder)
    network, first = model.network, model.network.layers[0]
    density = input_densities(model)[0]
    typical = sparse_inputs(first.spec, inputs, density) if raw is None else model.quantize(raw)
    check_run(len(typical), samples, _SEED, 0)
    tests = {
        "extreme_inputs": (corner_inputs(first), None),
        "typical_inputs": (typical, None),
        "summaries": (typical[:_INPUTS_A_STEP], early_rule(network, typical, samples, _SEED)),
    }

    outcomes, name = [], "start"
    try:
        with _simulated(subject, progress) as run:
            for name, (x, rule) in tests.items():
                got = []
                for start in range(0, len(x), _INPUTS_A_STEP):
                    progress(f"Simulating {name.replace('_', ' ')}", start, len(x))
                    part = x[start : start + _INPUTS_A_STEP]
                    got.append(run(part, rule, samples=samples, seed=_SEED, first=start))
                wanted = network.frames(x, rule, samples=samples, seed=_SEED)
                compare(np.concatenate(got).ravel().tolist(), wanted, frame_axes(rule))
                outcomes.append(Outcome(f"netlist.{name}", None))
    except (CheckError, Mismatch) as error:
        outcomes.append(Outcome(f"netlist.{name}", str(error)))
    return Verification("verilator", outcomes, differing)
