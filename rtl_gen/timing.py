"""Cycle estimates, from a design and the measured sparsity of its inputs."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ..golden.aliases import Floats, Ints
from .design import CoreDesign
from .stage import evened
from .summary.unit import verdict_latency

_QUEUED_INPUTS = 2  # the buffers between layers even out the work of about this many inputs
_SPARE_PASSES = 2  # passes vary in length, so a window for the mean would leave gaps
_SCHEDULING = 6  # from a whole input, or a verdict, to the next key


def patience(design: CoreDesign) -> int:
    """Cycles with no output after which a core that owes one has surely hung."""
    return 10 * sum(layer.slowest + layer.drain_latency for layer in design.layers)


@dataclass(frozen=True)
class Speed:
    """Estimated cycles, for predictions of `samples` passes that stream back to back."""

    samples: int
    cycles_per_pass: float
    dense_cycles_per_pass: float
    """If no activation of any layer were zero."""
    latency: float
    """Of one prediction alone, from its first input beat to its last output beat."""
    layers: tuple[float, ...]
    """Each layer's own cycles a pass."""
    busy: tuple[float, ...]
    """Each layer's multiplications, over those that its multipliers could do."""

    @property
    def cycles(self) -> float:
        """Of a prediction."""
        return self.samples * self.cycles_per_pass

    @property
    def slowest(self) -> int:
        """The layer that sets the pace."""
        return int(np.argmax(self.layers))


def _loading(design: CoreDesign) -> int:
    return design.layers[0].input_beats + 1


def _first_seeding(design: CoreDesign) -> int:
    """From a key to the start of its pass. An eager mixer is no quicker for one key."""
    return replace(design.layers[design.layers[0].front], eager=False).seeding


def mean_pace(design: CoreDesign, paces: Floats, samples: int) -> float:
    """Cycles a pass of the whole, from each layer's `pace`."""
    slowest = evened(paces, _QUEUED_INPUTS).max(axis=0)
    return float(np.maximum(slowest, _loading(design) / samples).mean())


def _next_pass(design: CoreDesign, activity: Ints) -> float:
    each = [k.pass_cycles(a) for k, a in zip(design.layers, activity, strict=True)]
    return float(np.max(each, axis=0).mean())


def filling_window(design: CoreDesign, activity: Ints) -> int:
    """How many passes are under way between a key and the verdict on its pass."""
    replaying, *later = design.layers[design.layers[0].front :]
    own = activity[replaying.index]
    first = float(replaying.pass_cycles(own).mean()) + replaying.drain_latency
    loop = _first_seeding(design) + first + sum(k.latency(activity[k.index]) for k in later)
    loop += verdict_latency(design.summary) + _SCHEDULING
    return min(ceil(loop / _next_pass(design, activity)) + _SPARE_PASSES, design.tickets)


def estimate_speed(design: CoreDesign, activity: Ints, samples: int) -> Speed:
    pairs = list(zip(design.layers, activity, strict=True))
    paces = np.array([layer.pace(each, samples) for layer, each in pairs])
    dense = np.array([layer.pace(layer.full_activity, samples) for layer in design.layers])
    first_pass = _first_seeding(design) + _SCHEDULING
    first_pass += round(sum(layer.latency(each) for layer, each in pairs))
    pace = mean_pace(design, paces, samples)
    return Speed(
        samples,
        pace,
        mean_pace(design, dense, samples),
        _loading(design) + first_pass + (samples - 1) * _next_pass(design, activity),
        tuple(paces.mean(axis=1).tolist()),
        tuple(k.work(each, samples) / k.mapping.multipliers / pace for k, each in pairs),
    )
