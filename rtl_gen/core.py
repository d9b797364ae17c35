"""The core: layers in a chain, between two AXI4-Stream ports."""

from collections.abc import Callable, Iterable

from amaranth import Cat, ClockDomain, Const, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..golden.contents import live_layout
from ..golden.summary_formats import ClassFormat
from .base import Block
from .design import CoreDesign
from .egress import Egress
from .ingress import SETTINGS, Ingress
from .kinds import block_of
from .memory import LOAD, Contents, gather, load_ports
from .scheduler import Scheduler
from .stage import Stage
from .system.protocol import OUTPUT_BITS

_SLAVE_INPUTS = ("tdata", "tkeep", "tuser", "tlast", "tvalid")


def own_domain(m: Module, clock: Value, reset: Value) -> None:
    """Run `m` from two of its ports, so that they can have any names."""
    m.domains.sync = sync = ClockDomain(local=True)
    m.d.comb += [sync.clk.eq(clock), sync.rst.eq(reset)]


class _Chain(Block):
    def __init__(
        self,
        design: CoreDesign,
        layer: Callable[[Stage], Block],
        ports: dict[str, wiring.Member],
    ) -> None:
        self.design = design
        self._ingress, self._egress = Ingress(design), Egress(design)
        self._layers = [layer(each) for each in design.layers]
        inner = self._ingress.signature.members
        self.streams = {
            **{f"s_axis_{name}": inner[name] for name in (*_SLAVE_INPUTS, "tready")},
            "m_axis_tdata": Out(OUTPUT_BITS),
            "m_axis_tuser": Out(1),
            "m_axis_tlast": Out(1),
            "m_axis_tvalid": Out(1),
            "m_axis_tready": In(1),
        }
        replaying = design.layers[design.layers[0].front]
        eager = replaying.eager and not replaying.mapping.shared  # which queues its own orders
        self._scheduler = Scheduler(window=design.window, tickets=design.tickets, eager=eager)
        super().__init__({**ports, **{name: inner[name] for name in SETTINGS}, **self.streams})

    def _join(self, m: Module, load: data.View, *, loadable: bool) -> Iterable[Value]:
        """Returns what each part reads back."""
        m.submodules.ingress = ingress = self._ingress
        m.submodules.egress = egress = self._egress
        m.submodules.scheduler = scheduler = self._scheduler
        contents = Contents(m, self.design.memories, load, loadable)
        m.d.comb += [getattr(ingress, n).eq(getattr(self, f"s_axis_{n}")) for n in _SLAVE_INPUTS]
        m.d.comb += [getattr(ingress, name).eq(getattr(self, name)) for name in SETTINGS]
        if isinstance(egress.fmt, ClassFormat):
            m.d.comb += Cat(egress.gain, egress.step).eq(contents.read(egress.fmt.layout))
        m.d.comb += [
            self.s_axis_tready.eq(ingress.tready),
            egress.live.eq(contents.read(live_layout(egress.fmt.outputs))),
            self.m_axis_tdata.eq(egress.o.payload.data),
            self.m_axis_tuser.eq(egress.o.payload.error),
            self.m_axis_tlast.eq(egress.o.payload.last),
            self.m_axis_tvalid.eq(egress.o.valid),
            egress.o.ready.eq(self.m_axis_tready),
        ]
        vectors, keys = ingress.o, scheduler.keys
        for stage, layer in zip(self.design.layers, self._layers, strict=True):
            m.submodules[f"layer{stage.index}"] = layer
            wiring.connect(m, vectors, layer.i)
            m.d.comb += layer.load.eq(load)
            vectors = layer.o
            if stage.replays:
                wiring.connect(m, scheduler.orders, layer.orders)
                m.d.comb += scheduler.stored.eq(layer.stored)
            if stage.spec.weight.bayesian:
                wiring.connect(m, keys, layer.key_i)
                keys = layer.key_o
        wiring.connect(m, ingress.frames, scheduler.frames)
        wiring.connect(m, vectors, egress.i)
        wiring.connect(m, scheduler.tickets, egress.tickets)
        m.d.comb += [keys.ready.eq(1), scheduler.verdict.eq(egress.verdict)]
        return [*contents.read_backs, *(layer.read_back for layer in self._layers)]


class Core(_Chain):
    """`golden.Network.run` and `summarize` in hardware, with a clock and a reset of its own.

    A frame on `s_axis` is one quantized input. A frame on `m_axis` is all its samples' outputs,
    one 32-bit word each, or their summary. docs/hardware.md has the whole contract.
    """

    def __init__(self, design: CoreDesign, *, layer: Callable[[Stage], Block] = block_of) -> None:
        super().__init__(design, layer, {"aclk": In(1), "aresetn": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        own_domain(m, self.aclk, ~self.aresetn)
        self._join(m, LOAD(Const(0, LOAD.size)), loadable=False)
        return m


class LoadableCore(_Chain):
    """The core with every memory of trained values on the load bus, which it must be idle for.

    Discarded passes may still run after the last answer. `busy` is high until they have ended.
    """

    def __init__(self, design: CoreDesign, *, layer: Callable[[Stage], Block]) -> None:
        super().__init__(design, layer, load_ports() | {"busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.read_back.eq(gather(m, self._join(m, self.load, loadable=True)))
        m.d.sync += self.busy.eq(self._scheduler.busy)
        return m
