"""The sampling paper's baseline generator."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..golden import CentralLimit, IntFormat
from ..golden.central_limit import DEGREE, TAPS
from .base import Block, vector

COUNT = IntFormat(DEGREE.bit_length())


class CentralLimitCounter(Block):
    """VIBNN's central-limit generator, as a baseline. Do not use it for a neuron's weights.

    Each lane has a 255-bit LFSR and keeps the count of its ones, by adding the bit that enters
    and subtracting the one that leaves. `counts` has mean 127.5 and standard deviation 7.98,
    and moves one cycle after `step`, by one at the most. The LFSR lives in shift-register LUTs,
    so its state is set at power-up and `rst` does nothing.
    """

    latency = 1

    def __init__(self, generator: CentralLimit) -> None:
        self.generator = generator
        super().__init__({"step": In(1), "counts": Out(vector(COUNT, generator.lanes))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for lane, state in enumerate(self.generator.state.tolist()):
            start = sum(bit << i for i, bit in enumerate(state))
            bits = Signal(DEGREE, name=f"bits{lane}", init=start, reset_less=True)
            ones = Signal(COUNT.bits, name=f"ones{lane}", init=sum(state), reset_less=True)
            entering, leaving = reduce(xor, (bits[tap] for tap in TAPS)), bits[0]
            with m.If(self.step):
                m.d.sync += bits.eq(Cat(bits[1:], entering))
                with m.If(entering != leaving):
                    m.d.sync += ones.eq(ones + Mux(leaving, -1, 1))
            m.d.comb += self.counts[lane].eq(ones)
        return m
