"""A quantized layer, computed exactly as the hardware does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .aliases import Ints
from .convolution import convolve
from .errors import InputError, require_range
from .fine_probit import FineNoise
from .formats import LayerSpec
from .mapping import Mapping
from .mixer import Keys
from .moments import MomentFormat
from .weight_noise import WeightNoise


def row_counts(x: Ints, rows: int) -> Ints:
    """How many non-zero inputs each row meets: `[pass, row]`."""
    return np.stack([np.count_nonzero(x[:, row::rows], axis=1) for row in range(rows)], axis=1)


@dataclass(frozen=True, eq=False)
class Layer:
    """y = saturate((sum of x * sampled weight + sampled bias) >> shift).

    The bias is `bias_mu + bias_gain * noise_table[bias_sigma, uniform]`: its noise is that of a
    weight on the constant input `bias_gain`. The shift rounds down, so `bias_mu` includes the
    half step that makes it round to nearest.
    """

    spec: LayerSpec
    mapping: Mapping
    mu: Ints
    """`[input, output]`, in `spec.weight.mu`."""
    sigma: Ints
    """`[input, output]`, codes in `spec.weight.sigma`."""
    bias_mu: Ints
    """`[output]`, in `spec.bias`, in units of the sum."""
    bias_sigma: Ints
    """`[output]`, codes in `spec.weight.sigma`."""
    bias_gain: int
    shift: int
    scale: float
    """What one unit of the sum is worth in the float network."""

    def __post_init__(self) -> None:
        spec = self.spec
        for name, values, shape, fmt in (
            ("mu", self.mu, (spec.inputs, spec.outputs), spec.weight.mu),
            ("sigma", self.sigma, (spec.inputs, spec.outputs), spec.weight.sigma),
            ("bias_mu", self.bias_mu, (spec.outputs,), spec.bias),
            ("bias_sigma", self.bias_sigma, (spec.outputs,), spec.weight.sigma),
        ):
            if values.shape != shape:
                raise InputError(f"{name} must have shape {shape}, not {values.shape}")
            fmt.check(name, values)
        if not spec.weight.bayesian and (self.sigma.any() or self.bias_sigma.any()):
            raise InputError("a deterministic layer's sigma must be zero")
        self.mapping.check(spec)
        require_range("bias_gain", self.bias_gain, 0, spec.x.max)
        require_range("shift", self.shift, 0, spec.sum.bits - 1)
        if not 0 < self.scale < np.inf:
            raise InputError(f"a layer's scale must be positive and finite, not {self.scale}")

    @property
    def output_scale(self) -> float:
        """What one unit of the output is worth in the float network."""
        return self.scale * (1 << self.shift)

    def in_slots(self, weights: Ints, bias: Ints) -> Ints:
        """Per-weight values where the hardware keeps them: `[slot, row, fold * lanes + lane]`."""
        spec, mapping = self.spec, self.mapping
        shape = mapping.slots(spec), mapping.stride, mapping.folds(spec) * mapping.lanes
        slots = np.zeros(shape, np.int64)
        slots.reshape(-1, shape[2])[: spec.inputs, : spec.outputs] = weights
        slots[-1, 0, : spec.outputs] = bias
        return np.broadcast_to(slots, (shape[0], mapping.weight_rows, shape[2]))

    def sums(self, x: Ints, keys: Keys, index: int, of: Ints | slice = slice(None)) -> Ints:
        """Pre-activations `[pass, output]` for `x[of]`, a row a pass, as layer number `index`."""
        spec, mapping = self.spec, self.mapping
        if spec.conv:
            return convolve(self, x[of], keys, index)
        # Sums stay below 2**53, so float64 is exact, and BLAS is far faster than integer loops.
        sums = ((x.astype(np.float64) @ self._mean).astype(np.int64) + self.bias_mu)[of]
        if mapping.shared:
            moments = MomentFormat(spec)
            std = moments.std_of(x, self.sigma, self.bias_sigma, self.bias_gain)[of]
            uniform = FineNoise(mapping.drain).run(keys, index, mapping.beats(spec))
            sums += moments.noise(std, uniform[:, : spec.outputs])
        elif spec.weight.bayesian:
            self._noise.add(sums, x, keys, index, of)
        return np.asarray(sums)

    def activate(self, sums: Ints) -> Ints:
        y = self.spec.y.saturate(sums >> self.shift)
        return self.spec.conv.pool(y) if self.spec.conv else y

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.mu.astype(np.float64) * (1 << self.spec.weight.mu_shift)

    @cached_property
    def _noise(self) -> WeightNoise:
        return WeightNoise(self)
