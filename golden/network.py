"""A chain of quantized layers: the one definition of the numbers that a core must give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .aliases import Ints, Progress, no_progress
from .errors import InputError, require_range
from .layer import Layer, row_counts
from .mapping import MAX_ROWS, Mapping
from .mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS, Keys

MAX_LAYERS = 32
MAX_WEIGHTS = 20_000_000  # the largest Artix-7 holds about two million
MAX_SAMPLES = (1 << SAMPLE_BITS) - 1

_VALUES_AT_ONCE = 1 << 23


def check_run(inputs: int, samples: int, seed: int, first: int) -> None:
    """Refuse what a core's ports cannot carry, so that every backend agrees on the limits."""
    if not inputs:
        raise InputError("there are no inputs to predict")
    require_range("samples", samples, 1, MAX_SAMPLES)
    require_range("seed", seed, 0, (1 << SEED_BITS) - 1)
    require_range("the first input's number", first, 0, (1 << NUMBER_BITS) - inputs)


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in order. Only the first `live` outputs of the last are in use; the rest are spare."""

    layers: tuple[Layer, ...]
    live: int

    def __post_init__(self) -> None:
        require_range("the number of layers", len(self.layers), 1, MAX_LAYERS)
        require_range("the number of weights", sum(k.mu.size for k in self.layers), 1, MAX_WEIGHTS)
        require_range("the number of live outputs", self.live, 1, self.layers[-1].spec.outputs)
        for index, (before, after) in enumerate(pairwise(k.spec for k in self.layers)):
            if (before.outputs, before.y) != (after.inputs, after.x):
                raise InputError(
                    f"layer {index} gives {before.outputs} values of {before.y}, "
                    f"but layer {index + 1} takes {after.inputs} of {after.x}"
                )

    @property
    def inputs(self) -> int:
        return self.layers[0].spec.inputs

    def remap(self, mappings: Sequence[Mapping]) -> "Network":
        """The same weights on other lanes: the same distribution, from other draws."""
        layers = (replace(k, mapping=m) for k, m in zip(self.layers, mappings, strict=True))
        return replace(self, layers=tuple(layers))

    def check_input(self, x: Ints) -> None:
        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise InputError(f"inputs must have shape (rows, {self.inputs}), not {x.shape}")
        self.layers[0].spec.x.check("quantized inputs", x)

    def activations(self, x: Ints, keys: Keys) -> list[Ints]:
        """Each layer's input, then the output, for one pass a row of `x`."""
        values = [x]
        for index, layer in enumerate(self.layers):
            values.append(layer.activate(layer.sums(values[-1], keys, index)))
        return values

    def run(
        self,
        x: Ints,
        *,
        samples: int = 10,
        seed: int = 0,
        first: int = 0,
        progress: Progress = no_progress,
    ) -> Ints:
        """Outputs `[input, sample, output]` for quantized `x`, whose rows count from `first`.

        A row's result depends on its number and on no other row.
        """
        self.check_input(x)
        check_run(len(x), samples, seed, first)
        passes = len(x) * samples
        outputs = np.empty((passes, self.live), np.int64)
        widest = max(
            max(k.spec.inputs, k.spec.outputs, k.mapping.noise(k.spec).state_words)
            for k in self.layers
        )
        size = _VALUES_AT_ONCE // widest
        for start in range(0, passes, size):
            stop = min(start + size, passes)
            row, sample = np.divmod(np.arange(start, stop), samples)
            keys = Keys(np.full(len(row), seed), row + first, sample)
            outputs[start:stop] = self.activations(x[row], keys)[-1][:, : self.live]
            progress("Sampling", stop, passes)
        return outputs.reshape(len(x), samples, self.live)

    def activity(self, x: Ints) -> Ints:
        """Non-zero inputs of each layer, by index modulo `MAX_ROWS`: `[layer, input, residue]`.

        This is all that a planner needs to know of the data, and it keeps no example.
        """
        self.check_input(x)
        values = self.activations(x, Keys.grid(0, np.arange(len(x)), 1))[:-1]
        return np.stack([row_counts(v, MAX_ROWS) for v in values])
