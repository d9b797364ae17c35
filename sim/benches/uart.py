"""A board's top level against the protocol, through its UART pins, from a host that is 2% off."""

from dataclasses import asdict, replace
from typing import Any, cast

import cocotb
from cocotb.triggers import ClockCycles, SimTimeoutError, with_timeout
from cocotbext.uart import UartSink, UartSource

from ...boards.host.frames import END_BYTE, Reply, Request, pack_input, unpack_outputs
from ...golden.aliases import Ints
from ...rtl_gen.summary.costs import finishing_cycles
from ...rtl_gen.system.description import LoadImage
from ...rtl_gen.system.protocol import END, ESCAPE, OUTPUT_BITS, Kind
from ...rtl_gen.system.registers import Register
from ...rtl_gen.timing import patience
from ..rules import early_rule, frame_axes
from ..stimuli import dense_inputs, sparse_inputs
from .common import Mismatch, compare, expect, load_job, start_clock

_ESCAPED_WORD = int.from_bytes(bytes([END, ESCAPE, ESCAPE, END]))


class Host:
    def __init__(self, dut: Any, error: float) -> None:
        self.network, self.design, clock_hz, baud, reset_level = load_job()
        self.image, self.tag = LoadImage.of(self.network), 0
        period = 2 * round(0.5e12 / clock_hz)
        cycles = patience(self.design) + finishing_cycles(self.design.summary)
        self.patience = cycles * period + round(50e13 / baud)
        start_clock(dut.clock, period)
        if reset_level is not None:
            dut.reset.value = not reset_level
        self.source = UartSource(dut.uart_rx, baud=baud * (1 + error))
        self.sink = UartSink(dut.uart_tx, baud=baud * (1 + error))
        for end in (self.source, self.sink):
            end.log.setLevel("WARNING")

    async def _reply(self) -> Reply:
        frame = b""
        while not frame.endswith(END_BYTE):
            try:
                byte = await with_timeout(self.sink.read(1), self.patience, "ps")
            except SimTimeoutError:
                raise Mismatch(f"no reply to request {self.tag}") from None
            frame = (frame + byte).lstrip(END_BYTE)
        if reply := Reply.parse(frame[:-1]):
            return reply
        raise Mismatch(f"a damaged reply: {frame.hex()}")

    async def ask(self, *requests: Request, before: bytes = b"") -> list[Reply]:
        """Send them with no gap, and take their replies."""
        tags = range(self.tag, self.tag + len(requests))
        self.tag = tags.stop
        self.source.write_nowait(before + b"".join(map(Request.frame, requests, tags)))
        await self.source.wait()
        replies = [await self._reply() for _ in requests]
        expect("the replies' tags", [reply.tag for reply in replies], list(tags))
        return replies

    async def read(self, register: Register, before: bytes = b"") -> int:
        (reply,) = await self.ask(Request.read(register.index), before=before)
        return int.from_bytes(reply.data, "little")

    async def check(self) -> bool:
        await self.ask(Request(Kind.WRITE, Register.EXPECTED.index, self.image.checksum))
        for _ in self.image.data:
            if not (status := await self.read(Register.STATUS)) & Register.STATUS.mask("CHECKING"):
                return bool(status & Register.STATUS.mask("READY"))
        raise Mismatch("the check never ends")

    def predict(self, x: Ints, number: int) -> Request:
        kind, payload = pack_input(x, self.network.layers[0].spec.x)
        return Request(kind, OUTPUT_BITS - 1, number, payload)

    async def load_first_word(self, word: bytes) -> None:
        control, load = Register.CONTROL, Request(Kind.LOAD, 1, 0, word)
        replies = await self.ask(
            Request(Kind.WRITE, control.index, control.mask("LOAD")), load, load
        )
        expect("accepted, of a load sent twice", [k.accepted for k in replies], [True, True, False])


async def _started(dut: Any, error: float) -> Host:
    host = Host(dut, error)
    await ClockCycles(dut.clock, 30)  # the top level resets itself at power-up
    await host.ask(Request.read(0), before=Request(Kind.RESTART).frame(0))
    return host


@cocotb.test()
@cocotb.parametrize(baud_error=[-0.02, 0.02])
async def predictions(dut: Any, baud_error: float) -> None:
    """Refused before a check; afterwards, a dense input and a sparse one back to back."""
    host = await _started(dut, baud_error)
    spec = host.network.layers[0].spec
    inputs = dense_inputs(spec)[0][0], sparse_inputs(spec, 1, 0.3)[0]
    (early,) = await host.ask(host.predict(inputs[0], 0))
    expect("the reply before any check", (early.accepted, early.data), (False, b""))
    expect("READY", await host.check(), True)
    replies = await host.ask(
        Request(Kind.WRITE, Register.SEED.index, _ESCAPED_WORD),
        Request(Kind.WRITE, Register.SAMPLES.index, 2),
        Request.read(Register.SEED.index),
        *(host.predict(x, number) for number, x in enumerate(inputs)),
    )
    expect("accepted", [reply.accepted for reply in replies], [True] * 5)
    expect("SEED", int.from_bytes(replies[2].data, "little"), _ESCAPED_WORD)
    for number, (x, reply) in enumerate(zip(inputs, replies[3:], strict=True)):
        golden = host.network.run(x[None], samples=2, seed=_ESCAPED_WORD, first=number)[0]
        got = unpack_outputs(reply.data, len(reply.data) // 4, OUTPUT_BITS).tolist()
        compare(got, golden, ["sample", "output"], f"input {number}, ")


@cocotb.test()
async def a_summary(dut: Any) -> None:
    host = await _started(dut, 0)
    x, samples = sparse_inputs(host.network.layers[0].spec, 1, 0.3), 4
    rule = early_rule(host.network, x, samples, 0)
    expect("READY", await host.check(), True)
    settings = {"samples": samples, "summary": 1, **asdict(rule)}
    *_, reply = await host.ask(
        *(Request(Kind.WRITE, Register[k.upper()].index, value) for k, value in settings.items()),
        host.predict(x[0], 0),
    )
    got = unpack_outputs(reply.data, len(reply.data) // 4, OUTPUT_BITS).tolist()
    compare(got, host.network.summarize(x, rule, samples=samples), frame_axes(rule))


@cocotb.test()
async def a_changed_word_stops_predictions(dut: Any) -> None:
    host = await _started(dut, 0.02)
    first = host.image.data[:4]
    for word in (bytes([first[0] ^ 1, *first[1:]]), first):
        await host.load_first_word(word)
        expect("READY", await host.check(), word == first)


@cocotb.test()
async def bad_frames(dut: Any) -> None:
    """Damaged ones are counted and have no reply. Those that make no sense are refused."""
    host = await _started(dut, -0.02)
    good = Request.read(Register.MAGIC.index)
    expect("FAULTS", await host.read(Register.FAULTS, before=good.frame(0)[1:]), 1)
    too_long, out_of_turn = replace(good, payload=b"\0"), Request(Kind.LOAD, 1, 0, bytes(4))
    replies = await host.ask(too_long, out_of_turn, replace(good, kind=cast(Kind, 15)))
    expect("accepted", [reply.accepted for reply in replies], [False] * 3)
