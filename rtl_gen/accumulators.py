"""One lane's multiply and accumulate: in LUTs, in a DSP48E1, or two to a DSP48E1."""

from dataclasses import dataclass
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from ..golden import IntFormat
from ..golden.formats import dot_format
from .base import datapath, register, shape
from .multiply import DSP_LATENCY, dsp_multiply, lut_latency, lut_multiply, multiplier_area
from .resources import Resources

_DSP_WIDE_BITS = 25
_DSP_NARROW_BITS = 18
_DSP_SUM_BITS = 48
_LANES_THAT_PAY = 8  # for taking an offset out again


@dataclass(frozen=True)
class Mac:
    """The arithmetic of lanes that sum up to `terms` products of a weight and an activation.

    Each method takes operands, and a `first` that comes `latency` cycles after the first of a
    sum's operands. A cycle later, what it returns holds the sum so far.
    """

    weight: IntFormat
    x: IntFormat
    terms: int

    offsets_luts: ClassVar = False
    """Whether a lane in LUTs makes its weight unsigned, as the low one of a packed pair does."""

    @property
    def operand(self) -> IntFormat:
        """What a lane is given for its weight."""
        return self.weight

    @property
    def fits_dsp(self) -> bool:
        wide, narrow = (fmt.bits + (not fmt.signed) for fmt in (self.weight, self.x))
        return (
            wide <= _DSP_WIDE_BITS and narrow <= _DSP_NARROW_BITS and self.sum.bits <= _DSP_SUM_BITS
        )

    @property
    def sum(self) -> IntFormat:
        return dot_format(self.weight, self.x, self.terms)

    @property
    def low_bits(self) -> int:
        """The low field of a packed sum: all that the upper weight leaves of the wide operand."""
        return _DSP_WIDE_BITS - self.weight.bits

    @property
    def packs(self) -> bool:
        """A product must be small beside the low field, so that each wrap of it can be seen."""
        fits = self.low_bits + self.sum.bits <= _DSP_SUM_BITS
        return fits and self.weight.bits + self.x.bits < self.low_bits

    @property
    def wraps(self) -> IntFormat | None:
        """Holds how often the low field has wrapped, up less down. None if it never can."""
        if not self.fits_dsp:
            return None
        reach = self.terms * ((1 << self.weight.bits) - 1)
        low, high = reach * self.x.min >> self.low_bits, reach * self.x.max >> self.low_bits
        if self.x.signed:
            return IntFormat.holding(low, high)
        return IntFormat(high.bit_length()) if high else None

    @property
    def latency(self) -> int:
        return max(DSP_LATENCY, lut_latency(self.x.bits))

    def _accumulate(self, m: Module, product: Value, first: Value, bits: int, name: str) -> Signal:
        total = datapath(signed(bits), name)
        m.d.sync += total.eq(product + Mux(first, 0, total))
        return total

    def dsp_product(self, m: Module, wide: Value, x: Value, name: str) -> Value:
        wait = self.latency - DSP_LATENCY
        wide = register(m, wide, f"{name}_wide", cycles=wait)
        return dsp_multiply(m, wide, register(m, x, f"{name}_narrow", cycles=wait), name)

    def lut_product(self, m: Module, weight: Value, x: Value, name: str) -> Value:
        product = lut_multiply(m, weight, x, f"{name}_product")
        return register(m, product, f"{name}_late", cycles=self.latency - lut_latency(len(x)))

    @property
    def lut_product_area(self) -> Resources:
        return multiplier_area(self.weight.bits, self.x.bits)

    @property
    def lut_lane_area(self) -> Resources:
        adder = self.weight.bits + self.x.bits if self.offsets_luts else self.sum.bits
        return self.lut_product_area + Resources(adder, self.sum.bits)

    def decode(self, operand: Value) -> Value:
        """An `operand` as its weight."""
        return operand

    def in_luts(self, m: Module, weight: Value, x: Value, first: Value, name: str) -> Value:
        product = self.lut_product(m, weight, x, name)
        if product.shape().signed or len(product) >= self.sum.bits:
            return self._accumulate(m, product, first, self.sum.bits, name)
        # A first product leaves the upper bits zero, which a flip-flop's reset does with no LUT.
        low = datapath(len(product), f"{name}_low")
        upper = datapath(self.sum.bits - len(low), f"{name}_high")
        total = Cat(Mux(first, 0, low), upper) + product
        m.d.sync += [low.eq(total), upper.eq(Mux(first, 0, total[len(low) :]))]
        return Cat(low, upper)

    def in_dsp(self, m: Module, weight: Value, x: Value, first: Value, name: str) -> Value:
        product = self.dsp_product(m, self.decode(weight), x, name)
        return self._accumulate(m, product, first, self.sum.bits, name)

    def pair_in_dsp(
        self, m: Module, low: Value, high: Value, x: Value, first: Value, name: str
    ) -> tuple[Value, Value, Value]:
        """Two sums in one accumulator, as `(low, high, wraps)`.

        The low weight is made unsigned by adding half its range, so packing is only wiring. The
        caller takes that offset times the sum of x from `low`, and `wraps` from `high`.
        """
        low, high = self.decode(low), self.decode(high)
        gap = Const(0, self.low_bits - len(low))
        packed = Cat(low[:-1], ~low[-1], gap, high).as_signed()
        product = self.dsp_product(m, packed, x, name)
        total = self._accumulate(m, product, first, self.low_bits + self.sum.bits, name)
        field, upper = total[: self.low_bits], total[self.low_bits :]
        if self.wraps is None:
            return field, upper, Const(0)
        top = field[-2:] if self.x.signed else field[-1:]
        before, wraps = (
            datapath(len(top), f"{name}_top"),
            datapath(shape(self.wraps), f"{name}_wraps"),
        )
        counted = Signal.like(wraps, name=f"{name}_counted")
        change = before.all() & ~top.any()
        if self.x.signed:
            down = ~before.any() & top.all()
            change = Cat(change | down, down).as_signed()
        m.d.comb += counted.eq(wraps + change)
        m.d.sync += [before.eq(Mux(first, 0, top)), wraps.eq(Mux(first, 0, counted))]
        return (
            Cat(field, counted).as_signed() if self.x.signed else Cat(field, counted),
            upper,
            counted,
        )


@dataclass(frozen=True)
class OffsetMac(Mac):
    """For an unsigned x. No product in LUTs is negative, so a sum's upper bits only count."""

    offsets_luts: ClassVar = True

    def lut_product(self, m: Module, weight: Value, x: Value, name: str) -> Value:
        raised = Cat(weight[:-1], ~weight[-1], 0).as_signed()
        return super().lut_product(m, raised, x, name)[: len(weight) + len(x)]


def mac_for(weight: IntFormat, x: IntFormat, terms: int, lanes: int) -> Mac:
    """The smaller for a row of `lanes`."""
    return (Mac if x.signed or lanes < _LANES_THAT_PAY else OffsetMac)(weight, x, terms)
