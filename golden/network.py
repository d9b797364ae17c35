"""A chain of quantized layers: the one definition of the numbers that a core must give."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .aliases import Ints, Progress, no_progress
from .errors import InputError, require_range
from .formats import LayerSpec
from .layer import Layer, row_counts
from .mapping import MAX_ROWS, Mapping
from .mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS, Keys
from .rule import Rule
from .summary_formats import ClassFormat, SpreadFormat, summary_format

MAX_LAYERS = 32
MAX_WEIGHTS = 20_000_000  # the largest Artix-7 holds about two million
MAX_SAMPLES = (1 << SAMPLE_BITS) - 1

_VALUES_AT_ONCE = 1 << 23
_PASSES_AT_ONCE = 1 << 13  # more would only fall out of the cache


def check_run(inputs: int, samples: int, seed: int, first: int) -> None:
    """Refuse what a core's ports cannot carry, so that every backend agrees on the limits."""
    if not inputs:
        raise InputError("there are no inputs to predict")
    require_range("samples", samples, 1, MAX_SAMPLES)
    require_range("seed", seed, 0, (1 << SEED_BITS) - 1)
    require_range("the first input's number", first, 0, (1 << NUMBER_BITS) - inputs)


def front_of(specs: Iterable[LayerSpec]) -> int:
    """How many layers come before the first Bayesian one. They run once for an input."""
    for index, spec in enumerate(specs):
        if spec.weight.bayesian:
            return index
    raise InputError("at least one layer must be Bayesian")


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in order. Only the first `live` outputs of the last are in use; the rest are spare."""

    layers: tuple[Layer, ...]
    live: int
    regression: bool = False
    """Whether the outputs are quantities, and not logits. That decides how they are summarised."""

    def __post_init__(self) -> None:
        require_range("the number of layers", len(self.layers), 1, MAX_LAYERS)
        require_range("the number of weights", sum(k.mu.size for k in self.layers), 1, MAX_WEIGHTS)
        require_range("the number of live outputs", self.live, 1, self.layers[-1].spec.outputs)
        for index, (before, after) in enumerate(pairwise(k.spec for k in self.layers)):
            if (before.gives, before.y) != (after.takes, after.x):
                raise InputError(
                    f"layer {index} gives {before.gives} values of {before.y}, "
                    f"but layer {index + 1} takes {after.takes} of {after.x}"
                )
            if after.conv and (not before.conv or before.conv.pooled != after.conv.size):
                raise InputError(f"layer {index + 1} needs a map of {after.conv.size} before it")
        if self.layers[-1].spec.conv:
            raise InputError("the last layer must be dense")
        if any(layer.mapping.shared for layer in self.layers[self.front + 1 :]):
            raise InputError("only the first Bayesian layer can share its moments between samples")

    @property
    def inputs(self) -> int:
        return self.layers[0].spec.takes

    @property
    def front(self) -> int:
        return front_of(layer.spec for layer in self.layers)

    @property
    def widest(self) -> int:
        """The most values that one pass holds at a layer."""
        return max(
            max(
                k.spec.takes, k.spec.positions * k.spec.outputs, k.mapping.noise(k.spec).state_words
            )
            for k in self.layers
        )

    @property
    def _passes_at_once(self) -> int:
        return min(max(_VALUES_AT_ONCE // self.widest, 1), _PASSES_AT_ONCE)

    @property
    def summary(self) -> ClassFormat | SpreadFormat:
        last = self.layers[-1]
        return summary_format(last.spec, last.mapping, regression=self.regression)

    def remap(self, mappings: Sequence[Mapping]) -> "Network":
        """The same weights on other lanes: the same distribution, from other draws."""
        layers = (replace(k, mapping=m) for k, m in zip(self.layers, mappings, strict=True))
        return replace(self, layers=tuple(layers))

    def check_input(self, x: Ints) -> None:
        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise InputError(f"inputs must have shape (rows, {self.inputs}), not {x.shape}")
        self.layers[0].spec.x.check("quantized inputs", x)

    def activations(self, x: Ints, keys: Keys, of: Ints | slice = slice(None)) -> list[Ints]:
        """Each layer's input, then the output, for one pass a row of `x[of]`.

        Up to the first Bayesian layer's input, there is one row for each of `x`.
        """
        values, front = [x], self.front
        for index, layer in enumerate(self.layers):
            sums = layer.sums(values[-1], keys, index, of if index == front else slice(None))
            values.append(layer.activate(sums))
        return values

    def passes(self, x: Ints, samples: int, seed: int, first: int = 0) -> Iterator[list[Ints]]:
        """`activations` of every sample of each input in order, as many at a time as is quick."""
        self.check_input(x)
        check_run(len(x), samples, seed, first)
        size = self._passes_at_once
        size -= size % samples if size > samples else 0
        for start in range(0, len(x) * samples, size):
            row, sample = np.divmod(np.arange(start, min(start + size, len(x) * samples)), samples)
            keys = Keys(np.full(len(row), seed), row + first, sample)
            yield self.activations(x[row[0] : row[-1] + 1], keys, row - row[0])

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
        check_run(len(x), samples, seed, first)
        outputs, done = np.empty((len(x) * samples, self.live), np.int64), 0
        for *_, last in self.passes(x, samples, seed, first):
            outputs[done : done + len(last)] = last[:, : self.live]
            done += len(last)
            progress("Sampling", done, len(outputs))
        return outputs.reshape(len(x), samples, self.live)

    def summarize(
        self, x: Ints, rule: Rule, *, samples: int = 10, seed: int = 0, first: int = 0
    ) -> Ints:
        """The summary frames `[input, word]` of the samples that `run` gives.

        A classifier stops at the first sample that meets `rule`. A regression takes them all.
        """
        self.check_input(x)
        check_run(len(x), samples, seed, first)
        least = samples if self.regression else min(rule.least or samples, samples)
        size = max(self._passes_at_once // least, 1)
        parts = (
            self._tally(x[start : start + size], rule, range(least, samples), seed, first + start)
            for start in range(0, len(x), size)
        )
        return np.concatenate([self.summary.words(*part, rule.threshold) for part in parts])

    def frames(
        self, x: Ints, rule: Rule | None, *, samples: int, seed: int, first: int = 0
    ) -> Ints:
        """What a core answers: `summarize` under a `rule`, and `run` without one."""
        if rule:
            return self.summarize(x, rule, samples=samples, seed=seed, first=first)
        return self.run(x, samples=samples, seed=seed, first=first)

    def frame_shape(self, rule: Rule | None, samples: int) -> tuple[int, ...]:
        """Of one row of `frames`."""
        return (self.summary.size(self.live),) if rule else (samples, self.live)

    def _tally(self, x: Ints, rule: Rule, span: range, seed: int, first: int) -> tuple[Ints, Ints]:
        """Each input's totals and count, from rounds of samples for those that are not settled."""
        fmt, scale = self.summary, self.layers[-1].output_scale
        totals = np.zeros_like(fmt.terms(np.zeros((len(x), self.live), np.int64), scale))
        counts, rows, done = np.zeros(len(x), np.int64), np.arange(len(x)), 0
        while len(rows) and done < span.stop:
            room = max(self._passes_at_once // len(rows), 1)
            step = min(max(span.start - done, done // 2, 2), span.stop - done, room)
            of, sample = np.divmod(np.arange(len(rows) * step), step)
            keys = Keys(np.full(len(of), seed), rows[of] + first, sample + done)
            outputs = self.activations(x[rows], keys, of)[-1].reshape(len(rows), step, -1)
            running = totals[rows, None] + fmt.terms(outputs[..., : self.live], scale).cumsum(1)
            settled = np.zeros((len(rows), step), bool)
            if isinstance(fmt, ClassFormat):
                settled = rule.settles(fmt.votes(running), done + 1 + np.arange(step))
            stops = settled.any(axis=1)
            at = np.where(stops, settled.argmax(axis=1), step - 1)
            totals[rows], counts[rows] = running[np.arange(len(rows)), at], done + 1 + at
            rows, done = rows[~stops], done + step
        return totals, counts

    def activity(self, x: Ints) -> Ints:
        """Non-zero inputs of each layer, by index modulo `MAX_ROWS`: `[layer, input, residue]`.

        This is all that a planner needs to know of the data, and it keeps no example.
        """
        counts = ([row_counts(v, MAX_ROWS) for v in some[:-1]] for some in self.passes(x, 1, 0))
        return np.concatenate([np.stack(some) for some in counts], axis=1)
