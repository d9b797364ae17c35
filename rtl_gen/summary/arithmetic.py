"""The functions of `golden.logarithms`, a wide product and a serial division."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from ...golden.logarithms import FINE_BITS, LOG_BITS, POWER, POWER_BITS, SLOPE_BITS, Curve
from ..base import datapath, hold, register
from ..multiply import DSP_LATENCY, chain_add, dsp_multiply
from ..probit import look_up

CURVE_LATENCY = 2
POWER_LATENCY = CURVE_LATENCY + 1
NORMALIZE_LATENCY = 2

DSP_BITS = 24  # a DSP48E1's wide operand, without its sign


def curve(m: Module, shape: Curve, x: Value, name: str, enable: Value | int = 1) -> Value:
    """`shape.table[x]`, `CURVE_LATENCY` cycles later, if `enable` is high in the last of them."""
    steps = abs(shape.fine)
    coarse = look_up(shape.coarse, x[FINE_BITS:], int(shape.coarse.max()).bit_length())
    fine = look_up(steps, Cat(x[:FINE_BITS], x[-SLOPE_BITS:]), int(steps.max()).bit_length())
    coarse, fine = register(m, coarse, f"{name}_coarse"), register(m, fine, f"{name}_fine")
    total = coarse - fine if shape.fine.min() < 0 else coarse + fine
    return hold(m, enable, total[shape.guard :], int(shape.table.max()).bit_length(), name)


def power(m: Module, exponent: Value, far: Value, bits: int, name: str) -> Value:
    """`golden.logarithms.power`, or 0 if `far`, `POWER_LATENCY` cycles later."""
    whole, used = exponent[LOG_BITS:], bits.bit_length()
    gone = register(m, far | whole[used:].any(), f"{name}_gone", cycles=CURVE_LATENCY)
    whole = register(m, whole[:used], f"{name}_whole", cycles=CURVE_LATENCY)
    mantissa = curve(m, POWER, exponent[:LOG_BITS], f"{name}_mantissa")
    return register(m, Mux(gone, 0, mantissa.shift_left(bits - POWER_BITS) >> whole), name)


def _leading_zeros(m: Module, groups: list[Value]) -> Signal:
    """How many of `groups`, from the first, are zero. The last is taken not to be."""
    zeros = Signal(range(len(groups)), init=len(groups) - 1)
    for index, group in reversed(list(enumerate(groups[:-1]))):
        with m.If(group.any()):
            m.d.comb += zeros.eq(index)
    return zeros


def normalize(m: Module, value: Value, places: int, name: str) -> tuple[Value, Value]:
    """The zeros before a one that is in the top `places`, and the `LOG_BITS` after that one.

    They come `NORMALIZE_LATENCY` cycles later: it shifts by fours, and then by ones.
    """
    width = LOG_BITS + 4
    padded = Cat(Const(0, width + 4), value)
    windows = [padded[: len(padded) - top][-width:] for top in range(0, places, 4)]
    fours, window = Const(0, 0), windows[0]
    if windows[1:]:
        fours = _leading_zeros(m, [each[-4:] for each in windows])
        window = Cat(windows).word_select(fours, width)
        fours = register(m, fours, f"{name}_fours")
    window = register(m, window, f"{name}_window")
    ones = _leading_zeros(m, list(window[-4:])[::-1])
    fraction = register(m, (window << ones)[3 : 3 + LOG_BITS], f"{name}_fraction")
    return register(m, Cat(ones, fours), f"{name}_zeros"), fraction


def product_latency(wide_bits: int) -> int:
    return DSP_LATENCY + 1 + (wide_bits > DSP_BITS)


def product(m: Module, wide: Value, narrow: Value, name: str) -> Value:
    """Of unsigned values, `product_latency` cycles later. A very wide one takes two DSPs."""

    def part(bits: Value, name: str) -> Value:
        whole = datapath(len(bits) + len(narrow), name)
        m.d.sync += whole.eq(dsp_multiply(m, bits, narrow, name))
        return whole

    if len(wide) <= DSP_BITS:
        return part(wide, name)
    half = len(wide) // 2
    low, high = part(wide[:half], f"{name}_low"), part(wide[half:], f"{name}_high")
    return register(m, Cat(low[:half], low[half:] + high)[: len(wide) + len(narrow)], name)


def divide(m: Module, bit: Value, divisor: Value, clear: Value, name: str) -> Value:
    """Long division, highest bit first: each `bit` gives one of the quotient a cycle later.

    It does not restore a negative remainder, but adds the divisor in the next step.
    """
    rest = datapath(signed(len(divisor) + 1), f"{name}_rest")
    fits = ~rest[-1]
    term = (Cat(divisor, 0) ^ fits.replicate(len(rest))).as_signed()
    m.d.sync += rest.eq(Mux(clear, 0, chain_add(Cat(bit, rest[:-1]), term, fits)))
    return fits & ~register(m, clear, f"{name}_cleared")
