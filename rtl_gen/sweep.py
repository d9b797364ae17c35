"""A dense layer's steps: each non-zero input in turn, for one fold after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import LayerSpec
from ..golden.aliases import Floats, Ints
from ..golden.lfsr import MAX_LANES
from ..golden.mapping import MAX_ROWS
from .base import Block, datapath, index_bits, register, shape, vector
from .buffer import BufferShape, SparseBuffer
from .costs import buffer_area, dealer_area
from .dealer import Dealer, DealerShape, dealing
from .pe_array import fold_may_end
from .replay import replay_ports
from .resources import Resources
from .ring import Ring, ring_ram
from .stage import POWERS, Stage, least_sizes
from .streams import beat, moves

FETCH_LATENCY = 4
"""From issuing a step to having its weight words."""

_BUFFER_LATENCY = 9  # from a vector's last beat to its first step
_DEALER_LATENCY = 11  # the same, with no merge
_MOST_DEALT_FOLDS = 4  # with more, fewer rows would do, and so fewer copies of the weights
_NO_GAIN = 1.01

_NextStep = tuple[Value, Value, list[tuple[Value, Value]]]
"""Whether there is one, whether it ends a fold, and each row's activation and slot."""


def array_sizes(spec: LayerSpec, multiple: int) -> Iterator[tuple[int, int]]:
    """Each count of lanes, a `multiple`, that has none to spare for its folds, with any rows."""
    for beats in least_sizes(-(-spec.outputs // multiple), MAX_LANES):
        for rows in POWERS:
            if rows * beats * multiple <= MAX_LANES and rows < 2 * spec.inputs:
                yield beats * multiple, rows


@dataclass(frozen=True)
class SweptStage(Stage):
    """A layer whose multipliers a `Sweep` feeds."""

    @property
    def least_width(self) -> int:
        return self.mapping.stride

    @cached_property
    def buffer(self) -> BufferShape | DealerShape:
        """Of each row, or of them all if they are dealt."""
        spec, mapping = self.spec, self.mapping
        replays, width = self.replays and not mapping.shared, self.width // mapping.stride
        sizes = spec.x, width, self.input_beats, mapping.folds(spec), replays
        if mapping.dealt:
            return DealerShape(*sizes, spec.inputs, mapping.rows)
        return BufferShape(*sizes)

    @property
    def fold_spacing(self) -> int:
        """The fewest cycles between the ends of two folds."""
        return max(self.mapping.lanes // self.mapping.array.drain, 2)

    @property
    def sweep_area(self) -> Resources:
        if isinstance(self.buffer, DealerShape):
            return dealer_area(self.buffer)
        return buffer_area(self.buffer) * self.mapping.rows

    @property
    def sweep_rams(self) -> list[tuple[int, int]]:
        return [ring_ram(self.buffer)] * self.mapping.stride

    def variants(self, activity: Ints, multipliers: int) -> Iterator[Self]:
        """From one row come ever more dealt ones, each at the width that keeps them fed."""
        yield self
        if self.mapping.rows > 1 or self.mapping.folds(self.spec) > _MOST_DEALT_FOLDS:
            return
        best, folds = self.cycles(activity).mean(), self.mapping.folds(self.spec)
        for rows in range(2, min(MAX_ROWS, multipliers // self.mapping.lanes) + 1):
            mapping = replace(self.mapping, rows=rows, dealt=True)
            steps = np.maximum(mapping.steps(activity), self.fold_spacing)
            entering = dealing(self.spec.inputs, rows, activity)
            cycles = np.maximum(folds * steps, entering).mean(axis=1)
            narrowest = np.argmax(cycles <= _NO_GAIN * cycles[-1])
            if _NO_GAIN * cycles[narrowest] < best:
                best = cycles[narrowest]
                yield replace(self, mapping=mapping, width=POWERS[narrowest])
            if steps.max() == self.fold_spacing:
                return

    def pace(self, activity: Ints, samples: int) -> Floats:
        return np.maximum(super().pace(activity, samples), self._entering(activity) / samples)

    def _entering(self, activity: Ints) -> Ints | int:
        """The cycles that a dealer takes for each vector. Other buffers keep up with any input."""
        if not self.mapping.dealt:
            return 0
        by_width = dealing(self.spec.inputs, self.mapping.rows, activity)
        return np.asarray(by_width[POWERS.index(self.width)])

    def cycles(self, activity: Ints) -> Ints:
        steps = self.mapping.steps(activity)
        sweeping = self.mapping.folds(self.spec) * np.maximum(steps, self.fold_spacing)
        entering = 0 if self.replays and not self.once else self._entering(activity)
        return np.asarray(np.maximum(sweeping, entering))

    def latency(self, activity: Ints) -> float:
        steps, folds = self.mapping.steps(activity), self.mapping.folds(self.spec)
        sweeping = steps + (folds - 1) * np.maximum(steps, self.fold_spacing)
        buffer = self.buffer
        entering = _BUFFER_LATENCY
        if isinstance(buffer, DealerShape):
            entering = _DEALER_LATENCY + buffer.merges
        return entering + float(sweeping.mean()) + self.drain_latency + self.fold_spacing


class Sweep(Block):
    """Issues a `step` a cycle: a non-zero input for each row. A fold's last has the bias.

    A pass starts only if `may_start`, and a fold ends only if `may_end` was high in the cycle
    before. `pass_start`, `fold_start`, `first_fold` and `last_fold` describe the next step. One
    cycle after it, `x` and `addresses` give each row's activation and the place of its weights.
    `x` is zero while there is no step, and `gain` for the bias.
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
        folds, slots, buffer = mapping.folds(spec), mapping.slots(spec), self.stage.buffer
        valid, bias, operands = (
            self._dealt(m, buffer) if isinstance(buffer, DealerShape) else self._rows(m, buffer)
        )
        base, room = Signal(self._address), fold_may_end(m, self.fold_end, self.may_end, spacing)
        m.d.comb += [
            self.step.eq(valid & (self.may_start | ~self.pass_start) & (room | ~bias)),
            self.fold_end.eq(self.step & bias),
            self.first_fold.eq(base == 0),
            self.last_fold.eq(base == (folds - 1) * slots),
        ]
        with m.If(self.step):
            m.d.sync += [self.fold_start.eq(bias), self.pass_start.eq(bias & self.last_fold)]
        with m.If(self.fold_end):
            m.d.sync += base.eq(Mux(self.last_fold, 0, base + slots))

        step_base = register(m, base, "step_base")
        for row, (value, slot) in enumerate(operands):
            x = datapath(shape(spec.x), f"step_x{row}")
            m.d.sync += x.eq(Mux(self.step, value, 0))
            address = step_base + register(m, slot, f"slot{row}")
            m.d.comb += [self.x[row].eq(x), self.addresses[row].eq(address)]
        return m

    def _dealt(self, m: Module, buffer: DealerShape) -> _NextStep:
        m.submodules.dealer = dealer = Dealer(buffer)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        m.d.comb += [dealer.gain.eq(self.gain), dealer.o.ready.eq(self.step)]
        if buffer.replays:
            self._order(m, [dealer])
        step = dealer.o.payload
        return dealer.o.valid, step.end, [(k.value, k.slot) for k in step.operands]

    def _rows(self, m: Module, each: BufferShape) -> _NextStep:
        """From a buffer for each row."""
        mapping, values = self.stage.mapping, list(self.i.payload.values)
        buffers = [SparseBuffer(each) for _ in range(mapping.rows)]
        bias, operands = Cat(buffer.o.payload.end for buffer in buffers).all(), []
        m.d.comb += self.i.ready.eq(Cat(buffer.i.ready for buffer in buffers).all())
        for row, buffer in enumerate(buffers):
            m.submodules[f"buffer{row}"] = buffer
            item = buffer.o.payload
            m.d.comb += [
                buffer.i.valid.eq(moves(self.i)),
                buffer.i.payload.values.eq(Cat(values[row :: mapping.rows])),
                buffer.i.payload.last.eq(self.i.payload.last),
                # A row that has run out waits, on a zero, for the others.
                buffer.o.ready.eq(self.step & (bias | ~item.end)),
            ]
            constant = Mux(bias, self.gain, 0) if row == 0 else 0
            slot = Mux(item.end, mapping.slots(self.stage.spec) - 1, item.slot)
            operands.append((Mux(item.end, constant, item.value), slot))
        if each.replays:
            self._order(m, buffers)
        return Cat(buffer.o.valid for buffer in buffers).all(), bias, operands

    def _order(self, m: Module, buffers: Sequence[Ring]) -> None:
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
