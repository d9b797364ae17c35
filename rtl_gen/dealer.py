"""Zero-skipping for all rows at once: a vector's non-zero values are dealt to them in turn."""

from dataclasses import dataclass
from functools import cache
from math import comb
from typing import ClassVar

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In

from ..golden.aliases import Floats, Ints
from .base import count, datapath, hold, index_bits, register, shape
from .probit import look_up
from .ring import Ring, RingShape
from .stage import POWERS

_GROUP = 4  # values whose places one level of LUTs can list
_DENSITIES = 256


@dataclass(frozen=True)
class DealerShape(RingShape):
    inputs: int
    rows: int

    stores_end: ClassVar = True

    @property
    def operands(self) -> data.ArrayLayout:
        """Of one step. The slot is the input's number, and the bias's follows the last."""
        operand = {"value": shape(self.fmt), "slot": index_bits(self.inputs + 1)}
        return data.ArrayLayout(data.StructLayout(operand), self.rows)

    @property
    def entry(self) -> data.StructLayout:
        return data.StructLayout({"operands": self.operands})

    @property
    def entries(self) -> int:
        return self.inputs // self.rows + 1

    @property
    def slack(self) -> int:
        return 8 + -(-self.width // self.rows)  # the pipeline, and the beat that is being dealt

    @property
    def merges(self) -> int:
        """Cycles that it takes to join the groups' lists into a beat's."""
        return (max(self.width // _GROUP, 1) - 1).bit_length()


@cache
def _beat_cycles(rows: int) -> Floats:
    """The mean for a beat whose zeros lie at random: `[width in POWERS, density]`."""
    density, cycles = np.linspace(0, 1, _DENSITIES + 1)[:, None], []
    for width in POWERS:
        counts = np.arange(width + 1)
        chances = [comb(width, k) for k in counts] * density**counts * (1 - density) ** counts[::-1]
        cycles.append(chances @ np.maximum(-(-counts // rows), 1))
    return np.array(cycles)


def dealing(inputs: int, rows: int, activity: Ints) -> Ints:
    """The cycles that a dealer takes to be filled: `[width in POWERS, vector]`."""
    each = _beat_cycles(rows).take(activity.sum(axis=1) * _DENSITIES // inputs, 1, mode="clip")
    return np.asarray(np.rint(-(-inputs // np.array(POWERS))[:, None] * each).astype(np.int64) + 1)


def _listed(values: list[Value]) -> list[Value]:
    """The places of the non-zero `values`, each over a bit that is set, and then zeros."""
    size, bits = len(values), (len(values) - 1).bit_length() + 1
    table = np.zeros((1 << size, size), np.int64)
    for mask, row in enumerate(table):
        places = [2 * place + 1 for place in range(size) if mask >> place & 1]
        row[: len(places)] = places
    present = Cat(value.any() for value in values)
    return [look_up(column, present, bits) for column in table.T]


def _length(listed: list[Value]) -> Value:
    length: Value = Const(0)
    for count_, item in enumerate(listed, 1):
        length = Mux(item[0], count_, length)
    return length


def _joined(low: list[Value], high: list[Value]) -> list[Value]:
    """The list of two halves, from the list of each."""
    size, taken = len(low), _length(low)
    nothing = [Const(0, len(low[0]) + 1)] * size
    later = [*nothing, *(Cat(item, item[0]) for item in high), *nothing]
    return [
        own | Array(later[size + place - k] for k in range(size + 1))[taken]
        for place, own in enumerate([*low, *nothing])
    ]


class Dealer(Ring):
    """Gives a vector as steps, each with an operand for every row.

    The operands are its non-zero values in order, then `gain` for the bias, and then zeros to
    fill the step that ends it. A beat takes a cycle to enter for each `rows` of its non-zero
    values, and the bias one more.
    """

    buffer: DealerShape

    def __init__(self, buffer: DealerShape) -> None:
        item = data.StructLayout({"operands": buffer.operands, "end": 1})
        super().__init__(buffer, item, gain=In(shape(buffer.fmt)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        has_room, advance = Signal(), ~self.o.valid | self.o.ready
        step, write, close = self._deal(m, *self._hands(m, has_room, *self._places(m)))
        room, entry, is_entry, is_end = self._store(m, step, write, close, advance)
        m.d.sync += has_room.eq(room)
        m.d.comb += [self.o.valid.eq(is_entry | is_end), self.o.payload.eq(Cat(entry, is_end))]
        return m

    def _places(self, m: Module) -> tuple[list[Value], Value, Value, Value]:
        """A beat's list of places, its values, whether there is one, and whether it is last."""
        values, valid, last = self.i.payload.values, self.i.valid, self.i.payload.last
        groups = range(0, len(values), _GROUP)
        lists = [_listed(list(values)[start : start + _GROUP]) for start in groups]
        for level in range(self.buffer.merges):
            there = Signal(name=f"valid{level}")
            with m.If(self.i.ready):
                m.d.sync += there.eq(valid)
            valid, last = there, hold(m, self.i.ready, last, 1, f"last{level}")
            values = hold(m, self.i.ready, Cat(values), len(Cat(values)), f"values{level}")
            lists = [
                [
                    hold(m, self.i.ready, item, len(item), f"list{level}_{part}_{place}")
                    for place, item in enumerate(listed)
                ]
                for part, listed in enumerate(lists)
            ]
            lists = [_joined(*lists[k : k + 2]) for k in range(0, len(lists), 2)]
        return lists[0], Cat(values), valid, last

    def _hands(
        self,
        m: Module,
        has_room: Value,
        listed: list[Value],
        values: Value,
        valid: Value,
        last: Value,
    ) -> tuple[list[Value], Value, Value, Value]:
        """Up to `rows` places a cycle, with their beat's values and number, or else the bias."""
        rows, take = self.buffer.rows, self.i.ready
        left = [Signal(len(item), name=f"left{place}") for place, item in enumerate(listed)]
        after = [*left[rows:], *[Const(0)] * rows]
        following = [
            Mux(take, Mux(valid, new, 0), old) for new, old in zip(listed, after, strict=False)
        ]
        more = following[rows][0] if rows < len(left) else Const(0)
        owes_bias, bias = Signal(), Signal()
        still_owes = Mux(take, valid & last, owes_bias & after[0][0])
        m.d.sync += [
            *(item.eq(new) for item, new in zip(left, following, strict=True)),
            owes_bias.eq(still_owes),
            bias.eq(owes_bias & ~after[0][0]),
            take.eq(has_room & ~more & ~still_owes),
        ]
        index = Signal(index_bits(self.buffer.beats))
        with m.If(take & valid):
            count(m, index, last)
        held = hold(m, take, Cat(values, index), len(values) + len(index), "held")
        return [left[0] | bias, *left[1:rows]], held[: len(values)], held[len(values) :], bias

    def _deal(
        self, m: Module, hand: list[Value], values: Value, beat: Value, bias: Value
    ) -> tuple[Value, Value, Value]:
        """The step that is being filled; and a cycle later, whether it was whole, and the end."""
        buffer, rows, bits = self.buffer, self.buffer.rows, self.buffer.fmt.bits
        turn, dealt = Signal(range(rows)), _length(hand)
        turns = np.add.outer(np.arange(1 << len(dealt)), np.arange(1 << len(turn))).ravel() % rows
        m.d.sync += turn.eq(Mux(bias, 0, look_up(turns, Cat(turn, dealt), len(turn))))

        values = register(
            m, Cat(Mux(bias, self.gain, values[:bits])[:bits], values[bits:]), "dealt"
        )
        choices = Array(values[start : start + bits] for start in range(0, len(values), bits))
        beat, closing = register(m, beat, "dealt_beat"), register(m, bias, "closing", reset=True)
        filled = register(m, turn, "filled_rows")
        hand, operands = [*hand, *[Const(0)] * (rows - len(hand))], []
        for row in range(rows):
            card = Signal(len(hand[0]), name=f"card{row}")
            m.d.sync += card.eq(Array(hand[(row - k) % rows] for k in range(rows))[turn])
            takes, place = card[0], card[1:]
            new = datapath(buffer.operands.elem_shape.size, f"new{row}")
            slot = Mux(closing, buffer.inputs, Cat(place, beat))
            m.d.sync += new.eq(Cat(Mux(takes, choices[place], 0), slot))
            if row < rows - 1:
                # A row before the turn has its operand already, and a new one is the next step's.
                kept = hold(m, register(m, takes, f"took{row}"), new, len(new), f"kept{row}")
                new = Mux(register(m, row < filled, f"has{row}"), kept, new)
            operands.append(new)
        write = register(m, takes | closing, "write", cycles=2, reset=True)
        return Cat(operands), write, register(m, closing, "close", cycles=2, reset=True)
