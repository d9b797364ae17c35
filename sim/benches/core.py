"""A whole core against `golden.Network`, through its AXI4-Stream ports alone."""

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from ...golden import IntFormat
from ...golden.aliases import Ints
from ...golden.mixer import SAMPLE_BITS
from ...rtl_gen.design import OUTPUT_BITS
from ...rtl_gen.timing import slowest_pass
from ..frames import frame_bytes
from ..stimuli import corner_inputs, sparse_inputs
from .common import (
    PERIOD_NS,
    Mismatch,
    compare,
    load_job,
    pauses,
    random_values,
    read,
    start_clock,
    unpack,
    watch_stream,
)


class Bench:
    """Sends frames, and holds each answer against golden's."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.network, self.design, self.density, self.inputs = load_job()
        self.spec = self.network.layers[0].spec
        self.pass_cycles = sum(slowest_pass(k) + k.drain_latency for k in self.design.layers)
        self.owed: list[tuple[int, Ints, bool]] = []
        self.number = 0
        start_clock(dut.aclk)
        dut.aresetn.value = 0
        self.configure(seed=0, samples=2)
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

    def configure(self, *, seed: int, samples: int) -> None:
        self.dut.seed.value, self.dut.samples.value = self.seed, self.samples = seed, samples

    async def beat(self, port: str) -> None:
        """Wait for the clock edge at which a beat moves."""
        valid, ready = (getattr(self.dut, f"{port}_{name}") for name in ("tvalid", "tready"))
        await RisingEdge(self.dut.aclk)
        while not (read(valid) and read(ready)):
            await RisingEdge(self.dut.aclk)

    def typical(self, count: int) -> Ints:
        return sparse_inputs(self.spec, count, self.density, seed=self.number)

    def send(self, rows: Ints, *, length: int | None = None) -> None:
        """Queue a frame for each row, cut or repeated to `length` values."""
        size = self.spec.inputs
        for row in rows:
            sent = np.resize(row, length or size)
            data = frame_bytes(self.design, sent).tobytes()
            # Only the first beat's tuser counts.
            numbers = [self.number] * self.design.beat_bytes + [self.number ^ 1]
            self.source.send_nowait(AxiStreamFrame(data, tuser=numbers))
            taken = self.spec.x.saturate(np.pad(sent, (0, size))[:size])
            samples = max(self.samples, 1)
            expected = self.network.run(
                taken[None], samples=samples, seed=self.seed, first=self.number
            )
            self.owed.append((self.number, expected[0], len(sent) != size))
            self.number += 1

    async def within(self, passes: int, awaitable: Any, what: str) -> Any:
        try:
            return await with_timeout(
                awaitable, 20 * (passes + 2) * self.pass_cycles * PERIOD_NS, "ns"
            )
        except SimTimeoutError:
            raise Mismatch(f"the core hung: {what}") from None

    async def finish(self) -> None:
        """Check every answer owed, and that nothing follows them."""
        for number, expected, wrong_length in self.owed:
            frame = await self.within(
                len(expected), self.sink.recv(False), f"no answer to input {number}"
            )
            got = [v for word in frame.tdata for v in unpack(word, IntFormat(OUTPUT_BITS, True), 1)]
            compare(got, expected, ["sample", "output"], f"input {number}, ")
            flags = np.full(expected.shape, int(wrong_length))
            compare(frame.tuser, flags, ["sample", "output"], f"error flag of input {number}, ")
        self.owed.clear()
        await ClockCycles(self.dut.aclk, min(self.pass_cycles, 300))
        if not self.sink.empty() or self.sink.active or read(self.dut.m_axis_tvalid):
            raise Mismatch("the core gave more than it was asked for")


async def _started(dut: Any) -> Bench:
    bench = Bench(dut)
    await bench.reset()
    return bench


@cocotb.test()
async def typical_inputs(dut: Any) -> None:
    bench = await _started(dut)
    bench.send(bench.typical(bench.inputs))
    await bench.finish()


@cocotb.test()
async def extreme_inputs(dut: Any) -> None:
    """All zero and all extreme among them, and bytes beyond the input's range."""
    bench = await _started(dut)
    bench.configure(seed=1, samples=1)
    bench.send(corner_inputs(bench.network.layers[0]))
    wire = IntFormat(8 * bench.design.value_bytes, bench.spec.x.signed)
    bench.send(random_values(np.random.default_rng(0), wire, (1, bench.spec.inputs)))
    await bench.finish()


@cocotb.test()
@cocotb.parametrize((("stalls", "back_pressure"), [(0.6, 0), (0, 0.9), (0.4, 0.5)]))
async def under_pauses(dut: Any, stalls: float, back_pressure: float) -> None:
    bench = await _started(dut)
    bench.source.set_pause_generator(pauses(1, stalls))
    bench.sink.set_pause_generator(pauses(2, back_pressure))
    bench.send(bench.typical(3))
    await bench.finish()


@cocotb.test()
async def settings_are_read_with_the_first_beat(dut: Any) -> None:
    """They change at once after it. 70 samples are more than any queue holds."""
    bench = await _started(dut)
    for seed, samples, number in (
        (2**32 - 1, 0, 2**32 - 1),
        (0xAAAA5555, 70, 0x5555AAAA),
        (7, 1, 0),
    ):
        bench.configure(seed=seed, samples=samples)
        bench.number = number
        bench.send(bench.typical(1))
        await bench.within(samples + 70, bench.beat("s_axis"), "it took no input")
        bench.configure(seed=seed ^ 1, samples=3)
        await bench.within(2, bench.source.wait(), "it took only part of an input")
    await bench.finish()


@cocotb.test()
async def every_bit_of_the_sample_count_counts(dut: Any) -> None:
    """With 2**k + 1 samples, a lost bit k would end the frame after one."""
    bench = await _started(dut)
    for bit in range(1, SAMPLE_BITS):
        bench.send(bench.typical(1))
        dut.samples.value = (1 << bit) + 1
        for words in range(1, bench.network.live + 2):
            await bench.within(2, bench.beat("m_axis"), "its answer stopped")
            if read(dut.m_axis_tlast):
                raise Mismatch(f"a frame of {(1 << bit) + 1} samples ended after {words} words")
        await bench.reset()


@cocotb.test()
async def wrong_lengths(dut: Any) -> None:
    """Each is flagged, and the frame after it is right."""
    bench = await _started(dut)
    bench.configure(seed=3, samples=1)
    size, width = bench.spec.inputs, bench.design.layers[0].width
    for length in sorted({1, size - width, size - 1, size + 1, size + width, 2 * size}):
        if length > 0:
            bench.send(bench.typical(1), length=length)
            bench.send(bench.typical(1))
    await bench.finish()


@cocotb.test()
async def reset_in_mid_frame(dut: Any) -> None:
    """While a frame comes in, while it is computed, and while its answer leaves."""
    bench = await _started(dut)
    beats = bench.design.layers[0].input_beats
    for cycles in (beats // 2 + 1, beats + 45, None):
        bench.send(bench.typical(3))
        if cycles is None:
            await bench.within(2, RisingEdge(dut.m_axis_tvalid), "no answer")
        await ClockCycles(dut.aclk, cycles or 1)
        await bench.reset()
        bench.send(bench.typical(1))
        await bench.finish()
