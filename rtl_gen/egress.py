"""The core's output: the last layer's vectors to AXI4-Stream frames."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import LayerSpec
from .base import Block, count, index_bits
from .design import OUTPUT_BITS
from .scheduler import TICKET, VERDICT
from .streams import Skid, beat, moves

WORD = data.StructLayout({"data": OUTPUT_BITS, "last": 1, "error": 1})


class Egress(Block):
    """One word for each live output of each pass. A frame ends with its last sample."""

    def __init__(self, spec: LayerSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "i": In(stream.Signature(beat(spec.y, 1))),
                "tickets": In(stream.Signature(TICKET)),
                "verdict": Out(VERDICT),
                "live": In(range(spec.outputs + 1)),
                "o": Out(stream.Signature(WORD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.skid = skid = Skid(WORD)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        position, ticket = Signal(index_bits(self.spec.outputs)), self.tickets.payload
        with m.If(moves(self.i)):
            count(m, position, self.i.payload.last)
        m.d.comb += [
            self.i.ready.eq(self.tickets.valid & skid.i.ready),
            self.tickets.ready.eq(moves(self.i) & self.i.payload.last),
            skid.i.valid.eq(self.i.valid & self.tickets.valid & (position < self.live)),
            skid.i.payload.data.eq(self.i.payload.values[0]),
            skid.i.payload.last.eq(ticket.last & (position + 1 == self.live)),
            skid.i.payload.error.eq(ticket.error),
        ]
        m.d.sync += self.verdict.seen.eq(moves(self.tickets))
        return m
