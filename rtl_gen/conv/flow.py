"""Streams of a map's values: padding them, and changing the number in a beat.

A map's size is fixed, so these streams carry no `last`.
"""

from math import gcd
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...golden import IntFormat
from ...golden.geometry import Pair
from ..base import Block, datapath, index_bits, vector
from ..streams import Skid, moves


def value_ports(fmt: IntFormat, taken: int, given: int) -> dict[str, Any]:
    return {
        "i": In(stream.Signature(vector(fmt, taken))),
        "o": Out(stream.Signature(vector(fmt, given))),
    }


def join(m: Module, source: stream.Interface, sink: stream.Interface) -> None:
    """Connect two streams whose payloads agree in their low bits."""
    m.d.comb += [
        Value.cast(sink.payload).eq(source.payload),
        sink.valid.eq(source.valid),
        source.ready.eq(sink.ready),
    ]


class Counter:
    """Counts the cycles with `step`, modulo `size`. Its flags come straight from registers."""

    def __init__(self, m: Module, size: int, step: Value, name: str) -> None:
        self._m, self._size, self._step, self._name = m, size, step, name
        self.value = Const(0) if size == 1 else Signal(index_bits(size), name=name)
        self.last = self.within(size - 1, size, "last")
        self.wraps = step & self.last
        if size > 1:
            with m.If(step):
                m.d.sync += self.value.eq(Mux(self.last, 0, self.value + 1))

    def within(self, start: int, stop: int, name: str) -> Value:
        """Whether the count is in `range(start, stop)`."""
        if stop - start == self._size:
            return Const(1)
        flag = Signal(init=start == 0, name=f"{self._name}_{name}")
        enters = self.value == (start - 1) % self._size
        stays = flag & (self.value != stop - 1) if stop - start > 1 else 0
        with self._m.If(self._step):
            self._m.d.sync += flag.eq(enters | stays)
        return flag


class Padder(Block):
    """Surrounds each map of `size` with `fill`. Columns count beats of `width` values."""

    def __init__(self, fmt: IntFormat, *, width: int, size: Pair, padding: Pair, fill: int) -> None:
        self.size, self.padding, self.fill = size, padding, fill
        super().__init__(value_ports(fmt, width, width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if not any(self.padding):
            join(m, self.i, self.o)
            return m
        (rows, columns), (above, left) = self.size, self.padding
        column = Counter(m, columns + 2 * left, moves(self.o), "column")
        row = Counter(m, rows + 2 * above, column.wraps, "row")
        real = row.within(above, above + rows, "real")
        real &= column.within(left, left + columns, "real")
        m.d.comb += [self.o.valid.eq(self.i.valid | ~real), self.i.ready.eq(self.o.ready & real)]
        for given, taken in zip(self.o.payload, self.i.payload, strict=True):
            m.d.comb += given.eq(Mux(real, taken, self.fill))
        return m


class Gearbox(Block):
    """Vectors of `size` values, from beats of `taken` to beats of `given`.

    `last` marks the last beat on `o`, which ends in zeros if the vector does not fill it. It
    moves the greatest common divisor of its widths in a cycle.
    """

    latency = 2

    def __init__(self, fmt: IntFormat, *, taken: int, given: int, size: int) -> None:
        self.fmt, self.taken, self.given, self.size = fmt, taken, given, size
        super().__init__({**value_ports(fmt, taken, given), "last": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        part = gcd(self.taken, self.given)
        bits = part * self.fmt.bits
        m.submodules.skid = skid = Skid(bits + 1)
        place = Counter(m, -(-self.size // part), moves(skid.i), "place")
        index, ends = self._index(m, self.taken // part, moves(skid.i), place.last, "taken")
        m.d.comb += [
            skid.i.payload.eq(Cat(self.i.payload.as_value().word_select(index, bits), place.last)),
            skid.i.valid.eq(self.i.valid),
            self.i.ready.eq(skid.i.ready & ends),
        ]
        last, parts = skid.o.payload[-1], self.given // part
        if parts == 1:
            join(m, skid.o, self.o)
            m.d.comb += self.last.eq(last)
            return m
        index, ends = self._index(m, parts, moves(skid.o), last, "given")
        held = [datapath(bits, f"part{k}") for k in range(parts)]
        m.d.comb += [skid.o.ready.eq(~self.o.valid | self.o.ready), self.o.payload.eq(Cat(held))]
        with m.If(skid.o.ready):
            m.d.sync += [self.o.valid.eq(skid.o.valid & ends), self.last.eq(last)]
            for k, each in enumerate(held):
                with m.If(index == k):
                    m.d.sync += each.eq(skid.o.payload)
                with m.Elif(index == 0):
                    m.d.sync += each.eq(0)
        return m

    @staticmethod
    def _index(m: Module, parts: int, step: Value, last: Value, name: str) -> tuple[Value, Value]:
        """A part's place in its beat, and whether it ends the beat."""
        if parts == 1:
            return Const(0), Const(1)
        index = Signal(index_bits(parts), name=name)
        ends = last | (index == parts - 1)
        with m.If(step):
            m.d.sync += index.eq(Mux(ends, 0, index + 1))
        return index, ends
