"""The weight memory that a network needs, and refusing one that cannot have it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ..golden import FloatLayer, InputError
from ..golden.errors import require_range
from ..golden.formats import MAX_LAYER_WIDTH
from .recipe import LayerFormat

DEFAULT_MEMORY_BITS = 1_500_000
"""What the XC7A35T's 1,800 Kb of block RAM hold once words are padded to the RAMs' shapes."""


def memory_needed(shapes: Iterable[Sequence[int]], stored_bits: Sequence[int]) -> int:
    """Bits for layers of these numbers of inputs and outputs. A bias counts as one more weight."""
    return sum((i + 1) * o * bits for (i, o), bits in zip(shapes, stored_bits, strict=True))


def require_fit(
    sizes: Sequence[int],
    formats: Sequence[LayerFormat],
    memory_bits: int,
    kernels: Sequence[Sequence[int]] = (),
) -> None:
    """Raise `InputError` unless the network fits in the narrowest formats allowed.

    `sizes` are those of its dense layers. Before them come convolutions, whose `kernels` have so
    many inputs and outputs.
    """
    for size in sizes:
        require_range("the number of a layer's inputs or outputs", size, 1, MAX_LAYER_WIDTH)
    bits = [fixed.narrowest.stored_bits for fixed in formats]
    needed = memory_needed([*kernels, *pairwise(sizes)], bits)
    if needed <= memory_bits:
        return
    inputs, *hidden, outputs = sizes
    widest = max(hidden, default=0)

    def shrunk(width: int) -> list[int]:
        return [max(size * width // widest, 1) for size in hidden]

    def memory(width: int) -> int:
        return memory_needed([*kernels, *pairwise([inputs, *shrunk(width), outputs])], bits)

    width = bisect_right(range(1, widest + 1), memory_bits, key=memory)
    advice = f"It needs fewer {'channels, more pooling' if kernels else 'inputs'} or a larger part"
    if width:
        advice = f"Hidden sizes of {','.join(map(str, shrunk(width)))} would fit"
    raise InputError(
        f"a {'-'.join(map(str, sizes))} network{' behind convolutions' * bool(kernels)} needs "
        f"{needed:,} bits of weight memory in its narrowest formats, {needed - memory_bits:,} "
        f"more than the {memory_bits:,} there are. {advice}"
    )


def require_layers_fit(
    layers: Sequence[FloatLayer], formats: Sequence[LayerFormat], memory_bits: int
) -> None:
    """As `require_fit`."""
    kernels = [layer.mu.shape for layer in layers if layer.conv]
    dense = [layer.mu.shape for layer in layers[len(kernels) :]]
    require_fit([dense[0][0], *(outputs for _, outputs in dense)], formats, memory_bits, kernels)
