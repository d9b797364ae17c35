"""The cocotb regression of a model's folder."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..boards.ledger import VERIFY
from ..golden import InputError
from ..golden.aliases import Progress, no_progress
from ..golden.errors import require_range
from ..golden.exporting import differing_memories
from ..golden.files import locked
from ..golden.processes import side_by_side
from ..rtl_gen import open_project
from ..rtl_gen.kinds import KINDS
from ..rtl_gen.standalone import open_core
from ..rtl_gen.verilog import layer_module
from .blocks import block_bench
from .coverage import merge_coverage
from .runner import run_bench
from .simulators import SIMULATORS, simulator_tool
from .stimuli import input_densities
from .verification import Outcome, Verification

MAX_INPUTS = 100_000
_ICARUS_MULTIPLIERS = 40  # up to here, Icarus, which alone shows X, is quick enough


@dataclass(frozen=True)
class _Subject:
    """What is to be simulated, read at one moment."""

    folder: Path
    sources: dict[str, bytes]
    paths: dict[str, str]
    """Of the sources, from `folder`."""
    benches: dict[str, "partial[list[Outcome]]"]
    """By label: `run_bench`, with its bench, job, top module and memories."""
    differing: list[str]
    small: bool


def _block(path: Path) -> _Subject:
    text = path.read_text(errors="replace")
    block, name = open_core(text)
    bench, job = block_bench(block)
    benches = {bench: partial(run_bench, bench, job, top=name)}
    sources, paths = {"block.v": text.encode()}, {"block.v": path.name}
    return _Subject(path.parent, sources, paths, benches, [], small=True)


def _core(folder: Path, inputs: int, progress: Progress) -> _Subject:
    with locked(folder, progress):
        project = open_project(folder)
        differing = differing_memories(project.model, folder)
        sources, run = project.sources(), partial(run_bench, memories=project.memories())
    network, design = project.model.network, project.design
    density = input_densities(project.model)
    benches = {"core": partial(run, "core", (network, design, density[0], inputs), top=project.top)}
    for i, job in enumerate(zip(network.layers, design.layers, density, strict=True)):
        bench = KINDS[type(design.layers[i])].bench
        benches[f"layer{i}"] = partial(run, bench, job, top=layer_module(i, project.top))
    small = sum(layer.mapping.multipliers for layer in design.layers) <= _ICARUS_MULTIPLIERS
    return _Subject(folder, sources, {k: f"rtl/{k}" for k in sources}, benches, differing, small)


def check_options(simulator: str | None, inputs: int, *, coverage: bool = False) -> None:
    require_range("inputs", inputs, 1, MAX_INPUTS)
    if coverage and simulator == "icarus":
        raise InputError("only Verilator counts coverage")
    for name in [simulator] if simulator else SIMULATORS:
        simulator_tool(name).require()


@VERIFY.recorded("simulator", "inputs", unless="only")
def verify(
    folder: Path | str,
    *,
    simulator: str | None = None,
    inputs: int = 8,
    waves: bool = False,
    coverage: bool = False,
    only: str = "",
    fail_fast: bool = False,
    progress: Progress = no_progress,
) -> Verification:
    """Simulate the Verilog and memories as they are in `folder`, against its model.

    The core gets `inputs` random inputs and the protocol's corner cases. Each layer is also
    driven by itself, so that every memory word is read and no rounding can hide an error.
    `folder` may also be a file that `rtl_gen.write_core` wrote, which gets its block's bench.

    With `waves`, the waveforms go to `folder/waves`, and with `coverage`, which takes Verilator,
    the counts to `folder/coverage`. `only` names a bench, such as `layer0`, or after a dot a
    pattern for the start of its tests' names, such as `core.reset`. With `fail_fast`, the first
    failure ends the run.
    """
    path = Path(folder)
    is_block = path.is_file() or (path.suffix == ".v" and not path.exists())
    subject = _block(path) if is_block else _core(path, inputs, progress)
    simulator = simulator or ("icarus" if subject.small and not coverage else "verilator")
    check_options(simulator, inputs, coverage=coverage)
    chosen, _, tests = only.partition(".")
    if chosen and chosen not in subject.benches:
        raise InputError(f"there is no bench {chosen!r}: choose from {', '.join(subject.benches)}")

    with TemporaryDirectory(prefix="bayesrtl-") as counts:
        jobs = [
            partial(
                subject.benches[label],
                label=label,
                sources=subject.sources,
                simulator=simulator,
                waves=subject.folder / "waves" if waves else None,
                coverage=Path(counts) if coverage else None,
                only=tests,
                fail_fast=fail_fast,
            )
            for label in ([chosen] if chosen else subject.benches)
        ]
        found, task = {}, f"Verifying with {simulator}"
        progress(task, 0, len(jobs))
        with side_by_side(jobs) as finished:
            for index, outcomes in finished:
                found[index] = outcomes
                progress(task, len(found), len(jobs))
                if fail_fast and any(outcome.failure for outcome in outcomes):
                    break
        covered = None
        if coverage:
            target = subject.folder / "coverage"
            covered = merge_coverage(Path(counts).iterdir(), subject.sources, subject.paths, target)
    outcomes = [outcome for index in sorted(found) for outcome in found[index]]
    return Verification(simulator, outcomes, subject.differing, covered)
