"""Multiplying in LUTs, two bits of the activation at a time."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Value

from ...golden import IntFormat
from ..accumulators import Mac
from ..base import register
from ..multiply import DSP_LATENCY, chain_add
from ..resources import Resources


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
        triple = (weight + weight.shift_left(1))[: self.weight.bits + 2]
        return register(m, Cat(weight, triple), name)

    def decode(self, operand: Value) -> Value:
        return operand[: self.weight.bits].as_signed()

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
        once, thrice = self.decode(operand), operand[self.weight.bits :].as_signed()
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
            upper = total[: self.weight.bits + bits].as_signed()
        wait = 1 + self.latency - self._stages
        return register(m, Cat(done, upper).as_signed(), f"{name}_product", cycles=wait)

    @property
    def lut_product_area(self) -> Resources:
        wide, stages = self.weight.bits, self.latency
        return Resources(sum(wide + bits for bits in self._digits), stages * (wide + self.x.bits))
