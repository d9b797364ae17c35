"""A board without a board: its real top level under Verilator, behind a pseudo-terminal."""

import os
import signal
import struct
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from .. import boards
from ..golden import CheckError, InputError
from ..golden.aliases import Progress, no_progress
from ..golden.errors import require_range
from ..golden.exporting import differing_memories
from ..golden.files import locked
from ..golden.processes import started
from ..rtl_gen.timing import patience
from .builds import verilated

MAX_SECONDS = 30 * 24 * 3600

_COMMAND, _TRAFFIC = struct.Struct("=4q"), struct.Struct("=5q")


class Fault(IntEnum):
    """What can befall one byte on the link."""

    DROP = 1
    FLIP = 2
    """The bits of `value` flip: bit 0 is the start bit, 1 to 8 the data and 9 the stop bit."""
    EXTRA = 3
    """The byte `value` comes before it."""
    RESET = 4
    """The board's reset button is pressed while it travels."""


@dataclass(frozen=True)
class Traffic:
    seconds: float
    """Of simulated time, from the first byte either way until the last reached the host."""
    bytes_to_board: int
    bytes_to_host: int
    faults: int


class VirtualBoard(AbstractContextManager["VirtualBoard"]):
    """The board that `folder` was generated for, as just programmed. Open `port` like any other.

    It ends with `close` or a `with` block, with this process, or after `seconds` on the wall
    clock. Its bridge delays each of the board's bytes by `latency` seconds of simulated time.
    `sources` replaces the top level's Verilog, and `options` go to Verilator.
    """

    def __init__(
        self,
        folder: Path | str,
        *,
        seconds: int = 3600,
        latency: float = 0,
        sources: Mapping[str, bytes] | None = None,
        options: Sequence[str] = (),
        progress: Progress = no_progress,
    ) -> None:
        import tty  # not on Windows, where the rest of the package still works

        require_range("the time limit in seconds", seconds, 1, MAX_SECONDS)
        with locked(folder, progress):
            self.system = system = boards.open_system(folder)
            if system.baud is None:
                raise InputError(f"{folder} is for no board: run `bayesrtl generate --board NAME`")
            differing_memories(system.project.model, folder)  # refuses files that are malformed
            sources = sources or system.sources(simulated=True)
        if system.reset_level is not None:
            options = [*options, "-CFLAGS", f"-DRESET_LEVEL={system.reset_level}"]
        progress("Compiling the simulator", 0, 1)
        program = verilated("virtual", sources, system.top, options)
        progress("Compiling the simulator", 1, 1)

        with locked(folder, progress), ExitStack() as stack:
            bridge, terminal = os.openpty()
            stack.callback(os.close, terminal)  # held, so that hosts can come and go
            tty.setraw(terminal)
            os.set_blocking(bridge, False)
            self.port = os.ttyname(terminal)
            bit, delay = system.clock_hz / system.baud, round(latency * system.clock_hz)
            arguments = bridge, bit, patience(system.project.design), delay, seconds
            with os.fdopen(bridge):
                simulator = started(
                    [program, *map(str, arguments)],
                    cwd=system.project.folder / "mem",
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    pass_fds=[bridge],
                )
                self._process = stack.enter_context(simulator)
            self.traffic()  # once it answers, the memories have been read from their files
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def wait(self) -> None:
        """Until the time limit."""
        if (status := self._process.wait()) not in (-signal.SIGALRM, -signal.SIGINT):
            raise CheckError(f"the virtual board stopped with status {status}")

    def inject(self, fault: Fault, *, to_host: bool, after: int, value: int = 0) -> None:
        """Let `fault` befall the byte that follows `after` others, after those planned before."""
        if fault == Fault.RESET and self.system.reset_level is None:
            raise InputError(f"the {self.system.board} has no reset button")
        self._command(fault, to_host, after, value)

    def traffic(self) -> Traffic:
        """What has passed since the last call."""
        first, last, *counts = self._command(0, 0, 0, 0)
        return Traffic(max(last - first, 0) / self.system.clock_hz, *counts)

    def _command(self, *words: int) -> tuple[int, ...]:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(_COMMAND.pack(*words))
            return _TRAFFIC.unpack(self._process.stdout.read(_TRAFFIC.size))
        except (BrokenPipeError, struct.error):
            raise CheckError("the virtual board has stopped") from None
