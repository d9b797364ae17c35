"""The weight memory that a network needs, and refusing one that cannot have it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from ..golden import InputError
from ..golden.errors import require_range
from ..golden.formats import MAX_LAYER_WIDTH
from .recipe import LayerFormat

DEFAULT_MEMORY_BITS = 1_500_000
"""What the XC7A35T's 1,800 Kb of block RAM hold once words are padded to the RAMs' shapes."""


def memory_needed(sizes: Sequence[int], stored_bits: Sequence[int]) -> int:
    """Bits for the weights of layers of these sizes. A bias counts as one more weight."""
    return sum(
        (i + 1) * o * bits for (i, o), bits in zip(pairwise(sizes), stored_bits, strict=True)
    )


def require_fit(sizes: Sequence[int], formats: Sequence[LayerFormat], memory_bits: int) -> None:
    """Raise `InputError` unless the network fits in the narrowest formats allowed."""
    for size in sizes:
        require_range("the number of a layer's inputs or outputs", size, 1, MAX_LAYER_WIDTH)
    bits = [fixed.narrowest.stored_bits for fixed in formats]
    needed = memory_needed(sizes, bits)
    if needed <= memory_bits:
        return
    inputs, *hidden, outputs = sizes
    widest = max(hidden, default=0)

    def shrunk(width: int) -> list[int]:
        return [max(size * width // widest, 1) for size in hidden]

    width = bisect_right(
        range(1, widest + 1),
        memory_bits,
        key=lambda width: memory_needed([inputs, *shrunk(width), outputs], bits),
    )
    advice = (
        f"Hidden sizes of {','.join(map(str, shrunk(width)))} would fit"
        if width
        else "It needs fewer inputs or a larger part"
    )
    raise InputError(
        f"a {'-'.join(map(str, sizes))} network needs {needed:,} bits of weight memory in its "
        f"narrowest formats, {needed - memory_bits:,} more than the {memory_bits:,} there are. "
        f"{advice}"
    )
