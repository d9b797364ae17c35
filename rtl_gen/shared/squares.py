"""Lanes that sum sigma**2 * x**2."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Value

from ...golden import IntFormat
from ...golden.moments import MomentFormat
from ..accumulators import Mac
from ..base import register
from ..multiply import DSP_LATENCY
from ..resources import Resources


@dataclass(frozen=True)
class ShiftMac(Mac):
    """Its operand is a code c that stands for the weight 4**c, so a product is only a shift."""

    codes: int = 0

    @property
    def operand(self) -> IntFormat:
        return IntFormat((self.codes - 1).bit_length())

    @property
    def sum(self) -> IntFormat:
        return IntFormat.holding(0, 4 ** (self.codes - 1) * self.x.max * self.terms)

    @property
    def latency(self) -> int:
        return DSP_LATENCY

    @property
    def lut_lane_area(self) -> Resources:
        bits = self.x.bits + 2 * (self.codes - 1)
        return Resources(bits * (1 + -(-self.codes // 4)), bits + self.operand.bits + self.sum.bits)

    def decode(self, operand: Value) -> Value:
        return Cat(Cat(operand == code, 0) for code in range(self.codes)).as_signed()

    def lut_product(self, m: Module, weight: Value, x: Value, name: str) -> Value:
        product = register(m, x, f"{name}_square")
        for place, bit in enumerate(register(m, weight, f"{name}_code")):
            product = Mux(bit, Cat(Const(0, 2 << place), product), product)
        return register(m, product, f"{name}_product")


def variance_mac(moments: MomentFormat, terms: int) -> Mac:
    weight = IntFormat.holding(0, int(moments.squares.max()))
    square = IntFormat(moments.most_x_square.bit_length())
    if moments.spec.weight.coding == "pow2":
        return ShiftMac(weight, square, terms, len(moments.squares))
    return Mac(weight, square, terms)
