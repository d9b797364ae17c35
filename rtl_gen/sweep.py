"""A dense layer's steps: each non-zero input in turn, for one fold after another."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..golden import LayerSpec
from ..golden.aliases import Ints
from ..golden.lfsr import MAX_LANES
from .base import Block, datapath, index_bits, register, shape, vector
from .buffer import BufferShape, SparseBuffer
from .costs import buffer_area
from .replay import replay_ports
from .resources import Resources
from .stage import POWERS, Stage
from .streams import beat, moves

FETCH_LATENCY = 4
"""From issuing a step to having its weight words."""

_BUFFER_LATENCY = 9  # from a vector's last beat to its first step


def array_sizes(spec: LayerSpec, multiple: int) -> Iterator[tuple[int, int]]:
    """Each count of lanes, a `multiple`, that has none to spare for its folds, with any rows."""
    beats = -(-spec.outputs // multiple)
    for lanes in sorted({-(-beats // folds) * multiple for folds in range(1, beats + 1)}):
        for rows in POWERS:
            if rows * lanes <= MAX_LANES and rows < 2 * spec.inputs:
                yield lanes, rows


@dataclass(frozen=True)
class SweptStage(Stage):
    """A layer whose multipliers a `Sweep` feeds."""

    @property
    def least_width(self) -> int:
        return self.mapping.rows

    @property
    def buffer(self) -> BufferShape:
        """Of each row."""
        width, folds = self.width // self.mapping.rows, self.mapping.folds(self.spec)
        replays = self.replays and not self.mapping.shared
        return BufferShape(self.spec.x, width, self.input_beats, folds, replays)

    @property
    def fold_spacing(self) -> int:
        """The fewest cycles between the ends of two folds."""
        return max(self.mapping.lanes // self.mapping.array.drain, 2)

    @property
    def sweep_area(self) -> Resources:
        return buffer_area(self.buffer) * self.mapping.rows

    @property
    def sweep_rams(self) -> list[tuple[int, int]]:
        return [(self.buffer.depth, self.buffer.entry.size)] * self.mapping.rows

    def steps(self, activity: Ints) -> Ints:
        """Of a fold: its busiest row's, and the bias."""
        by_row = np.einsum("igr->ri", activity.reshape(len(activity), -1, self.mapping.rows))
        return np.asarray(by_row.max(axis=0) + 1)

    def cycles(self, activity: Ints) -> Ints:
        return self.mapping.folds(self.spec) * np.maximum(self.steps(activity), self.fold_spacing)

    def latency(self, activity: Ints) -> float:
        steps, folds = self.steps(activity), self.mapping.folds(self.spec)
        sweeping = steps + (folds - 1) * np.maximum(steps, self.fold_spacing)
        return _BUFFER_LATENCY + float(sweeping.mean()) + self.drain_latency + self.fold_spacing


class Sweep(Block):
    """Issues a `step` a cycle: one non-zero input of each row or, to end a fold, the bias.

    A pass starts only if `may_start`, and a fold ends only if `may_end` was high in the cycle
    before. `pass_start`, `fold_start`, `first_fold` and `last_fold` describe the next step. One
    cycle after it, `x` and `addresses` give each row's activation and the place of its weights.
    `x` is zero while there is no step, and `gain` in row 0 for the bias.
    """

    def __init__(self, stage: SweptStage) -> None:
        self.stage = stage
        spec, mapping = stage.spec, stage.mapping
        self._address = index_bits(mapping.folds(spec) * mapping.slots(spec))
        super().__init__(
            {
                "i": In(stream.Signature(beat(spec.x, stage.width))),
                **(replay_ports() if stage.buffer.replays else {}),
                "gain": In(shape(spec.x)),
                **dict.fromkeys(["may_start", "may_end"], In(1)),
                **dict.fromkeys(["step", "fold_end", "first_fold", "last_fold"], Out(1)),
                **dict.fromkeys(["pass_start", "fold_start"], Out(1, init=1)),
                "x": Out(vector(spec.x, mapping.rows)),
                "addresses": Out(data.ArrayLayout(self._address, mapping.rows)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec, mapping, spacing = self.stage.spec, self.stage.mapping, self.stage.fold_spacing
        folds, slots, items = mapping.folds(spec), mapping.slots(spec), self._buffers(m)
        base, wait = Signal(self._address), Signal(index_bits(spacing))
        room = register(m, ~self.fold_end & ~wait.any() & self.may_end, "has_room", reset=True)
        bias = Cat(item.payload.end for item in items).all()
        m.d.comb += [
            self.step.eq(
                Cat(item.valid for item in items).all()
                & (self.may_start | ~self.pass_start)
                & (room | ~bias)
            ),
            self.fold_end.eq(self.step & bias),
            self.first_fold.eq(base == 0),
            self.last_fold.eq(base == (folds - 1) * slots),
        ]
        with m.If(self.step):
            m.d.sync += [self.fold_start.eq(bias), self.pass_start.eq(bias & self.last_fold)]
        with m.If(self.fold_end):
            m.d.sync += [base.eq(Mux(self.last_fold, 0, base + slots)), wait.eq(spacing - 2)]
        with m.Elif(wait.any()):
            m.d.sync += wait.eq(wait - 1)

        step_base = register(m, base, "step_base")
        for row, item in enumerate(items):
            # A row that has run out waits, on a zero, for the others.
            m.d.comb += item.ready.eq(self.step & (bias | ~item.payload.end))
            slot = register(m, Mux(item.payload.end, slots - 1, item.payload.slot), f"slot{row}")
            x = datapath(shape(spec.x), f"step_x{row}")
            constant = Mux(bias, self.gain, 0) if row == 0 else 0
            m.d.sync += x.eq(Mux(self.step, Mux(item.payload.end, constant, item.payload.value), 0))
            m.d.comb += [self.x[row].eq(x), self.addresses[row].eq(step_base + slot)]
        return m

    def _buffers(self, m: Module) -> list[stream.Interface]:
        """Each row's non-zero inputs."""
        rows, values = self.stage.mapping.rows, list(self.i.payload.values)
        buffers = [SparseBuffer(self.stage.buffer) for _ in range(rows)]
        m.d.comb += self.i.ready.eq(Cat(buffer.i.ready for buffer in buffers).all())
        for row, buffer in enumerate(buffers):
            m.submodules[f"buffer{row}"] = buffer
            m.d.comb += [
                buffer.i.valid.eq(moves(self.i)),
                buffer.i.payload.values.eq(Cat(values[row::rows])),
                buffer.i.payload.last.eq(self.i.payload.last),
            ]
        if self.stage.buffer.replays:
            self._order(m, buffers)
        return [buffer.o for buffer in buffers]

    def _order(self, m: Module, buffers: list[SparseBuffer]) -> None:
        """Each buffer takes an order in its own time, and the last to do so takes it from us."""
        taken = Signal(len(buffers))
        having = taken | Cat(moves(buffer.orders) for buffer in buffers)
        m.d.sync += taken.eq(Mux(taken.all(), 0, having))
        m.d.comb += [self.orders.ready.eq(taken.all()), self.stored.eq(buffers[0].stored)]
        for buffer, has in zip(buffers, taken, strict=True):
            m.d.comb += [
                buffer.orders.payload.eq(self.orders.payload),
                buffer.orders.valid.eq(self.orders.valid & ~has),
            ]
