"""The two AXI4-Streams of a core, for the benches of the modules that have them."""

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from ...golden import IntFormat
from ...golden.aliases import Ints
from ...golden.rule import Rule
from ...golden.summary_formats import ABSTAIN_BIT
from ...rtl_gen.design import OUTPUT_BITS
from ...rtl_gen.summary.costs import finishing_cycles
from ..frames import frame_bytes
from ..rules import edge_rule, frame_axes
from ..stimuli import sparse_inputs
from .common import (
    PERIOD_NS,
    Mismatch,
    compare,
    load_job,
    read,
    start_clock,
    unpack,
    watch_stream,
)


class Streams:
    """Sends frames, and holds each answer against golden's."""

    seed: int
    samples: int
    rule: Rule | None = None
    """None asks for raw samples."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.network, self.design, self.density, self.inputs = load_job()
        self.spec = self.network.layers[0].spec
        self.pass_cycles = sum(k.slowest + k.drain_latency for k in self.design.layers)
        self.owed: list[tuple[int, int, Rule | None, Ints, bool]] = []
        self.number = 0
        start_clock(dut.aclk)
        dut.aresetn.value = 0
        wires = dut.aclk, dut.aresetn, False
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *wires)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *wires, byte_lanes=1)
        for end in (self.source, self.sink):
            end.log.setLevel("ERROR")
        payload = dut.m_axis_tdata, dut.m_axis_tlast, dut.m_axis_tuser
        cocotb.start_soon(
            watch_stream(
                dut.aclk,
                lambda: dut.aresetn.value == 1,
                dut.m_axis_tvalid,
                dut.m_axis_tready,
                *payload,
            )
        )

    async def reset(self) -> None:
        """For one cycle, the least that the core asks."""
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        for queue in (self.source, self.sink, self.owed):
            queue.clear()
        await RisingEdge(self.dut.aclk)

    async def beat(self, port: str) -> None:
        """Wait for the clock edge at which a beat moves."""
        valid, ready = (getattr(self.dut, f"{port}_{name}") for name in ("tvalid", "tready"))
        await RisingEdge(self.dut.aclk)
        while not (read(valid) and read(ready)):
            await RisingEdge(self.dut.aclk)

    def typical(self, count: int) -> Ints:
        return sparse_inputs(self.spec, count, self.density, seed=self.number)

    def edge_rule(self, x: Ints, *, samples: int, **edge: int) -> Rule:
        """`rules.edge_rule`, for `x` as the next input."""
        return edge_rule(
            self.network, x, samples=samples, seed=self.seed, first=self.number, **edge
        )

    def send(self, rows: Ints, *, length: int | None = None) -> None:
        """Queue a frame for each row, cut or repeated to `length` values."""
        size = self.spec.takes
        for row in rows:
            sent = np.resize(row, length or size)
            data = frame_bytes(self.design, sent).tobytes()
            # Only the first beat's tuser counts.
            numbers = [self.number] * self.design.beat_bytes + [self.number ^ 1]
            self.source.send_nowait(AxiStreamFrame(data, tuser=numbers))
            taken = self.spec.x.saturate(np.pad(sent, (0, size))[:size])
            samples = max(self.samples, 1)
            (expected,) = self.network.frames(
                taken[None], self.rule, samples=samples, seed=self.seed, first=self.number
            )
            wrong_length = len(sent) != size
            if self.rule:
                expected[-1] |= wrong_length << ABSTAIN_BIT
            self.owed.append((self.number, samples, self.rule, expected, wrong_length))
            self.number += 1

    async def within(self, passes: int, awaitable: Any, what: str) -> Any:
        cycles = (passes + 2) * self.pass_cycles + finishing_cycles(self.design.summary)
        try:
            return await with_timeout(awaitable, 20 * cycles * PERIOD_NS, "ns")
        except SimTimeoutError:
            raise Mismatch(f"the core hung: {what}") from None

    async def finish(self) -> None:
        """Check every answer owed, and that nothing follows them."""
        for number, samples, rule, expected, wrong_length in self.owed:
            frame = await self.within(
                samples, self.sink.recv(False), f"no answer to input {number}"
            )
            axes = frame_axes(rule)[1:]
            got = [v for word in frame.tdata for v in unpack(word, IntFormat(OUTPUT_BITS, True), 1)]
            compare(got, expected, axes, f"input {number}, ")
            flags = np.full(expected.shape, int(wrong_length))
            compare(frame.tuser, flags, axes, f"error flag of input {number}, ")
        self.owed.clear()
        await ClockCycles(self.dut.aclk, min(self.pass_cycles, 300))
        if not self.sink.empty() or self.sink.active or read(self.dut.m_axis_tvalid):
            raise Mismatch("the core gave more than it was asked for")
