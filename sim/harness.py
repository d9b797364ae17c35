"""Whole data sets through a core, under Verilator with a C++ loop."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from math import prod
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ..golden import CheckError, Rule
from ..golden.aliases import Ints, Progress, no_progress
from ..golden.backends import ExactBackend
from ..golden.files import locked
from ..golden.network import check_run
from ..golden.processes import ending, started
from ..rtl_gen import CoreDesign, Project, open_project
from ..rtl_gen.summary.costs import finishing_cycles
from ..rtl_gen.timing import patience
from .builds import verilated
from .busy import working_cycles
from .frames import frame_bytes

_VALUES_A_RUN = 1 << 26


@dataclass(frozen=True, eq=False)
class Simulation:
    outputs: Ints
    """As `Network.frames` gives them: `[input, sample, output]`, or summaries `[input, word]`."""
    finished: Ints
    """The cycle of each input's last output beat. The first input beat is cycle 1."""

    @property
    def cycles(self) -> int:
        return int(self.finished[-1])


def build_harness(
    contents: Mapping[str, bytes], top: str, design: CoreDesign, options: Sequence[str] = ()
) -> Path:
    """The C++ loop around module `top`, which has a core's ports. `options` go to Verilator."""
    defines = "-CFLAGS", f"-DBEAT_BYTES={design.beat_bytes}"
    return verilated("harness", contents, top, [*defines, *options])


def simulate(
    program: Path,
    project: Project,
    x: Ints,
    rule: Rule | None,
    *,
    samples: int,
    seed: int,
    first: int,
    progress: Progress = no_progress,
) -> Simulation:
    """`RtlBackend.run`, on a `program` of `build_harness`."""
    design, shape = project.design, project.model.network.frame_shape(rule, samples)
    frames, words = frame_bytes(design, x), np.empty((len(x), prod(shape) + 1), np.int64)
    silence = patience(design)
    if rule:
        silence = (samples + design.window) * silence + finishing_cycles(design.summary)
    settings = int(rule is not None), *astuple(rule or Rule())
    command = [*map(str, (program, seed, samples, first, *frames.shape, silence, *settings))]
    with TemporaryFile() as stream:
        stream.write(frames.tobytes())
        stream.seek(0)
        pipes = {"stdin": stream, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with started(command, cwd=project.folder / "mem", **pipes) as process:
            _collect(process, words, first, progress)
    return Simulation(words[:, :-1].reshape(len(x), *shape), words[:, -1])


def _collect(
    process: "subprocess.Popen[bytes]", words: Ints, first: int, progress: Progress
) -> None:
    assert process.stdout and process.stderr
    for done, row in enumerate(words):
        answer = process.stdout.read(row.nbytes)
        if len(answer) < row.nbytes:
            reason = process.stderr.read().decode().strip()
            if not reason and process.wait():
                reason = f"the simulator ended with {ending(process.wait())}"
            reason = reason or "a frame was short"
            raise CheckError(f"simulation failed at input {first + done}: {reason}")
        row[:] = np.frombuffer(answer, np.int64)
        progress("Simulating", done + 1, len(words))
    if process.stdout.read(1):
        raise CheckError("simulation failed: the core's frames are too long")


class RtlBackend(ExactBackend):
    """The Verilog and memories in a model's folder, simulated. `cycles` counts over all calls."""

    def __init__(self, folder: Path | str, *, progress: Progress = no_progress) -> None:
        with locked(folder, progress):
            self.project, self.progress, self.cycles = open_project(folder), progress, 0
            self.project.require_current_memories()
        super().__init__(self.project.model)
        self._work, self._working_time = np.zeros(len(self.project.design.layers)), 0

    @property
    def busy(self) -> list[float] | None:
        """Each layer's busy share, over the predictions so far that took a fixed count."""
        return (self._work / self._working_time).tolist() if self._working_time else None

    def rows_at_once(self, samples: int) -> int:
        """Many, since each run starts with an empty pipeline."""
        network = self.model.network
        return max(_VALUES_A_RUN // (network.inputs + 4 * samples * network.live), 1)

    def _frames(self, x: Ints, rule: Rule | None, *, samples: int, seed: int, first: int) -> Ints:
        run = self.run(x, rule, samples=samples, seed=seed, first=first)
        if not (rule and 0 < rule.least < samples):
            network, design = self.model.network, self.project.design
            self._work += working_cycles(
                network, design, x, samples=samples, seed=seed, first=first
            )
            self._working_time += run.cycles
        return run.outputs

    def run(
        self, x: Ints, rule: Rule | None = None, *, samples: int = 10, seed: int = 0, first: int = 0
    ) -> Simulation:
        """Stream quantized inputs back to back, with the output always ready.

        With a `rule`, the answers are summaries.
        """
        project, progress = self.project, self.progress
        self.model.network.check_input(x)
        check_run(len(x), samples, seed, first)
        progress("Compiling the simulator", 0, 1)
        program = build_harness(project.sources(), project.top, project.design)
        progress("Compiling the simulator", 1, 1)
        result = simulate(
            program, project, x, rule, samples=samples, seed=seed, first=first, progress=progress
        )
        self.cycles += result.cycles
        return result
