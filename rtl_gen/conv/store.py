"""Whole input maps, kept for all their passes."""

from amaranth import Module, Signal
from amaranth.lib import wiring

from ...golden import IntFormat
from ..base import Block, register
from ..memory import READ_LATENCY, ram
from ..replay import Slots, replay_ports
from ..streams import moves
from .flow import Counter, value_ports


class MapStore(Block):
    """Holds `slots` maps of `beats` beats, and gives one on `o` for each order that plays it."""

    latency = 6

    def __init__(self, fmt: IntFormat, *, width: int, beats: int, slots: int) -> None:
        self.beats, self.slots = beats, slots
        super().__init__({**value_ports(fmt, width, width), **replay_ports()})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.slots = slots = Slots(beats=self.beats, slots=self.slots)
        wiring.connect(m, wiring.flipped(self.orders), slots.orders)
        place, advance = Counter(m, self.beats, moves(self.i), "place"), Signal()
        with m.If(slots.claim):
            m.d.sync += self.i.ready.eq(1)
        with m.Elif(place.wraps):
            m.d.sync += self.i.ready.eq(0)
        word = ram(
            m,
            Slots.depth_for(self.beats, self.slots),
            write=slots.write,
            write_address=slots.write_address,
            write_data=register(m, self.i.payload.as_value(), "written"),
            read=advance,
            read_address=slots.o.payload.address,
        )
        valid = Signal(READ_LATENCY)
        with m.If(advance):
            m.d.sync += valid.eq(valid << 1 | slots.o.valid)
        m.d.comb += [
            slots.claim.eq(slots.free & ~self.i.ready),
            slots.write.eq(register(m, moves(self.i), "write", reset=True)),
            self.stored.eq(slots.stored),
            advance.eq(~self.o.valid | self.o.ready),
            slots.o.ready.eq(advance),
            self.o.payload.eq(word),
            self.o.valid.eq(valid[-1]),
        ]
        return m
