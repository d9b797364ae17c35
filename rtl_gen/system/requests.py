"""The link's requests, read a bit a cycle and carried out in order."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..base import Block, count, datapath, index_bits, register, shape, vector
from ..design import CoreDesign
from ..streams import moves
from .control import BUS
from .framing import STORED
from .protocol import CRC_BYTES, HEADER_BITS, Kind
from .registers import Register
from .replies import REPLY

_HEADER = data.StructLayout(HEADER_BITS)


class Requests(Block):
    """Takes whole frames on `i`, and gives one reply for each on `replies`.

    An input goes to `beats` while the answer to the one before is still being sent. Any other
    request waits until the replies before it have left. A frame of the wrong length is carried
    out with what bits there are, but its reply is not accepted.
    """

    def __init__(self, design: CoreDesign) -> None:
        self.layer = design.layers[0]
        beat = data.StructLayout({"values": vector(self.layer.spec.x, self.layer.width), "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(STORED)),
                "beats": Out(stream.Signature(beat)),
                "number": Out(HEADER_BITS["word"]),
                "bus": Out(BUS),
                "replies": Out(stream.Signature(REPLY)),
                **dict.fromkeys(["ready", "loading"], In(1)),
                "loaded": In(HEADER_BITS["word"]),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec, width, bus, reply = self.layer.spec, self.layer.width, self.bus, self.replies.payload
        header, value = datapath(_HEADER, "header"), datapath(shape(spec.x), "value")
        taken, position = Signal(range(_HEADER.size)), Signal(index_bits(spec.takes + width))
        left = Signal(range(2 * CRC_BYTES))
        wanted, aligning = Signal(), Signal()
        bit, has_bit, within_byte = self._bits(m, wanted, aligning)
        sparse, is_load = header.kind == Kind.PREDICT_SPARSE, header.kind == Kind.LOAD
        in_place = register(m, header.word == self.loaded, "in_place")
        m.d.comb += [
            self.number.eq(header.word),
            bus.write.eq(header.kind != Kind.READ),
            bus.index.eq(Mux(is_load, Register.LOAD_DATA.index, header.argument)),
            bus.data.eq(header.word),
            reply.tag.eq(header.tag),
            reply.top_bit.eq(header.argument),
        ]

        def read_into(target: Value, then: str) -> None:
            m.d.comb += wanted.eq(1)
            with m.If(has_bit):
                m.d.sync += target.eq(Cat(target[1:], bit))
                count(m, taken, taken == len(target) - 1)
                with m.If(taken == len(target) - 1):
                    m.next = then

        with m.FSM():
            with m.State("header"):
                m.d.sync += Cat(reply.has_value, reply.has_outputs, reply.accepted).eq(0)
                m.d.sync += [position.eq(0), left.eq(0)]
                read_into(header.as_value(), "choose")
            with m.State("choose"):
                with m.If(header.kind.matches(Kind.PREDICT, Kind.PREDICT_SPARSE)):
                    m.d.sync += [reply.has_outputs.eq(self.ready), reply.accepted.eq(self.ready)]
                    with m.If(self.ready):
                        m.next = "flag"
                    with m.Else():
                        m.next = "rest"
                with m.Elif(self.replies.ready):
                    m.next = "command"

            with m.State("flag"):
                m.d.comb += wanted.eq(sparse)
                m.d.sync += value.eq(0)
                with m.If(~sparse | has_bit & bit):
                    m.next = "value"
                with m.Elif(has_bit):
                    m.next = "store"
            with m.State("value"):
                read_into(value, "store")
            with m.State("store"):
                lane, final = position[: width.bit_length() - 1], position == spec.takes - 1
                for index, target in enumerate(self.beats.payload.values):
                    with m.If(lane == index):
                        m.d.sync += target.eq(value)
                m.d.sync += [position.eq(position + 1), self.beats.payload.last.eq(final)]
                with m.If(final | lane.all()):
                    m.next = "beat"
                with m.Else():
                    m.next = "flag"
            with m.State("beat"):
                m.d.comb += self.beats.valid.eq(1)
                with m.If(self.beats.ready & self.beats.payload.last):
                    m.next = "rest"
                with m.Elif(self.beats.ready):
                    m.next = "flag"

            with m.State("command"):
                with m.If(header.kind.matches(Kind.READ, Kind.WRITE)):
                    m.d.sync += [reply.accepted.eq(1), reply.has_value.eq(~bus.write)]
                    m.next = "access"
                with m.Elif(is_load & self.loading & in_place & header.argument.any()):
                    m.d.sync += reply.accepted.eq(1)
                    m.next = "word"
                with m.Else():
                    m.next = "rest"
            with m.State("word"):
                read_into(header.word, "access")
            with m.State("access"):
                m.d.comb += bus.valid.eq(1)
                with m.If(bus.done & is_load & (header.argument != 1)):
                    m.d.sync += header.argument.eq(header.argument - 1)
                    m.next = "word"
                with m.Elif(bus.done):
                    m.next = "rest"

            with m.State("rest"):
                m.d.comb += aligning.eq(1)
                with m.If(self.i.valid & self.i.payload.end):
                    m.d.sync += reply.accepted.eq(reply.accepted & (left == CRC_BYTES))
                    m.next = "reply"
                with m.Elif(self.i.valid & ~within_byte & ~left.all()):
                    m.d.sync += left.eq(left + 1)
            with m.State("reply"):
                m.d.comb += self.replies.valid.eq(1)
                with m.If(self.replies.ready):
                    m.next = "header"
        return m

    def _bits(self, m: Module, wanted: Value, aligning: Value) -> tuple[Value, Value, Value]:
        """The next bit, whether it is there, and whether its byte is partly read.

        A frame's end gives bits without limit, and leaves only while `aligning`, which takes a
        whole entry at a time.
        """
        place, entry = Signal(3), self.i.payload
        m.d.comb += self.i.ready.eq(aligning | wanted & place.all() & ~entry.end)
        with m.If(moves(self.i)):
            m.d.sync += place.eq(0)
        with m.Elif(wanted & self.i.valid & ~entry.end):
            m.d.sync += place.eq(place + 1)
        return entry.data.bit_select(place, 1), self.i.valid, place.any()
