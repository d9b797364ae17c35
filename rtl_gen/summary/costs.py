"""What the summary unit takes, in area and in cycles."""

from functools import lru_cache

from ...golden.mixer import SAMPLE_BITS
from ...golden.summary_formats import DIGIT_BITS, UNIT_BITS, ClassFormat, SpreadFormat
from ..costs import ram_area
from ..resources import Resources
from ..scheduler import TICKET
from .arithmetic import DSP_BITS
from .softmax import EXPONENT_BITS, ring_depth
from .spread import TERMS
from .unit import TICKETS

_SETTINGS = Resources(luts=70, flip_flops=220)  # on their way through the scheduler


def summary_rams(fmt: ClassFormat | SpreadFormat) -> list[tuple[int, int]]:
    """The depth and width of each RAM that may be a block RAM."""
    if isinstance(fmt, ClassFormat):
        totals = fmt.bits + SAMPLE_BITS
        rings = [(ring_depth(fmt.outputs), bits) for bits in (fmt.value.bits, EXPONENT_BITS + 1)]
    else:
        totals, rings = TERMS * (fmt.value.bits + SAMPLE_BITS), []
    return [*rings, (fmt.outputs, totals), (2 * fmt.outputs, totals), (TICKETS, TICKET.size)]


@lru_cache(1 << 8)
def summary_area(fmt: ClassFormat | SpreadFormat) -> Resources:
    """All that the summary adds to a core but the memory of its scale. Fitted to Yosys."""
    bits = fmt.value.bits
    if isinstance(fmt, ClassFormat):
        split = sum(wide > DSP_BITS for wide in (bits, fmt.bits + 1, fmt.bits + DIGIT_BITS))
        logic = Resources(670, 760, 3 + split) + Resources(3, 9) * bits
        logic += Resources(16, 10) * fmt.class_bits + Resources(30, 30) * (fmt.bits - UNIT_BITS)
    else:
        logic = Resources(370, 330, 3) + Resources(5.5, 18) * bits
    return sum((ram_area(*ram) for ram in summary_rams(fmt)), logic + _SETTINGS)


def finishing_cycles(fmt: ClassFormat | SpreadFormat) -> int:
    """At the most, from an input's last verdict to the end of its frame, if nothing stalls."""
    return 60 + 2 * fmt.outputs if isinstance(fmt, ClassFormat) else 215 * fmt.outputs
