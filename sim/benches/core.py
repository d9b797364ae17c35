"""A whole core against `golden.Network`, through its AXI4-Stream ports alone."""

from dataclasses import asdict
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge

from ...golden import IntFormat
from ...golden.aliases import Ints
from ...golden.mixer import SAMPLE_BITS
from ...golden.rule import Rule
from ..stimuli import corner_inputs
from .common import Mismatch, idle, pauses, random_values, read
from .crowding import crowd
from .streams import Streams

# The most samples, the least, and the count whose lead is the margin. With none, the frame is raw.
_FRAMES = (17, 0, 1), (6, 1, 3), (4, 2, 2), (3, 2, 3), (1, 0, 0), (2, 2, 1), (9, 1, 2), (2, 0, 1)
_STALLED_FRAMES = (1, 0, 1), (4, 1, 1), (2, 1, 1), (3, 1, 3), (2, 0, 0), (3, 2, 2)


class Bench(Streams):
    def configure(self, *, seed: int, samples: int, rule: Rule | None = None) -> None:
        """Without a `rule`, its ports get values that must have no effect."""
        self.dut.seed.value, self.dut.samples.value = self.seed, self.samples = seed, samples
        self.rule, self.dut.summary.value = rule, int(rule is not None)
        for name, value in asdict(rule or Rule(1, 0, 0xFFFF)).items():
            getattr(self.dut, name).value = value

    async def offer(self, samples: int, rule: Rule | None, x: Ints, length: int = 0) -> None:
        """One frame, whose settings are gone after its first beat."""
        self.configure(seed=self.seed, samples=samples, rule=rule)
        self.send(x, length=length)
        await self.within(samples + 70, self.beat("s_axis"), "it took no input")
        self.configure(seed=self.seed, samples=3, rule=None if rule else Rule())
        await self.within(samples + 70, self.source.wait(), "it took only part of an input")


async def _started(dut: Any) -> Bench:
    bench = Bench(dut)
    bench.configure(seed=0, samples=2)
    await bench.reset()
    return bench


@cocotb.test()
async def typical_inputs(dut: Any) -> None:
    bench = await _started(dut)
    bench.send(bench.typical(bench.inputs))
    await bench.finish(timed=True)


@cocotb.test()
async def extreme_inputs(dut: Any) -> None:
    """All zero and all extreme among them, and bytes beyond the input's range."""
    bench = await _started(dut)
    bench.configure(seed=1, samples=1)
    bench.send(corner_inputs(bench.network.layers[0]))
    wire = IntFormat(8 * bench.design.value_bytes, bench.spec.x.signed)
    bench.send(random_values(np.random.default_rng(0), wire, (1, bench.spec.takes)))
    await bench.finish()


@cocotb.test()
@cocotb.parametrize((("stalls", "back_pressure"), [(0.6, 0), (0.4, 0.5)]))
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
    x = bench.typical(1)
    for seed, samples, number in (
        (2**32 - 1, 0, 2**32 - 1),
        (0xAAAA5555, 70, 0x5555AAAA),
        (7, 1, 0),
    ):
        bench.configure(seed=seed, samples=samples)
        bench.number = number
        bench.send(x)
        await bench.within(samples + 70, bench.beat("s_axis"), "it took no input")
        bench.configure(seed=seed ^ 1, samples=3)
        await bench.within(2, bench.source.wait(), "it took only part of an input")
    await bench.finish(timed=True)


@cocotb.test()
@cocotb.parametrize(back_pressure=[0, 0.8])
async def summaries_among_raw_samples(dut: Any, back_pressure: float) -> None:
    """Inputs that stop at once, late or never follow each other, so that passes are discarded."""
    bench = await _started(dut)
    bench.source.set_pause_generator(pauses(3, back_pressure / 4))
    bench.sink.set_pause_generator(pauses(4, back_pressure))
    frames = _STALLED_FRAMES if back_pressure else _FRAMES
    for index, (samples, least, at) in enumerate(frames):
        x = bench.typical(1)
        edge = {"samples": samples, "least": least, "at": at, "beyond": index % 2}
        rule = bench.edge_rule(x, **edge) if at else None
        await bench.offer(samples, rule, x, length=bench.spec.takes + (index == 2))
    await bench.finish()


@cocotb.test()
async def summaries_behind_a_stalled_frames_end(dut: Any) -> None:
    """The last two words wait in the output's registers, while the unit is done with them.

    The passes that queue up meanwhile then reach the unit with no cycle between them.
    """
    bench = await _started(dut)
    bench.configure(seed=5, samples=2, rule=Rule())
    bench.sink.pause = True
    bench.send(bench.typical(1))
    for _ in range(bench.network.summary.size(bench.network.live) - 2):
        if not read(dut.m_axis_tvalid):
            await bench.within(2, RisingEdge(dut.m_axis_tvalid), "its answer stopped")
        for bench.sink.pause, cycles in (False, 1), (True, 3):
            await ClockCycles(dut.aclk, cycles)
    bench.send(bench.typical(3))
    await idle(dut.aclk, 4 * bench.pass_cycles + 150)
    bench.sink.pause = False
    await bench.finish()


@cocotb.test()
async def crowded(dut: Any) -> None:
    await crowd(await _started(dut))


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
    size, width = bench.spec.takes, bench.design.layers[0].width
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
    early = Rule(least=1, margin=31)
    busy = [(beats + 45 + k * bench.pass_cycles // 3, None) for k in range(3)]
    for cycles, rule in (beats // 2 + 1, None), *busy, (None, None), (None, early):
        bench.configure(seed=0, samples=2, rule=rule)
        bench.send(bench.typical(3))
        if cycles is None:
            await bench.within(2, RisingEdge(dut.m_axis_tvalid), "no answer")
        await idle(dut.aclk, cycles or 1)
        await bench.reset()
        bench.send(bench.typical(1))
        await bench.finish()
