"""The two AXI4-Streams of a core, for the benches of the modules that have them."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import convert
from cocotb.triggers import RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from ...golden import IntFormat, Network
from ...golden.aliases import Ints
from ...golden.layer import row_counts
from ...golden.mapping import MAX_ROWS
from ...golden.rule import Rule
from ...golden.summary_formats import ABSTAIN_BIT
from ...rtl_gen.summary.costs import finishing_cycles
from ...rtl_gen.system.protocol import OUTPUT_BITS
from ..frames import frame_bytes
from ..pace import most_cycles
from ..rules import edge_rule, frame_axes
from ..stimuli import sparse_inputs
from .common import (
    PERIOD_NS,
    Mismatch,
    compare,
    idle,
    load_job,
    read,
    start_clock,
    unpack,
    watch_stream,
)


@dataclass(frozen=True)
class _Owed:
    """An input as the core takes it. Golden answers late, since a reset drops many."""

    network: Network
    x: Ints
    number: int
    seed: int
    samples: int
    rule: Rule | None
    wrong_length: bool

    def answer(self) -> Ints:
        words: Ints = self.network.frames(
            self.x[None], self.rule, samples=self.samples, seed=self.seed, first=self.number
        )[0]
        if self.rule:
            words[-1] |= self.wrong_length << ABSTAIN_BIT
        return words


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
        self.owed: list[_Owed] = []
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
        while low := [wire for wire in (valid, ready) if not read(wire)]:
            await low[0].value_change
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
            settings = self.number, self.seed, max(self.samples, 1), self.rule
            self.owed.append(_Owed(self.network, taken, *settings, len(sent) != size))
            self.number += 1

    async def within(self, passes: int, awaitable: Any, what: str) -> Any:
        cycles = (passes + 2) * self.pass_cycles + finishing_cycles(self.design.summary)
        try:
            return await with_timeout(awaitable, 20 * cycles * PERIOD_NS, "ns")
        except SimTimeoutError:
            raise Mismatch(f"the core hung: {what}") from None

    async def _answer(self, owed: _Owed) -> Any:
        where, axes = f"input {owed.number}", frame_axes(owed.rule)[1:]
        frame = await self.within(owed.samples, self.sink.recv(False), f"no answer to {where}")
        got = [v for word in frame.tdata for v in unpack(word, IntFormat(OUTPUT_BITS, True), 1)]
        compare(got, expected := owed.answer(), axes, f"{where}, ")
        flags = np.full(expected.shape, int(owed.wrong_length))
        compare(frame.tuser, flags, axes, f"error flag of {where}, ")
        return frame

    def _require_pace(self, steps: int) -> None:
        """Of the answers owed, which took `steps` of simulated time."""
        runs = (k.network.passes(k.x[None], k.samples, k.seed, k.number) for k in self.owed)
        *taken, _ = zip(*chain.from_iterable(runs), strict=True)
        activity = [row_counts(np.concatenate(values), MAX_ROWS) for values in taken]
        samples = [k.samples for k in self.owed]
        most = most_cycles(self.design, activity, samples)
        took = round(convert(steps, "step", to="ns") / PERIOD_NS)
        if took > most:
            raise Mismatch(
                f"the core is slow: {sum(samples)} passes took {took:,} cycles, "
                f"where its design allows {most:,}"
            )

    async def finish(self, *, timed: bool = False) -> None:
        """Check every answer owed, and that nothing follows them.

        If `timed`, they are raw samples that nothing stalled, and must keep the design's pace.
        """
        frames = [await self._answer(owed) for owed in self.owed]
        if timed:
            self._require_pace(frames[-1].sim_time_end - frames[0].sim_time_start)
        self.owed.clear()
        await idle(self.dut.aclk, min(self.pass_cycles, 300))
        if not self.sink.empty() or self.sink.active or read(self.dut.m_axis_tvalid):
            raise Mismatch("the core gave more than it was asked for")
