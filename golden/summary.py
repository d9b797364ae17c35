"""What to ask of the summary unit, and how to read its frames, in a user's units."""

import math
from dataclasses import dataclass

import numpy as np

from .aliases import Floats, Ints
from .errors import InputError, require_range
from .model import Model
from .network import MAX_SAMPLES
from .prediction import Prediction, softmax
from .regression import Regression
from .rule import Rule
from .summary_formats import (
    ABSTAIN_BIT,
    MARGIN_BITS,
    MARGIN_FRACTION_BITS,
    UNIT_BITS,
    ClassFormat,
    ClassWords,
    SpreadFormat,
    variance_threshold,
)
from .table import Decisions

LEAST_SAMPLES, MOST_SAMPLES = 5, 32
"""Of an early stop, unless others are asked for. Fewer than five seldom show a disagreement."""

MOST_MARGIN = ((1 << MARGIN_BITS) - 1) / (1 << MARGIN_FRACTION_BITS)
NATS = math.log(2) / (1 << UNIT_BITS)
"""In one unit of a frame's entropies."""

_MARGIN_SHARE = 0.85


@dataclass(frozen=True)
class Summary:
    """Asks `predict` for the core's own summary of the samples, with a count and an abstain flag.

    With `least`, a classifier stops at the first count from there on at which one class's summed
    probability leads all others by `margin`, which is 0.85 times `least` unless it is given.
    A classifier abstains where its confidence is below `threshold`. A regression does where a
    target's `model_std` reaches `threshold` times that target's spread in training. 0 is never.
    """

    least: int | None = None
    margin: float | None = None
    threshold: float = 0.0

    def __post_init__(self) -> None:
        if self.least is not None:
            require_range("the least number of samples", self.least, 1, MAX_SAMPLES)
            if self.margin is None:
                object.__setattr__(self, "margin", min(_MARGIN_SHARE * self.least, MOST_MARGIN))
        elif self.margin is not None:
            raise InputError("a margin is for early stop, which needs a least number of samples")
        if not 0 <= (self.margin or 0) <= MOST_MARGIN:
            raise InputError(f"the margin must be from 0 to {MOST_MARGIN}, not {self.margin}")
        if not 0 <= self.threshold < math.inf:
            raise InputError(f"the threshold must be 0 or more, and finite, not {self.threshold}")

    def rule(self, model: Model, samples: int) -> Rule:
        """The values for the ports of `model`'s core, beside `samples`."""
        if isinstance(fmt := model.network.summary, SpreadFormat):
            if self.least:
                raise InputError(
                    "a regression cannot stop early: it would stop when its samples happen to "
                    "agree, and so understate its uncertainty"
                )
            steps = min(self.threshold / _mean_step(model, fmt), 2.0**32)  # beyond any variance
            limit = max(int(steps**2 * (1 + 1e-12)), self.threshold > 0)  # undoes `std_of` exactly
            return Rule(threshold=variance_threshold(limit))
        if self.threshold > 1:
            raise InputError(f"a classifier's threshold is a confidence, 0 to 1: {self.threshold}")
        if self.least and self.least > samples:
            raise InputError(
                f"the least number of samples, {self.least}, exceeds the most, {samples}"
            )
        margin = math.ceil((self.margin or 0) * (1 << MARGIN_FRACTION_BITS))
        threshold = min(math.ceil(self.threshold * (1 << UNIT_BITS)), (1 << UNIT_BITS) - 1)
        return Rule(self.least or 0, margin, threshold)


def _mean_step(model: Model, fmt: SpreadFormat) -> float:
    """One unit of a frame's mean, in standardised targets."""
    return model.network.layers[-1].output_scale / (1 << fmt.fraction_bits)


def std_of(model: Model, variance: int) -> float:
    """A regression's variance in a frame's units, as a `Summary`'s threshold."""
    fmt = model.network.summary
    assert isinstance(fmt, SpreadFormat)
    return math.sqrt(variance) * _mean_step(model, fmt)


def read_frames(model: Model, words: Ints) -> Prediction | Regression:
    """Summary frames `[input, word]`, as `Network.summarize` and a core give them."""
    fmt, live = model.network.summary, model.network.live
    decisions = Decisions(words[:, -2], (words[:, -1] >> ABSTAIN_BIT).astype(bool))
    if isinstance(fmt, ClassFormat):
        last = ClassWords(*words[:, live:].T)
        p, information = words[:, :live] / (1 << UNIT_BITS), last.mutual_information * NATS
        return Prediction(model.classes, p, information, (), decisions, last.entropy * NATS)
    assert model.targets
    (mean, variance), step = fmt.moments(words), _mean_step(model, fmt)
    spread, samples = np.sqrt(variance) * step, int(decisions.samples[0])
    return Regression.from_moments(model.targets, mean * step, spread, samples).decided(decisions)


def summarize_floats(model: Model, outputs: Floats, summary: Summary) -> Prediction | Regression:
    """What the unit would give for `outputs[input, sample, output]` if it rounded nothing."""
    rows, samples, _ = outputs.shape
    rule, counts = summary.rule(model, samples), np.full(rows, samples)
    if targets := model.targets:
        spread = Regression.from_outputs(targets, outputs)
        unsure = (spread.model_std / targets.scale).max(axis=1) >= summary.threshold
        return spread.decided(Decisions(counts, unsure & (summary.threshold > 0)))
    if rule.least:
        votes = (softmax(outputs).cumsum(axis=1) * (1 << MARGIN_FRACTION_BITS)).astype(np.int64)
        settled = rule.settles(votes, np.arange(samples) + 1)
        counts = np.where(settled.any(axis=1), settled.argmax(axis=1) + 1, samples)
    found = Prediction.from_logits(model.classes, outputs, counts)
    return found.decided(Decisions(counts, found.confidence < summary.threshold))
