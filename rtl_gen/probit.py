"""The probit as look-up tables."""

from amaranth import Cat, Const, Module, Value, signed
from amaranth.lib.wiring import In, Out

from ..golden import Probit
from ..golden.aliases import Ints
from .base import Block


def look_up(table: Ints, address: Value, bits: int) -> Value:
    """`table[address]`, written as one truth table a bit, which is what a LUT is."""
    entries = table.ravel().tolist()
    truths = (
        sum((entry >> bit & 1) << i for i, entry in enumerate(entries)) for bit in range(bits)
    )
    return Cat(Const(truth, len(entries)).bit_select(address, 1) for truth in truths)


class ProbitTable(Block):
    """`eps = probit.table[uniform]`, with no clock."""

    latency = 0

    def __init__(self, probit: Probit) -> None:
        self.probit = probit
        super().__init__({"uniform": In(probit.in_bits), "eps": Out(signed(probit.out_bits))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.eps.eq(look_up(self.probit.table, self.uniform, self.probit.out_bits))
        return m
