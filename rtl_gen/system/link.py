"""The core at the far end of a serial port."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..base import Block
from ..core import own_domain
from ..design import CoreDesign
from .control import Control
from .framing import Deframer, Framer
from .protocol import buffer_bytes
from .replies import Replier
from .requests import Requests
from .uart import BitTimer, Receiver, Transmitter


class UartSystem(Block):
    """The core behind a UART, for `bayesrtl predict --backend board` and `bayesrtl board load`.

    clk, rst  Everything runs on the rising edge. Reset is synchronous and active high.
    rx, tx    Eight data bits, no parity, one stop bit. rx may come straight from a pin.
    ready     The memories hold the model that the host named, so inputs are answered.
    busy      An input, a load or a check is under way.
    fault     High for a cycle when a damaged frame is dropped.
    """

    def __init__(self, design: CoreDesign, *, clock_hz: float, baud: int) -> None:
        self.design, self._timer = design, BitTimer(clock_hz, baud)
        status = dict.fromkeys(["ready", "busy", "fault"], Out(1))
        super().__init__(
            {"clk": In(1), "rst": In(1), "rx": In(1, init=1), "tx": Out(1, init=1), **status}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = buffer_bytes(self.design.layers[0].spec)
        m.submodules.receiver = receiver = Receiver(self._timer)
        m.submodules.transmitter = transmitter = Transmitter(self._timer)
        m.submodules.deframer = deframer = Deframer(size)
        m.submodules.requests = requests = Requests(self.design)
        m.submodules.control = control = Control(self.design, buffer=size)
        m.submodules.replier = replier = Replier()
        m.submodules.framer = framer = Framer()
        resetting = Signal(init=1, reset_less=True)
        m.d.sync += resetting.eq(self.rst | deframer.restart)
        own_domain(m, self.clk, resetting)
        for source, sink in (
            (deframer.o, requests.i),
            (requests.bus, control.bus),
            (requests.replies, replier.i),
            (replier.o, framer.i),
            (framer.o, transmitter.i),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            deframer.data.eq(receiver.data),
            deframer.valid.eq(receiver.valid),
            requests.ready.eq(control.ready),
            requests.loading.eq(control.loading),
            requests.loaded.eq(control.loaded),
            replier.value.eq(control.bus.value),
            control.fault.eq(deframer.fault),
            self.tx.eq(transmitter.tx),
            self.ready.eq(control.ready),
            self.fault.eq(deframer.fault),
        ]
        m.d.sync += self.busy.eq(control.busy | control.loading | control.checking)
        self._streams(m, requests, control, replier)
        return m

    def _streams(self, m: Module, requests: Requests, control: Control, replier: Replier) -> None:
        first, size, beats = self.design.layers[0], self.design.value_bytes, requests.beats
        tail = (first.spec.takes - 1) % first.width + 1
        for lane, value in enumerate(beats.payload.values):
            m.d.comb += control.s_axis_tdata.word_select(lane, 8 * size).eq(value)
        m.d.comb += [
            control.s_axis_tkeep.eq(Mux(beats.payload.last, (1 << tail * size) - 1, -1)),
            control.s_axis_tuser.eq(requests.number),
            control.s_axis_tlast.eq(beats.payload.last),
            control.s_axis_tvalid.eq(beats.valid),
            beats.ready.eq(control.s_axis_tready),
            replier.outputs.payload.eq(Cat(control.m_axis_tdata, control.m_axis_tlast)),
            replier.outputs.valid.eq(control.m_axis_tvalid),
            control.m_axis_tready.eq(replier.outputs.ready),
        ]
