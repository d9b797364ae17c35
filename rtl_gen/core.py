"""The core: layers in a chain, between two AXI4-Stream ports."""

from collections.abc import Callable

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .base import Block
from .design import OUTPUT_BITS, CoreDesign, LayerDesign
from .egress import Egress
from .ingress import Ingress
from .layer import DenseLayer

_SLAVE_INPUTS = ("tdata", "tkeep", "tuser", "tlast", "tvalid")


class Core(Block):
    """`golden.Network.run` in hardware, with a clock and a reset of its own.

    A frame on `s_axis` is one quantized input. A frame on `m_axis` is all its samples' outputs,
    one 32-bit word each. docs/hardware.md has the whole contract.
    """

    def __init__(
        self, design: CoreDesign, *, layer: Callable[[LayerDesign], Block] = DenseLayer
    ) -> None:
        self._ingress, self._egress = Ingress(design), Egress(design.layers[-1].spec)
        self._layers = [layer(each) for each in design.layers]
        inner = self._ingress.signature.members
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "seed": inner["seed"],
                "samples": inner["samples"],
                **{f"s_axis_{name}": inner[name] for name in (*_SLAVE_INPUTS, "tready")},
                "m_axis_tdata": Out(OUTPUT_BITS),
                "m_axis_tuser": Out(1),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.ingress = ingress = self._ingress
        m.submodules.egress = egress = self._egress
        m.d.comb += [getattr(ingress, n).eq(getattr(self, f"s_axis_{n}")) for n in _SLAVE_INPUTS]
        m.d.comb += [
            self.s_axis_tready.eq(ingress.tready),
            ingress.seed.eq(self.seed),
            ingress.samples.eq(self.samples),
            self._layers[0].replays.eq(ingress.replays),
            self.m_axis_tdata.eq(egress.o.payload.data),
            self.m_axis_tuser.eq(egress.o.payload.error),
            self.m_axis_tlast.eq(egress.o.payload.last),
            self.m_axis_tvalid.eq(egress.o.valid),
            egress.o.ready.eq(self.m_axis_tready),
        ]
        vectors, keys = ingress.o, ingress.keys
        for index, layer in enumerate(self._layers):
            m.submodules[f"layer{index}"] = layer
            wiring.connect(m, vectors, layer.i)
            wiring.connect(m, keys, layer.key_i)
            vectors, keys = layer.o, layer.key_o
        wiring.connect(m, vectors, egress.i)
        wiring.connect(m, keys, egress.keys)
        return m
