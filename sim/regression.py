"""The cocotb regression of a model's folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..golden.aliases import Progress, no_progress
from ..golden.errors import require_range
from ..golden.exporting import differing_memories
from ..rtl_gen import open_project
from ..rtl_gen.kinds import KINDS
from ..rtl_gen.standalone import open_core
from ..rtl_gen.verilog import layer_module
from .blocks import verify_block
from .runner import SIMULATORS, Outcome, run_bench, simulator_tool
from .stimuli import input_densities

MAX_INPUTS = 100_000
_ICARUS_MULTIPLIERS = 40  # up to here, Icarus is done before Verilator has compiled


@dataclass(frozen=True)
class Verification:
    simulator: str
    outcomes: list[Outcome]
    """Of the simulations."""
    differing_memories: list[str]
    """Files that are not the model's, by plain comparison: it sees words that nothing reads."""

    @property
    def failures(self) -> list[str]:
        return [f"{o.name}: {o.failure}" for o in self.outcomes if o.failure] + [
            f"mem/{name} differs from the model" for name in self.differing_memories
        ]

    @property
    def passed(self) -> bool:
        return not self.failures


def check_options(simulator: str | None, inputs: int) -> None:
    require_range("inputs", inputs, 1, MAX_INPUTS)
    for name in [simulator] if simulator else SIMULATORS:
        simulator_tool(name).require()


def verify(
    folder: Path | str,
    *,
    simulator: str | None = None,
    inputs: int = 8,
    waves: bool = False,
    progress: Progress = no_progress,
) -> Verification:
    """Simulate the Verilog and memories as they are in `folder`, against its model.

    The core gets `inputs` random inputs and the protocol's corner cases. Each layer is also
    driven by itself, so that every memory word is read and no rounding can hide an error.
    With `waves`, the waveforms go to `folder/waves`. `folder` may also be a file that
    `rtl_gen.write_core` wrote, which gets its block's bench.
    """
    if (path := Path(folder)).is_file() or (path.suffix == ".v" and not path.exists()):
        simulator, text = simulator or "icarus", path.read_text(errors="replace")
        block, name = open_core(text)
        target = path.parent / "waves" if waves else None
        found = verify_block(block, simulator=simulator, verilog=text, name=name, waves=target)
        return Verification(simulator, found, [])
    project = open_project(folder)
    model, design = project.model, project.design
    differing = differing_memories(model, folder)
    check_options(simulator, inputs)
    if simulator is None:
        small = sum(layer.mapping.multipliers for layer in design.layers) <= _ICARUS_MULTIPLIERS
        simulator = "icarus" if small else "verilator"

    run = partial(
        run_bench,
        sources=project.sources(),
        memories=project.memories(),
        simulator=simulator,
        waves=project.folder / "waves" if waves else None,
    )
    layers = model.network.layers
    density = input_densities(model)
    benches = [partial(run, "core", (model.network, design, density[0], inputs), top=project.top)]
    for i, job in enumerate(zip(layers, design.layers, density, strict=True)):
        bench = KINDS[type(design.layers[i])].bench
        benches.append(
            partial(run, bench, job, top=layer_module(i, project.top), label=f"layer{i}")
        )
    outcomes, task = [], f"Verifying with {simulator}"
    progress(task, 0, len(benches))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, future in enumerate([pool.submit(bench) for bench in benches], 1):
            outcomes += future.result()
            progress(task, done, len(benches))
    return Verification(simulator, outcomes, differing)
