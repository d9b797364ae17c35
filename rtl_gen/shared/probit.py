"""The fine probit."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...golden import IntFormat
from ...golden.fine_probit import CELL_BITS, OCTAVE_BITS, UNIFORM_BITS, magnitudes
from ..base import Block, datapath, register, shape
from ..probit import look_up
from ..resources import Resources

PROBIT_AREA = Resources(luts=48, flip_flops=28)


class FineProbit(Block):
    """`golden.fine_probit.draws`: a Gaussian draw with tails, `latency` cycles after `uniform`."""

    latency = 3

    def __init__(self, eps: IntFormat) -> None:
        super().__init__({"uniform": In(UNIFORM_BITS), "eps": Out(shape(eps))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        octave = Signal(range(OCTAVE_BITS + 1), init=OCTAVE_BITS)
        for zeros in reversed(range(OCTAVE_BITS)):
            with m.If(self.uniform[CELL_BITS + zeros]):
                m.d.comb += octave.eq(zeros)
        address = register(m, Cat(self.uniform[:CELL_BITS], octave), "address")
        magnitude = register(m, look_up(magnitudes(), address, len(self.eps) - 1), "magnitude")
        eps = datapath(self.eps.shape(), "draw")
        minus = register(m, self.uniform[-1], "minus", cycles=2)
        m.d.sync += eps.eq(Mux(minus, -magnitude, magnitude))
        m.d.comb += self.eps.eq(eps)
        return m
