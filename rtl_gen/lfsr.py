"""The leap-forward LFSR."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Mux
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, Lfsr
from .base import Block, copy, datapath, vector

_WORDS_A_COPY = 24


class LeapLfsr(Block):
    """`golden.Lfsr` in hardware: a whole step in one cycle, at one LUT for each bit of state.

    With `step` high the register leaps forward or, if `load` is high too, takes `state`, which
    is read one cycle after `load`. `words` shows the result `latency` cycles after `step`.
    """

    latency = 2

    def __init__(self, lfsr: Lfsr) -> None:
        self.lfsr = lfsr
        word = IntFormat(lfsr.bits)
        super().__init__(
            {
                "step": In(1),
                "load": In(1),
                "state": In(vector(word, lfsr.degree)),
                "words": Out(vector(word, lfsr.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, lanes = self.lfsr.bits, self.lfsr.lanes
        current = datapath(self.lfsr.degree * bits, "current")
        fresh = reduce(xor, (current[tap * bits : (tap + lanes) * bits] for tap in self.lfsr.taps))
        leapt = Cat(current[lanes * bits :], fresh)
        # Ones in the oldest word keep the state from ever being zero.
        loaded = self.state.as_value() | (1 << bits) - 1
        for start in range(0, len(current), _WORDS_A_COPY * bits):
            part = slice(start, start + _WORDS_A_COPY * bits)
            step, load = copy(m, Cat(self.step, self.load), f"control{start}")
            with m.If(step):
                m.d.sync += current[part].eq(Mux(load, loaded[part], leapt[part]))
        m.d.comb += self.words.eq(current[-lanes * bits :])
        return m
