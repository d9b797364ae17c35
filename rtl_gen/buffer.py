"""Zero-skipping for one row: a vector is stored without its zeros, and replayed."""

from dataclasses import dataclass
from typing import ClassVar

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring

from .base import count, datapath, index_bits, register, shape, vector
from .ring import Ring, RingShape
from .streams import Skid, moves


@dataclass(frozen=True)
class BufferShape(RingShape):
    stores_end: ClassVar = False

    @property
    def entry(self) -> data.StructLayout:
        return data.StructLayout(
            {"values": vector(self.fmt, self.width), "beat": index_bits(self.beats)}
        )

    @property
    def entries(self) -> int:
        return self.beats

    @property
    def slack(self) -> int:
        return 4  # `ready` is registered and writing takes a cycle


class SparseBuffer(Ring):
    """Gives a vector's non-zero values in order, one a cycle, and then an item that is its end.

    Beats that are all zero take no room, so sparse vectors queue many deep.
    """

    def __init__(self, buffer: BufferShape) -> None:
        slot = index_bits(buffer.beats) + (buffer.width - 1).bit_length()
        self._item = data.StructLayout({"value": shape(buffer.fmt), "slot": slot, "end": 1})
        super().__init__(buffer, self._item)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index, values = Signal(index_bits(self.buffer.beats)), self.i.payload.values.as_value()
        with m.If(moves(self.i)):
            count(m, index, self.i.payload.last)
        write = register(m, moves(self.i) & values.any(), "write", reset=True)
        close = register(m, moves(self.i) & self.i.payload.last, "close", reset=True)
        advance = Signal()
        has_room, *read = self._store(m, Cat(values, index), write, close, advance)
        m.d.sync += self.i.ready.eq(has_room)
        m.d.comb += advance.eq(self._unpack(m, *read))
        return m

    def _unpack(self, m: Module, entry: data.View, is_entry: Value, is_end: Value) -> Value:
        """Send each non-zero value of `entry` to `o`. Returns when the next entry is taken."""
        width = self.buffer.width
        m.submodules.skid = skid = Skid(self._item)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        held, waiting, end = datapath(self.buffer.entry, "held"), Signal(width), Signal()
        position = Signal(range(width))
        later = Cat(waiting[i] & waiting[:i].any() for i in range(width))
        for i in reversed(range(width)):
            with m.If(waiting[i]):
                m.d.comb += position.eq(i)
        m.d.comb += [
            skid.i.valid.eq(waiting.any() | end),
            skid.i.payload.value.eq(held.values[position]),
            skid.i.payload.slot.eq(Cat(position, held.beat)),
            skid.i.payload.end.eq(end),
        ]
        take = skid.i.ready & ~later.any()
        with m.If(take):
            m.d.sync += [waiting.eq(0), end.eq(is_end)]
            with m.If(is_entry):
                m.d.sync += [held.eq(entry), waiting.eq(Cat(v.any() for v in entry.values))]
        with m.Elif(skid.i.ready):
            m.d.sync += waiting.eq(later)
        return take
