"""How a layer is spread over lanes. This decides which noise meets which weight."""

from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from .aliases import Ints
from .errors import InputError, require_range
from .fine_probit import FineNoise
from .formats import LayerSpec
from .lfsr import MAX_LANES, MAX_MIXERS, NoiseSource
from .moments import MomentFormat

MAX_ROWS = 16
MAX_TILE = 64


@dataclass(frozen=True)
class Mapping:
    """`rows` by `lanes` multipliers, and `drain` finished sums a cycle.

    Input i goes to row `i % rows`. Neuron j goes to lane `j % lanes` in fold `j // lanes`.
    In each fold, every row takes its non-zero inputs in order, one a step; when all rows are
    done, one more step draws the bias's noise in row 0. Every step uses one word of the noise
    source for each multiplier. `drain` shapes the bias memory and does not affect the noise.

    If `dealt`, the non-zero inputs go to the rows in turn instead, and the bias follows them as
    one more. No row then waits for another, but each needs its own copy of every weight.

    If `shared`, the multipliers sum each neuron's mean and variance, once for an input. Each
    pass then draws `drain` neurons a step, in order.

    A convolution is `tiled`: each row works on a position of its own, and all rows take the same
    weights, one input a step, zero or not. Only `lanes` then affects the noise, which starts
    again for each tile of `rows` positions. `drain` counts pooled outputs.
    """

    lanes: int
    rows: int = 1
    drain: int = 1
    shared: bool = False
    tiled: bool = False
    mixers: int = 1
    """They seed the noise side by side, so that a wide array need not wait for its state."""
    dealt: bool = False
    roots: int = 1
    """Neurons whose moments are finished in a cycle, if `shared`. The noise is not affected."""

    def __post_init__(self) -> None:
        require_range("lanes", self.lanes, 1, MAX_LANES)
        for name, value, free in ("rows", self.rows, self.dealt), ("drain", self.drain, False):
            require_range(name, value, 1, MAX_TILE if self.tiled else MAX_ROWS)
            if value.bit_count() != 1 and not (self.tiled or free):
                raise InputError(f"{name} must be a power of two, not {value}")
        require_range("rows times lanes", self.multipliers, 1, MAX_LANES)
        require_range("mixers", self.mixers, 1, 1 if self.shared else MAX_MIXERS)
        if self.lanes % self.drain and not (self.shared or self.tiled):
            raise InputError(f"drain ({self.drain}) must divide lanes ({self.lanes})")
        require_range("roots", self.roots, 1, self.drain if self.shared else 1)
        if gcd(self.lanes, self.drain) % self.roots:
            raise InputError(f"roots ({self.roots}) must divide both lanes and drain")
        if self.dealt and (self.tiled or self.rows == 1):
            raise InputError("only a dense layer of several rows can be dealt")

    @classmethod
    def default(cls, spec: LayerSpec) -> "Mapping":
        """For a model that no planner has seen."""
        return cls(min(spec.outputs, 256), tiled=bool(spec.conv))

    def check(self, spec: LayerSpec) -> None:
        """Raise `InputError` unless a layer of `spec` can be spread like this."""
        if self.shared:
            MomentFormat(spec).require_possible()
        if self.tiled != bool(spec.conv):
            raise InputError("a mapping must be tiled for a convolution, and for no other layer")
        if self.tiled and self.rows > 1 and self.folds(spec) > 1:
            raise InputError(
                f"several positions at once need a lane for each of {spec.outputs} channels, "
                f"not {self.lanes}"
            )

    @property
    def array(self) -> "Mapping":
        """Of the multipliers alone. Moments leave them `roots` a cycle."""
        return Mapping(self.lanes, self.rows, self.roots, dealt=self.dealt) if self.shared else self

    def finishing(self, spec: LayerSpec) -> "Mapping":
        """`array`, with the sums that leave it in a cycle as its drain.

        A tile's are the fewest that keep up with the multipliers, in whole beats for a position.
        """
        if not self.tiled:
            return self.array
        whole = gcd(self.lanes, spec.outputs)
        drains = [k for k in range(1, min(whole, MAX_TILE) + 1) if whole % k == 0]
        enough = (k for k in drains if self.multipliers <= k * self.slots(spec))
        return replace(self, drain=next(enough, drains[-1]))

    @property
    def multipliers(self) -> int:
        return self.rows * self.lanes

    @property
    def weight_rows(self) -> int:
        """Rows that have weights of their own."""
        return 1 if self.tiled else self.rows

    @property
    def copies(self) -> int:
        """Rows that hold each weight."""
        return self.weight_rows // self.stride

    def folds(self, spec: LayerSpec) -> int:
        return -(-spec.outputs // self.lanes)

    @property
    def stride(self) -> int:
        """A row holds the weights of one input in this many."""
        return 1 if self.dealt else self.weight_rows

    def slots(self, spec: LayerSpec) -> int:
        """Weight words of one row for one fold: its share of the inputs, then the bias's."""
        return -(-spec.inputs // self.stride) + 1

    def steps(self, counts: Ints) -> Ints:
        """Of a fold, from `[vector, residue]`: non-zero inputs, modulo a multiple of `stride`."""
        by_row = np.einsum("igr->ri", counts.reshape(len(counts), -1, self.stride))
        return np.asarray(by_row.max(axis=0) // self.copies + 1)

    def most_steps(self, spec: LayerSpec) -> int:
        return (self.slots(spec) - 1) // self.copies + 1

    def beats(self, spec: LayerSpec) -> int:
        """Output beats of one pass."""
        return -(-spec.outputs // self.drain)

    def noise(self, spec: LayerSpec) -> NoiseSource:
        if self.shared:
            return FineNoise(self.drain).source
        return NoiseSource(self.weight_rows * self.lanes, spec.weight.probit.in_bits, self.mixers)
