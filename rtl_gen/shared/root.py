"""The square root that turns a variance into a standard deviation."""

from amaranth import Cat, Const, Module, Value, signed
from amaranth.lib.wiring import In, Out

from ...golden.moments import STD_FRACTION_BITS, MomentFormat
from ..base import Block, datapath, register
from ..resources import Resources


def _digits(moments: MomentFormat) -> int:
    """Of the root before it is rounded."""
    return -(-moments.variance.bits // 2) + STD_FRACTION_BITS + 1


def root_latency(moments: MomentFormat) -> int:
    return _digits(moments) + 1


def root_area(moments: MomentFormat) -> Resources:
    digits = _digits(moments)
    return Resources(digits * (digits + 13) / 2, digits * (digits + 6))


class Root(Block):
    """`golden.moments.root`, one a cycle, `latency` cycles later.

    It is non-restoring: each stage adds or subtracts by the last digit, at one LUT a bit.
    """

    def __init__(self, moments: MomentFormat) -> None:
        self.digits, self.latency = _digits(moments), root_latency(moments)
        super().__init__({"variance": In(moments.variance.bits), "std": Out(moments.std.bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fraction = 2 * (STD_FRACTION_BITS + 1)
        radicand = Cat(Const(0, fraction), self.variance, 0)
        rest: Value = Const(0, signed(1))
        root, subtract = Cat(), Const(1)
        for stage in range(self.digits):
            low = 2 * (self.digits - 1 - stage)
            pair = register(m, radicand[low : low + 2], f"pair{stage}", cycles=stage)
            # -(4 root + 1) is 4 ~root + 3.
            term = Cat(1, 1, Cat(root, 0) ^ subtract.replicate(stage + 1)).as_signed()
            following = datapath(signed(stage + 3), f"rest{stage}")
            m.d.sync += following.eq(Cat(pair, rest).as_signed() + term)
            rest, subtract = following, ~following[-1]
            root = Cat(subtract, register(m, root, f"root{stage}")) if stage else subtract
        m.d.comb += self.std.eq(register(m, root[1:] + root[0], "rounded"))
        return m
