"""The link's replies, packed a bit a cycle. The UART takes ten times as long over each."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..base import Block, datapath, index_bits
from .framing import SENT
from .protocol import HEADER_BITS, OUTPUT_BITS, Verdict

REPLY = data.StructLayout(
    {
        "tag": HEADER_BITS["tag"],
        "top_bit": index_bits(OUTPUT_BITS),
        "has_value": 1,
        "has_outputs": 1,
        "accepted": 1,
    }
)
"""A reply that is owed. It carries a register's value, or the core's next answer, or neither."""


class Replier(Block):
    """Sends each reply on `i` as its tag, its data and its verdict. `i.ready` says it is idle."""

    def __init__(self) -> None:
        word = data.StructLayout({"data": OUTPUT_BITS, "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(REPLY)),
                "value": In(OUTPUT_BITS),
                "outputs": In(stream.Signature(word)),
                "o": Out(stream.Signature(SENT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reply, word = datapath(REPLY, "reply"), datapath(OUTPUT_BITS, "word")
        place, filled = Signal(index_bits(OUTPUT_BITS)), Signal(3)
        last, narrow, sending = Signal(), Signal(), Signal()
        byte, free = self.o.payload.data, ~self.o.valid

        def send(bit: object) -> None:
            m.d.sync += [byte.eq(Cat(byte[1:], bit)), Cat(filled, self.o.valid).eq(filled + 1)]

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [reply.eq(self.i.payload), narrow.eq(0), place.eq(0)]
                with m.If(self.i.valid):
                    m.next = "tag"
            with m.State("tag"), m.If(free):
                send(reply.tag[0])
                m.d.sync += [reply.tag.eq(reply.tag[1:]), place.eq(place + 1)]
                m.d.sync += self.o.payload.last.eq(0)
                with m.If(place == len(reply.tag) - 1):
                    with m.If(reply.has_value | reply.has_outputs):
                        m.next = "fetch"
                    with m.Else():
                        m.next = "fill"
            with m.State("fetch"):
                m.d.comb += self.outputs.ready.eq(reply.has_outputs)
                m.d.sync += [
                    word.eq(Mux(reply.has_value, self.value, self.outputs.payload.data)),
                    last.eq(reply.has_value | self.outputs.payload.last),
                    place.eq(0),
                    sending.eq(1),
                ]
                with m.If(reply.has_value | self.outputs.valid):
                    m.next = "word"
            with m.State("word"), m.If(free | ~sending):
                m.d.sync += [word.eq(word[1:]), place.eq(place + 1)]
                with m.If(sending):
                    send(word[0])
                    m.d.sync += sending.eq(reply.has_value | (place != reply.top_bit))
                with m.Elif(word[0] != byte[-1]):  # what is left out must only repeat the sign
                    m.d.sync += narrow.eq(1)
                with m.If(place.all() & last):
                    m.next = "fill"
                with m.Elif(place.all()):
                    m.next = "fetch"
            with m.State("fill"), m.If(free):
                with m.If(filled.any()):
                    send(0)
                with m.Else():
                    verdict = Mux(reply.accepted, Verdict.ACCEPTED, 0)
                    m.d.sync += [
                        byte.eq(verdict | Mux(narrow, Verdict.TOO_NARROW, 0)),
                        self.o.payload.last.eq(1),
                        self.o.valid.eq(1),
                    ]
                    m.next = "idle"
        return m
