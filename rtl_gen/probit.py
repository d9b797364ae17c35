"""The probit as look-up tables."""

from amaranth import Cat, Const, Instance, Module, Signal, Value, signed
from amaranth.lib.wiring import In, Out

from ..golden import Probit
from ..golden.aliases import Ints
from .base import TOP, Block

_SHARED_INPUTS = 5  # of the two tables in a LUT6_2


def _truth_tables(table: Ints, bits: int) -> list[Const]:
    entries = table.ravel().tolist()
    return [
        Const(sum((entry >> bit & 1) << i for i, entry in enumerate(entries)), len(entries))
        for bit in range(bits)
    ]


def look_up(table: Ints, address: Value, bits: int) -> Value:
    """`table[address]`, written as one truth table a bit, which is what a LUT is."""
    return Cat(truth.bit_select(address, 1) for truth in _truth_tables(table, bits))


class ProbitTable(Block):
    """A standard Gaussian draw from a uniform word, by one table and with no clock.

    `eps` is signed, in units of 2**-fraction_bits. The table is symmetric and its variance is
    matched to 1. `uniform` must be fresh bits for every draw: an LFSR that shifts by one bit
    triples the variance of a sum of draws. With `xc7`, a table of up to five inputs makes two
    output bits in each LUT6_2.
    """

    latency = 0

    def __init__(self, probit: Probit, *, xc7: bool = False) -> None:
        self.probit, self.xc7 = probit, xc7
        super().__init__({"uniform": In(probit.in_bits), "eps": Out(signed(probit.out_bits))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        probit = self.probit
        if not self.xc7 or probit.in_bits > _SHARED_INPUTS:
            m.d.comb += self.eps.eq(look_up(probit.table, self.uniform, probit.out_bits))
            return m
        truths = _truth_tables(probit.table, probit.out_bits + probit.out_bits % 2)
        address, eps = Signal(_SHARED_INPUTS), Signal(len(truths))
        m.d.comb += [address.eq(self.uniform), self.eps.eq(eps)]
        for bit in range(0, len(truths), 2):
            m.submodules[f"bits{bit}"] = Instance(
                f"{TOP}_lut5x2",
                p_LOW=truths[bit],
                p_HIGH=truths[bit + 1],
                i_address=address,
                o_bits=eps[bit : bit + 2],
            )
        return m
