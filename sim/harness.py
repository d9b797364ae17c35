"""Whole data sets through a core, under Verilator with a C++ loop."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import ArrayLike

from ..golden import Backend, CheckError
from ..golden.aliases import Floats, Ints, Progress, no_progress
from ..golden.network import check_run
from ..rtl_gen import CoreDesign, open_project
from ..rtl_gen.timing import patience
from .builds import verilated
from .frames import frame_bytes

_VALUES_A_RUN = 1 << 26


@dataclass(frozen=True, eq=False)
class Simulation:
    outputs: Ints
    """`[input, sample, output]`, as `Network.run` gives them."""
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


class RtlBackend(Backend):
    """The Verilog and memories in a model's folder, simulated. `cycles` counts over all calls."""

    def __init__(self, folder: Path | str, *, progress: Progress = no_progress) -> None:
        self.project, self.progress, self.cycles = open_project(folder), progress, 0
        self.project.require_current_memories()
        super().__init__(self.project.model)

    def _program(self) -> Path:
        return build_harness(self.project.sources(), self.project.top, self.project.design)

    def rows_at_once(self, samples: int) -> int:
        """Many, since each run starts with an empty pipeline."""
        network = self.model.network
        return max(_VALUES_A_RUN // (network.inputs + 4 * samples * network.live), 1)

    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        run = self.run(self.model.quantize(raw), samples=samples, seed=seed, first=first)
        return self.model.decode(run.outputs)

    def run(self, x: Ints, *, samples: int = 10, seed: int = 0, first: int = 0) -> Simulation:
        """Stream quantized inputs back to back, with the output always ready."""
        network, design = self.model.network, self.project.design
        network.check_input(x)
        check_run(len(x), samples, seed, first)
        self.progress("Compiling the simulator", 0, 1)
        program = self._program()
        self.progress("Compiling the simulator", 1, 1)
        frames = frame_bytes(design, x)
        words = np.empty((len(x), samples * network.live + 1), np.int64)
        with TemporaryFile() as stream:
            stream.write(frames.tobytes())
            stream.seek(0)
            with subprocess.Popen(
                [
                    program,
                    *map(str, (seed, samples, first, *frames.shape, patience(design), 0, 0, 0, 0)),
                ],
                cwd=self.project.folder / "mem",
                stdin=stream,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as process:
                assert process.stdout and process.stderr
                try:
                    for done, row in enumerate(words):
                        answer = process.stdout.read(row.nbytes)
                        if len(answer) < row.nbytes:
                            reason = process.stderr.read().decode().strip() or "a frame was short"
                            raise CheckError(f"simulation failed at input {first + done}: {reason}")
                        row[:] = np.frombuffer(answer, np.int64)
                        self.progress("Simulating", done + 1, len(words))
                    if process.stdout.read(1):
                        raise CheckError("simulation failed: the core's frames are too long")
                finally:
                    process.kill()
        result = Simulation(words[:, :-1].reshape(len(x), samples, network.live), words[:, -1])
        self.cycles += result.cycles
        return result
