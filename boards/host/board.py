"""A board at the end of a serial port: its registers, loads and quantized predictions."""

import math
import struct
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...golden import CheckError, InputError, Network, Rule
from ...golden.aliases import Ints, Progress, no_progress
from ...rtl_gen.system.description import Description, LoadImage
from ...rtl_gen.system.protocol import MIN_CYCLES_A_BIT, OUTPUT_BITS, Kind
from ...rtl_gen.system.registers import MAGIC, VERSION, Register
from .channel import TIMEOUT, Channel, SilentBoard
from .frames import Request, pack_input, unpack_outputs
from .ports import Wiring, open_port

_ATTEMPTS = 30
_WORDS_A_FRAME = 128
_MOST_DISCARDED = 128  # passes: the widest window of any core
_CYCLES_A_POLL = 1000  # at the least: the time that its bytes take on the wire


class Board(AbstractContextManager["Board"]):
    """Connecting resets the board, which ends whatever an earlier host left it doing.

    `folder` gives the baud rate, unless `baud` does, and tells the board's USB port from others
    if `port` is None. `description` is the bitstream's own.
    """

    def __init__(
        self,
        folder: Path | str,
        port: str | None = None,
        *,
        baud: int | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        if not 0 < timeout < math.inf:
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
        wiring = Wiring.of(folder)
        self.port = port or wiring.find_port()
        self._needed_bits = 0
        rates = wiring.rates if baud is None else (baud,)
        for self.baud in rates:
            try:
                self.channel = Channel(open_port(self.port, self.baud), timeout=timeout)
            except InputError:
                if self.baud == rates[-1]:
                    raise
                continue  # a slower bridge may refuse the rate
            try:
                self.description = self._introduce()
                return
            except BaseException as error:
                self.close()
                if not isinstance(error, SilentBoard):
                    raise
        tried = " or ".join(f"{rate:,}" for rate in rates)
        raise SilentBoard(
            f"no board answers on {self.port} at {tried} baud: is it programmed? "
            "`bayesrtl board program` does that"
        )

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.serial.close()

    def _introduce(self) -> Description:
        self.channel.restart()
        magic, version = self.read(Register.MAGIC, Register.VERSION)
        if (magic, version) != (MAGIC, VERSION):
            raise InputError(
                f"the board speaks version {version} of the link, and this bayesrtl {VERSION}: "
                "generate, build and program it again"
            )
        words, self.channel.buffer = self.read(Register.DESCRIBED, Register.BUFFER)
        first = Register.DESCRIPTION.index
        reads = [Request.read(first + word) for word in range(words)]
        return Description.from_bytes(self._ask(reads))

    def _too_noisy(self) -> CheckError:
        return CheckError(
            f"{_ATTEMPTS} attempts at one request failed on {self.port}: "
            "try another cable, or a bitstream with a lower --baud"
        )

    def _ask(self, requests: Sequence[Request]) -> bytes:
        """The replies' data, from one attempt in which all were accepted, and so in order."""
        for _ in range(_ATTEMPTS):
            replies = self.channel.stream(deque(range(len(requests))), requests.__getitem__)
            data = [reply.data for _, reply in replies if reply and reply.accepted]
            if len(data) == len(requests):
                return b"".join(data)
        raise self._too_noisy()

    def read(self, *registers: Register) -> tuple[int, ...]:
        data = self._ask([Request.read(register.index) for register in registers])
        return struct.unpack(f"<{len(registers)}I", data)

    def write(self, values: dict[Register, int]) -> None:
        self._ask([Request(Kind.WRITE, k.index, value) for k, value in values.items()])

    def start(
        self, image: LoadImage, *, seed: int = 0, samples: int = 1, rule: Rule | None = None
    ) -> bool:
        """Have the board read its memories back. If they hold `image`, it takes inputs."""
        named = {"seed": seed, "samples": samples, "summary": int(rule is not None)}
        named |= asdict(rule) if rule else {}
        settings = {Register[name.upper()]: value for name, value in named.items()}
        for _ in range(_ATTEMPTS):
            # In this order, a reset that loses a setting also loses the leave to predict.
            self.write({Register.EXPECTED: image.checksum, **settings})
            state, expected = self._settled(image, Register.EXPECTED)
            if expected == image.checksum:
                return bool(state & Register.STATUS.mask("READY"))
        raise self._too_noisy()

    def _settled(self, image: LoadImage, other: Register) -> tuple[int, ...]:
        """STATUS and then `other`, once discarded passes and any check have ended."""
        status = Register.STATUS
        cycles = len(image.data) + _MOST_DISCARDED * self.description.pass_cycles
        for _ in range(cycles // _CYCLES_A_POLL + _ATTEMPTS):
            values = self.read(status, other)
            if not values[0] & (status.mask("WAITING") | status.mask("CHECKING")):
                return values
        raise CheckError(f"the board on {self.port} stays busy: program it again")

    def load(self, image: LoadImage, progress: Progress = no_progress) -> None:
        """Write `image` to the memories, and check it by reading them back."""
        begin = {Register.CONTROL: Register.CONTROL.mask("LOAD")}
        self.write(begin)
        furthest = failures = 0
        while True:
            state, loaded = self._settled(image, Register.LOADED)
            if loaded == image.words:
                break
            failures, furthest = 0 if loaded > furthest else failures + 1, max(furthest, loaded)
            if failures > _ATTEMPTS:
                raise self._too_noisy()
            if state & Register.STATUS.mask("LOADING"):
                self._send_words(image, loaded, progress)
            else:  # it was reset
                self.write(begin)
        if not self.start(image):
            raise CheckError("the board's memories do not read back as they were written")

    def _send_words(self, image: LoadImage, first: int, progress: Progress) -> None:
        """From word `first` on, until one is lost: the board would refuse all that follow it."""

        def request_for(start: int) -> Request:
            data = image.data[4 * start : 4 * (start + _WORDS_A_FRAME)]
            return Request(Kind.LOAD, len(data) // 4, start, data)

        starts = deque(range(first, image.words, _WORDS_A_FRAME))
        for request, reply in self.channel.stream(starts, request_for):
            if reply and reply.accepted:
                progress("Loading", request.word + request.argument, image.words)
            else:
                starts.clear()

    def require(
        self, image: LoadImage, *, seed: int = 0, samples: int = 1, rule: Rule | None = None
    ) -> None:
        """`start`, or raise `InputError` if the board holds anything but `image`."""
        if not self.start(image, seed=seed, samples=samples, rule=rule):
            raise InputError(
                "the board holds another model, or one whose load was cut short: "
                "run `bayesrtl board load`"
            )

    def run(
        self,
        image: LoadImage,
        network: Network,
        x: Ints,
        rule: Rule | None,
        *,
        samples: int,
        seed: int,
        first: int,
    ) -> Ints:
        """`network.frames`, from a board that must hold `image`, which is that network's.

        If raw samples would be longer than their input, they travel in as few bits as the
        largest so far needed. An answer that needs more is asked for again, as if it were lost.
        """
        fmt, shape = network.summary, network.frame_shape(rule, samples)
        full, count = fmt.word_bits if rule else min(fmt.value.bits, OUTPUT_BITS), math.prod(shape)
        # Nothing comes until a summary's last sample, and the clock may be as slow as this.
        cycles = samples * self.description.pass_cycles if rule else 0
        self.channel.grace = cycles / (MIN_CYCLES_A_BIT * self.baud)
        outputs = np.empty((len(x), count), np.int64)
        failures = Counter[int]()

        def request_for(row: int) -> Request:
            kind, payload = pack_input(x[row], network.layers[0].spec.x)
            narrows = not rule and row not in failures and count * full > 8 * len(payload)
            width = (self._needed_bits if narrows else 0) or full
            return Request(kind, width - 1, first + row, payload, -(-count * width // 8))

        unanswered = deque(range(len(x)))
        while unanswered:
            self.require(image, seed=seed, samples=samples, rule=rule)
            rows, unanswered = unanswered, deque()
            for request, reply in self.channel.stream(rows, request_for):
                row, width = request.word - first, request.argument + 1
                if reply and reply.accepted and not reply.too_narrow:
                    outputs[row] = values = unpack_outputs(reply.data, count, width)
                    if not rule and width > self._needed_bits:
                        largest = int(max(values.max(), ~values.min()))
                        self._needed_bits = max(self._needed_bits, largest.bit_length() + 1)
                    continue
                if reply and reply.too_narrow:
                    self._needed_bits = max(self._needed_bits, min(width + 1, full))
                failures[row] += 1
                if failures[row] > _ATTEMPTS:
                    raise self._too_noisy()
                rows.appendleft(row)
                if reply and not reply.accepted:  # it was reset, and must be started again
                    unanswered += rows
                    rows.clear()
        return outputs.reshape(len(x), *shape)
