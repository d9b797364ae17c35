"""Multiplying in LUTs, two bits of the activation at a time."""

from dataclasses import dataclass
from typing import ClassVar

from amaranth import Cat, Module, Mux, Value

from ...golden import IntFormat
from ..accumulators import Mac
from ..base import register
from ..multiply import DSP_LATENCY, chain_add
from ..resources import Resources

_LANES_THAT_PAY = 4  # for taking an offset out again


@dataclass(frozen=True)
class TripleMac(Mac):
    """A weight comes with three times itself, which is made once for all the rows.

    Two bits of x then choose among 0 to 3 times the weight, inside the adder's one LUT a bit.
    """

    @property
    def operand(self) -> IntFormat:
        return IntFormat(2 * self.weight.bits + 2)

    def encode(self, m: Module, weight: Value, name: str) -> Value:
        """`weight` as an `operand`, a cycle later."""
        once = self._multiplicand(Cat(weight[:-1], weight[-1] ^ self.offsets_luts))
        triple = (once + once.shift_left(1))[: len(weight) + 2]
        return register(m, Cat(once[: len(weight)], triple), name)

    def _multiplicand(self, bits: Value) -> Value:
        return (Cat(bits, 0) if self.offsets_luts else bits).as_signed()

    def decode(self, operand: Value) -> Value:
        top = self.weight.bits - 1
        return Cat(operand[:top], operand[top] ^ self.offsets_luts).as_signed()

    @property
    def _digits(self) -> list[int]:
        """The bits in each digit of x, lowest first. A sign bit is one by itself."""
        pairs, odd = divmod(self.x.bits - self.x.signed, 2)
        return [2] * pairs + [1] * (odd + self.x.signed)

    @property
    def _stages(self) -> int:
        return max(len(self._digits) - 1, 1)

    @property
    def latency(self) -> int:
        return max(DSP_LATENCY, self._stages)

    def _multiple(self, operand: Value, digit: Value) -> Value:
        bits = self.weight.bits
        once, thrice = map(self._multiplicand, (operand[:bits], operand[bits:]))
        low = Mux(digit[0], once, 0)
        if len(digit) == 1:
            return low
        return Mux(digit[1], Mux(digit[0], thrice, once.shift_left(1)), low)

    def lut_product(self, m: Module, weight: Value, x: Value, name: str) -> Value:
        last, *digits = self._digits
        upper, done, rest = self._multiple(weight, x[:last]), Cat(), x[last:]
        for k, bits in enumerate(digits):
            if k:
                upper = register(m, upper, f"{name}_upper{k}")
                done = register(m, done, f"{name}_done{k}")
                weight = register(m, weight, f"{name}_weight{k}")
                rest = register(m, rest, f"{name}_rest{k}")
            done, upper = Cat(done, upper[:last]), upper.shift_right(last)
            term, rest, last = self._multiple(weight, rest[:bits]), rest[bits:], bits
            total = upper - term if self.x.signed and not len(rest) else chain_add(upper, term)
            upper = self._multiplicand(total[: self.weight.bits + bits])
        wait = 1 + self.latency - self._stages
        product = Cat(done, upper)[:-1] if self.offsets_luts else Cat(done, upper).as_signed()
        return register(m, product, f"{name}_product", cycles=wait)

    @property
    def lut_product_area(self) -> Resources:
        wide, stages = self.weight.bits, self.latency
        luts = sum(wide + bits + 1 for bits in self._digits) - 1  # with each adder's carry out
        return Resources(luts, stages * (wide + self.x.bits))


@dataclass(frozen=True)
class OffsetTripleMac(TripleMac):
    """For an unsigned x, as `OffsetMac`: the operand holds the weight made unsigned."""

    offsets_luts: ClassVar = True


def triple_mac_for(weight: IntFormat, x: IntFormat, terms: int, lanes: int) -> TripleMac:
    """The smaller for a row of `lanes`."""
    return (TripleMac if x.signed or lanes < _LANES_THAT_PAY else OffsetTripleMac)(weight, x, terms)
