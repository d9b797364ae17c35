"""Pooling a stream: along each row, and then down each column."""

from dataclasses import dataclass
from math import prod

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ...golden import IntFormat, Pool
from ...golden.geometry import Pair
from ..base import Block, hold, index_bits, register, shape, vector
from ..memory import READ_LATENCY, ram
from ..resources import Resources
from ..streams import Fifo, moves
from .flow import Counter, Padder, join, value_ports

_LONGEST_SHIFT = 34  # a shift-register LUT, between two flip-flops
_CONTROL = Resources(luts=50, flip_flops=50)


@dataclass(frozen=True)
class Axis:
    """Windows along `length` places, each of which is `beats` beats after the one before."""

    length: int
    kernel: int
    stride: int
    beats: int
    fmt: IntFormat
    """Of the results."""

    @property
    def open(self) -> int:
        """Windows that are under way at once."""
        return -(-self.kernel // self.stride)


@dataclass(frozen=True)
class PoolShape:
    """`pool` on maps of `size`, whose positions are `beats` beats of `width` values."""

    pool: Pool
    size: Pair
    fmt: IntFormat
    width: int
    beats: int

    @property
    def axes(self) -> list[Axis]:
        pool, counts, beats, terms, axes = self.pool, self.pool.over(self.size), self.beats, 1, []
        for k in (1, 0):
            terms *= pool.kernel[k] if pool.kind == "average" else 1
            fmt = IntFormat(self.fmt.bits + (terms - 1).bit_length(), self.fmt.signed)
            # A lone window's stride means nothing.
            length = self.size[k] + 2 * pool.padding[k]
            stride = pool.stride[k] if counts[k] > 1 else length
            axes += [Axis(length, pool.kernel[k], stride, beats, fmt)] * (length > 1)
            beats *= counts[k]
        return axes

    @property
    def divider_stages(self) -> int:
        return self.fmt.bits if self.pool.area.bit_count() > 1 else 0

    @property
    def latency(self) -> int:
        """Up to its queue."""
        return 1 + len(self.axes) + (self.pool.kind == "average") * (1 + self.divider_stages)

    @property
    def cycles(self) -> int:
        return self.beats * prod(axis.length for axis in self.axes)

    @property
    def queue_depth(self) -> int:
        """A row of results comes all at once, and may leave while the next windows fill."""
        rows, columns = self.pool.over(self.size)
        burst = self.beats * (columns if self.pool.stride[0] > 1 and rows > 1 else 1)
        return 1 << index_bits(burst + self.latency + 2 * Fifo.latency)

    @property
    def rams(self) -> list[tuple[int, int]]:
        long = [axis for axis in self.axes if axis.beats > _LONGEST_SHIFT]
        delays = [
            (k.beats - READ_LATENCY, self.width * k.fmt.bits) for k in long for _ in range(k.open)
        ]
        return [*delays, (self.queue_depth, self.width * self.fmt.bits)]

    @property
    def logic(self) -> Resources:
        area = self.pool.area.bit_length()
        lane = Resources(self.fmt.bits * any(self.pool.padding), self.fmt.bits)
        for axis in self.axes:
            luts = (1 if self.pool.kind == "average" else 2) + (2 < axis.beats <= _LONGEST_SHIFT)
            lane += Resources(luts, min(axis.beats, 2)) * (axis.fmt.bits * axis.open)
        if self.pool.kind == "average":
            lane += Resources(area + self.fmt.bits, area + self.fmt.bits)
            lane += Resources(area + 1, area + self.fmt.bits) * self.divider_stages
        return _CONTROL * (1.5 if any(self.pool.padding) else 1) + lane * self.width


class Pooler(Block):
    """`golden.Pool` on a stream, a beat a cycle. Only its input waits, for room in its queue."""

    def __init__(self, pooling: PoolShape) -> None:
        self.pooling = pooling
        super().__init__(value_ports(pooling.fmt, pooling.width, pooling.width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pooling, pool, fmt = self.pooling, self.pooling.pool, self.pooling.fmt
        size, padding = ((rows, k * pooling.beats) for rows, k in (pooling.size, pool.padding))
        fill = fmt.min if pool.kind == "max" else 0
        padder = Padder(fmt, width=pooling.width, size=size, padding=padding, fill=fill)
        m.submodules.padder = padder
        m.submodules.queue = queue = Fifo(self.o.payload.shape(), depth=pooling.queue_depth)
        join(m, self.i, padder.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.sync += padder.o.ready.eq(queue.level < queue.depth - pooling.latency - 1)
        values = [register(m, value, f"taken{k}") for k, value in enumerate(padder.o.payload)]
        valid = register(m, moves(padder.o), "taking", reset=True)
        for k, axis in enumerate(pooling.axes):
            values, valid = self._slide(m, axis, values, valid, f"axis{k}")
        if pool.kind == "average":
            values = [self._divide(m, value, f"mean{k}") for k, value in enumerate(values)]
            valid = register(m, valid, "divided", cycles=1 + pooling.divider_stages, reset=True)
        m.d.comb += [queue.i.payload.eq(Cat(values)), queue.i.valid.eq(valid)]
        return m

    def _slide(
        self, m: Module, axis: Axis, values: list[Value], valid: Value, name: str
    ) -> tuple[list[Value], Value]:
        """Stage k holds the window that began k strides ago, and hands it on at each stride."""
        beat = Counter(m, axis.beats, valid, f"{name}_beat")
        place = Counter(m, axis.length, beat.wraps, f"{name}_place")
        phase = Signal(index_bits(axis.stride), name=f"{name}_phase")
        opens = Signal(init=1, name=f"{name}_opens")
        with m.If(beat.wraps):
            again = place.last | (phase == axis.stride - 1)
            m.d.sync += [phase.eq(Mux(again, 0, phase + 1)), opens.eq(again)]
        layout = vector(axis.fmt, len(values))
        stages = [Signal(layout, name=f"{name}_earlier{stage}") for stage in range(axis.open)]
        for stage, earlier in enumerate(stages):
            results = []
            for k, value in enumerate(values):
                before = Mux(opens, stages[stage - 1][k], earlier[k]) if stage else earlier[k]
                result = self._combine(value, before, Const(0) if stage else opens)
                results.append(hold(m, valid, result, shape(axis.fmt), f"{name}_part{stage}_{k}"))
            delayed = _delay(m, Cat(results), valid, axis.beats - 1, f"{name}_delay{stage}")
            m.d.comb += earlier.eq(delayed)
        whole = place.within(axis.kernel - 1, axis.length, "whole")
        closes = valid & whole & (phase == (axis.kernel - 1) % axis.stride)
        return results, register(m, closes, f"{name}_closed", reset=True)

    def _combine(self, value: Value, before: Value, alone: Value) -> Value:
        if self.pooling.pool.kind == "average":
            return value + Mux(alone, 0, before)
        return Mux(alone | (value > before), value, before)

    def _divide(self, m: Module, total: Value, name: str) -> Value:
        """Long division by the area, a bit a cycle, of the total made positive."""
        fmt, area = self.pooling.fmt, self.pooling.pool.area
        rest = register(m, (total + (area // 2 - fmt.min * area)).as_unsigned(), name)
        bits = (area - 1).bit_length()
        upper, lower = rest[fmt.bits :][:bits], rest[: fmt.bits]
        if not self.pooling.divider_stages:
            lower = rest[bits:][: fmt.bits]
        for stage in range(self.pooling.divider_stages):
            widened = Cat(lower[-1], upper)
            less = widened - area
            upper = register(m, Mux(less[-1], widened, less)[:bits], f"{name}_rest{stage}")
            lower = register(m, Cat(~less[-1], lower[:-1]), f"{name}_bits{stage}")
        return Cat(lower[:-1], ~lower[-1]) if fmt.signed else lower


def _delay(m: Module, value: Value, step: Value, steps: int, name: str) -> Value:
    """`value`, `steps` cycles with `step` later."""
    if steps < _LONGEST_SHIFT:
        with m.If(step):
            return register(m, value, name, cycles=steps)
    m.submodules[name] = line = Module()
    depth = steps + 1 - READ_LATENCY
    ahead = Counter(line, depth, step, "ahead").value
    behind = Signal.like(ahead, init=depth - 1)
    with line.If(step):
        line.d.sync += behind.eq(ahead)
    return ram(
        line,
        depth,
        write=step,
        write_address=behind,
        write_data=value,
        read=step,
        read_address=ahead,
    )
