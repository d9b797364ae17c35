"""The core's input: AXI4-Stream frames to vectors, and to what the scheduler needs of them."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..golden.mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS
from ..golden.rule import RULE_BITS
from .base import Block, count, datapath, index_bits
from .design import CoreDesign
from .requantizer import saturate
from .scheduler import FRAME
from .streams import beat

SETTINGS = {"seed": SEED_BITS, "samples": SAMPLE_BITS, "summary": 1, **RULE_BITS}
"""The widths of the ports that say what to do with an input."""


class Ingress(Block):
    """Gives exactly one whole vector on `o`, and then one item on `frames`, for every frame.

    A short frame is filled with zeros and a long one is cut. Either has `error` set.
    The `SETTINGS` and `tuser`, the input's number, are read with a frame's first beat.
    """

    def __init__(self, design: CoreDesign) -> None:
        self.layer, self.value_bytes = design.layers[0], design.value_bytes
        self.regression = design.regression
        lanes = self.layer.width * self.value_bytes
        super().__init__(
            {
                "tdata": In(8 * lanes),
                "tkeep": In(lanes),
                "tuser": In(NUMBER_BITS),
                "tlast": In(1),
                "tvalid": In(1),
                "tready": Out(1),
                **{name: In(bits) for name, bits in SETTINGS.items()},
                "o": Out(stream.Signature(beat(self.layer.spec.x, self.layer.width))),
                "frames": Out(stream.Signature(FRAME)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, size = self.layer, self.value_bytes
        tail = (layer.spec.takes - 1) % layer.width + 1
        position = Signal(index_bits(layer.input_beats))
        final, free = position == layer.input_beats - 1, ~self.o.valid | self.o.ready
        expected_keep = Mux(final, (1 << tail * size) - 1, (1 << len(self.tkeep)) - 1)
        frame = datapath(FRAME, "frame")
        m.d.comb += self.frames.payload.eq(frame)

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.FSM():
            with m.State("receive"):
                m.d.comb += self.tready.eq(free)
                with m.If(self.tvalid & free):
                    count(m, position, final)
                    wrong = (self.tkeep != expected_keep) | (self.tlast != final)
                    m.d.sync += [
                        self.o.valid.eq(1),
                        self.o.payload.last.eq(final),
                        frame.error.eq(wrong | frame.error & position.any()),
                    ]
                    for lane, target in enumerate(self.o.payload.values):
                        raw = self.tdata.word_select(lane, 8 * size)
                        value = saturate(
                            raw.as_signed() if layer.spec.x.signed else raw, layer.spec.x
                        )
                        present = (self.tkeep & expected_keep).word_select(lane, size).all()
                        m.d.sync += target.eq(Mux(present, value, 0))
                    with m.If(position == 0):
                        self._read_settings(m, frame)
                    with m.If(final & self.tlast):
                        m.next = "hand_over"
                    with m.Elif(final):
                        m.next = "cut"
                    with m.Elif(self.tlast):
                        m.next = "fill"
            with m.State("fill"):
                with m.If(free):
                    count(m, position, final)
                    m.d.sync += [
                        self.o.valid.eq(1),
                        self.o.payload.values.eq(0),
                        self.o.payload.last.eq(final),
                    ]
                    with m.If(final):
                        m.next = "hand_over"
            with m.State("cut"):
                m.d.comb += self.tready.eq(1)
                with m.If(self.tvalid & self.tlast):
                    m.next = "hand_over"
            with m.State("hand_over"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready):
                    m.next = "receive"
        return m

    def _read_settings(self, m: Module, frame: data.View) -> None:
        m.d.sync += [frame[name].eq(getattr(self, name)) for name in SETTINGS]
        m.d.sync += [frame.number.eq(self.tuser), frame.summary.eq(0), frame.least.eq(0)]
        m.d.sync += frame.samples[0].eq(self.samples[0] | (self.samples == 0))
        # The gate turns an unconnected port's Z into an X, which takes no branch.
        with m.If(self.tvalid & self.summary):
            m.d.sync += frame.summary.eq(1)
            if not self.regression:
                m.d.sync += frame.least.eq(self.least)
