"""The core's output: the last layer's vectors to AXI4-Stream frames."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .base import Block
from .design import CoreDesign
from .scheduler import TICKET, VERDICT
from .streams import Skid, beat, moves
from .summary.totals import WORD
from .summary.unit import SummaryUnit, scale_ports


class Egress(Block):
    """Sends the live outputs of each pass as they are, or through the summary unit.

    A frame of raw samples ends with its last, and waits for the summaries before it.
    """

    def __init__(self, design: CoreDesign) -> None:
        self.fmt = design.summary
        super().__init__(
            {
                "i": In(stream.Signature(beat(design.layers[-1].spec.y, 1))),
                "tickets": In(stream.Signature(TICKET)),
                "verdict": Out(VERDICT),
                "live": In(range(self.fmt.outputs + 1)),
                **scale_ports(self.fmt),
                "o": Out(stream.Signature(WORD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.skid = skid = Skid(WORD)
        m.submodules.summary = unit = SummaryUnit(self.fmt)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        position, spare = Signal.like(self.live, name="position", init=1), Signal()
        ticket, value, last_live = self.tickets.payload, self.i.payload.values[0], Signal()
        with m.If(moves(self.i) & self.i.payload.last):
            m.d.sync += [position.eq(1), spare.eq(0)]
        with m.Elif(moves(self.i)):
            m.d.sync += [position.eq(position + 1), spare.eq(spare | last_live)]

        offered, raw = self.i.valid & self.tickets.valid & ~spare, unit.idle & ~ticket.summary
        word, wanted = Signal(WORD), raw & skid.i.ready | ticket.summary & unit.i.ready
        for name in "live", *scale_ports(self.fmt):
            m.d.comb += getattr(unit, name).eq(getattr(self, name))
        m.d.comb += [
            last_live.eq(position == self.live),
            self.i.ready.eq(self.tickets.valid & wanted),
            self.tickets.ready.eq(moves(self.i) & self.i.payload.last),
            unit.i.valid.eq(offered & ticket.summary),
            unit.i.payload.value.eq(value),
            unit.i.payload.last.eq(last_live),
            unit.ticket.eq(ticket),
            unit.o.ready.eq(skid.i.ready),
            word.data.eq(value),
            word.last.eq(ticket.last & last_live),
            word.error.eq(ticket.error),
            skid.i.valid.eq(offered & raw | unit.o.valid),
            skid.i.payload.eq(Mux(unit.idle, word, unit.o.payload)),
        ]
        passed = Signal()
        m.d.sync += [
            passed.eq(moves(self.tickets) & ~ticket.summary),
            unit.skip.eq(moves(self.tickets) & ~ticket.summary & ticket.last),
        ]
        m.d.comb += [
            self.verdict.eq(unit.verdict),
            self.verdict.seen.eq(unit.verdict.seen | passed),
        ]
        return m
