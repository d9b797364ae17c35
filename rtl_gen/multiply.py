"""Multiplication in a DSP, or in LUTs and spelled out so that no tool spends a DSP on it."""

from amaranth import Cat, Module, Mux, Value

from .base import datapath, register
from .resources import Resources

DSP_LATENCY = 2
"""The operand and product registers, before the accumulator."""

_ADDS_A_CYCLE = 2


def chain_add(plain: Value, gated: Value, carry: Value | int = 0) -> Value:
    """`plain + gated + carry`, signed, at one LUT a bit with `gated`'s logic inside it.

    The carry chain needs one operand as it is. Of a sum, Yosys may pick the gated one, at a LUT
    more for each bit; of a difference it picks the first.
    """
    low = Value.cast(carry)
    return (Cat(low, plain).as_signed() - Cat(~low, ~gated).as_signed()).shift_right(1)


def dsp_multiply(m: Module, wide: Value, narrow: Value, name: str) -> Value:
    """The product `DSP_LATENCY` cycles later, through the registers that a DSP48E1 has."""
    a, b = datapath(wide.shape(), f"{name}_a"), datapath(narrow.shape(), f"{name}_b")
    product = datapath((a * b).shape(), f"{name}_m")
    product.attrs["use_dsp"] = "yes"  # Vivado would build a narrow multiplier from LUTs
    m.d.sync += [a.eq(wide), b.eq(narrow), product.eq(a * b)]
    return product


def lut_latency(narrow_bits: int) -> int:
    return max(-(-(narrow_bits - 1) // _ADDS_A_CYCLE), 1)


def lut_multiply(m: Module, wide: Value, narrow: Value, name: str) -> Value:
    """Signed `wide` times `narrow`, `lut_latency(len(narrow))` cycles later.

    Each bit of `narrow` adds `wide` or not, which is one LUT a bit on a carry chain.
    """
    bits, negative_top = len(narrow), narrow.shape().signed
    upper, done, rest = Mux(narrow[0], wide, 0), Cat(), narrow[1:]
    for bit in range(1, bits):
        if bit > 1 and (bit - 1) % _ADDS_A_CYCLE == 0:
            upper = register(m, upper, f"{name}_upper{bit}")
            done = register(m, done, f"{name}_done{bit}")
            wide = register(m, wide, f"{name}_wide{bit}")
            rest = register(m, rest, f"{name}_rest{bit}")
        done, upper = Cat(done, upper[0]), upper.shift_right(1)
        term, rest = Mux(rest[0], wide, 0), rest[1:]
        upper = upper - term if negative_top and bit == bits - 1 else chain_add(upper, term)
    return register(m, Cat(done, upper).as_signed(), name)


def multiplier_area(wide: int, narrow: int) -> Resources:
    """Of `lut_multiply`, for operands of these widths."""
    stages = lut_latency(narrow)
    return Resources(wide * narrow + narrow / 3, (2 * stages - 1) * wide + stages * narrow * 0.8)
