"""How a layer is spread over lanes. This decides which noise meets which weight."""

from dataclasses import dataclass

from .errors import InputError, require_range
from .fine_probit import FineNoise
from .formats import LayerSpec
from .lfsr import MAX_LANES, NoiseSource
from .moments import MomentFormat

MAX_ROWS = 16


@dataclass(frozen=True)
class Mapping:
    """`rows` by `lanes` multipliers, and `drain` finished sums a cycle.

    Input i goes to row `i % rows`. Neuron j goes to lane `j % lanes` in fold `j // lanes`.
    In each fold, every row takes its non-zero inputs in order, one a step; when all rows are
    done, one more step draws the bias's noise in row 0. Every step uses one word of the noise
    source for each multiplier. `drain` shapes the bias memory and does not affect the noise.

    If `shared`, the multipliers sum each neuron's mean and variance, once for an input. Each
    pass then draws `drain` neurons a step, in order.
    """

    lanes: int
    rows: int = 1
    drain: int = 1
    shared: bool = False

    def __post_init__(self) -> None:
        require_range("lanes", self.lanes, 1, MAX_LANES)
        for name, value in (("rows", self.rows), ("drain", self.drain)):
            require_range(name, value, 1, MAX_ROWS)
            if value.bit_count() != 1:
                raise InputError(f"{name} must be a power of two, not {value}")
        require_range("rows times lanes", self.multipliers, 1, MAX_LANES)
        if self.lanes % self.drain and not self.shared:
            raise InputError(f"drain ({self.drain}) must divide lanes ({self.lanes})")

    @classmethod
    def default(cls, spec: LayerSpec) -> "Mapping":
        """For a model that no planner has seen."""
        return cls(min(spec.outputs, 256))

    def check(self, spec: LayerSpec) -> None:
        """Raise `InputError` unless a layer of `spec` can be spread like this."""
        if self.shared:
            MomentFormat(spec).require_possible()

    @property
    def array(self) -> "Mapping":
        """Of the multipliers alone. Moments leave them one a cycle."""
        return Mapping(self.lanes, self.rows) if self.shared else self

    @property
    def multipliers(self) -> int:
        return self.rows * self.lanes

    def folds(self, spec: LayerSpec) -> int:
        return -(-spec.outputs // self.lanes)

    def slots(self, spec: LayerSpec) -> int:
        """Weight words of one row for one fold: its share of the inputs, then the bias's."""
        return -(-spec.inputs // self.rows) + 1

    def beats(self, spec: LayerSpec) -> int:
        """Output beats of one pass."""
        return -(-spec.outputs // self.drain)

    def noise(self, spec: LayerSpec) -> NoiseSource:
        if self.shared:
            return FineNoise(self.drain).source
        return NoiseSource(self.multipliers, spec.weight.probit.in_bits)
