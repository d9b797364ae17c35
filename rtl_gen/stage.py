"""One layer's hardware as the planner sees it. Each kind of layer has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..golden import InputError, IntFormat, LayerSpec, Mapping
from ..golden.aliases import Floats, Ints
from ..golden.errors import require_range
from ..golden.layer import row_counts
from ..golden.mapping import MAX_ROWS
from ..golden.memories import MemoryLayout, bias_layout, scale_layout, weight_layout
from .mixer import mixer_period
from .resources import Resources

POWERS = [1 << power for power in range(MAX_ROWS.bit_length())]
"""The widths that a stream can have."""

_MEMORIES_A_LAYER = 32
_INPUT_WIDTH = 4  # at the least: a 32-bit stream, as DMA engines give


def least_sizes(total: int, most: int) -> list[int]:
    """Each size of part, up to `most`, that has none to spare for its number of parts."""
    return [k for k in range(1, min(total, most) + 1) if -(-total // -(-total // k)) == k]


def evened(cycles: Floats | Ints, inputs: int) -> Floats:
    """Each input's cycles, averaged with those of the ones before it."""
    count = cycles.shape[-1]
    sums = cycles.take(np.arange(-inputs, count), axis=-1, mode="wrap").cumsum(axis=-1)
    return np.asarray((sums[..., inputs:] - sums[..., :count]) / inputs)


@dataclass(frozen=True)
class Stage(ABC):
    """All that a layer's Verilog depends on, with estimates of its speed and area.

    An `activity` is one layer's part of `Network.activity`, and has a row for each input.
    """

    index: int
    spec: LayerSpec
    mapping: Mapping
    width: int
    """Values in an input beat: a power of two."""
    dsps: int = 0
    front: int = 0
    """The network's `front`: the number of its first Bayesian layer."""
    eager: bool = False
    """Whether its mixer works on two keys at once, for passes that are shorter than a seeding."""

    def __post_init__(self) -> None:
        require_range(f"layer {self.index}'s input width", self.width, self.least_width, MAX_ROWS)
        if self.width.bit_count() != 1:
            raise InputError(f"an input width must be a power of two, not {self.width}")

    @classmethod
    @abstractmethod
    def builds(cls, spec: LayerSpec, mapping: Mapping) -> bool:
        """Whether this is the kind for such a layer."""

    @classmethod
    @abstractmethod
    def choices(cls, index: int, spec: LayerSpec, front: int, last: bool) -> Iterator[Self]:
        """What a planner may pick, with no DSP and at `least_width`. A `last` layer drains 1."""

    @property
    @abstractmethod
    def least_width(self) -> int: ...

    @property
    @abstractmethod
    def dsp_steps(self) -> tuple[int, ...]:
        """Rising counts of DSPs, between which each saves the same. The last is the most."""

    @property
    @abstractmethod
    def logic(self) -> Resources:
        """All but `rams` and `memories`."""

    @property
    @abstractmethod
    def rams(self) -> list[tuple[int, int]]:
        """The depth and width of each RAM that may be a block RAM."""

    @property
    @abstractmethod
    def drain_latency(self) -> int:
        """From the last step that an output beat needs, to that beat."""

    @abstractmethod
    def cycles(self, activity: Ints) -> Ints:
        """Of running each input through the multipliers once, if the layer never waits."""

    @abstractmethod
    def latency(self, activity: Ints) -> float:
        """What the layer adds to the time of one pass through an empty core, on average."""

    def variants(self, activity: Ints, multipliers: int) -> Iterator[Self]:
        """This choice, and any forms of it with up to `multipliers` that suit this `activity`."""
        yield self

    @property
    def replays(self) -> bool:
        """Whether it stores each input, for all of that input's passes."""
        return self.index == self.front

    @property
    def once(self) -> bool:
        """Whether its multipliers run once for an input, and not once a pass."""
        return self.index < self.front

    @property
    def port_widths(self) -> list[int]:
        """The widths that a choice can take as a core's first layer, narrowest first."""
        return [width for width in POWERS if width >= max(_INPUT_WIDTH, self.width)]

    @property
    def input_beats(self) -> int:
        return -(-self.spec.takes // self.width)

    @property
    def sum(self) -> IntFormat:
        """Of the pre-activations that it shows for verification."""
        return self.spec.sum

    @property
    def sums_a_cycle(self) -> int:
        return self.mapping.drain

    @cached_property
    def memories(self) -> dict[int, MemoryLayout]:
        """By their numbers on the load bus, in the order of `golden.memories.layer_images`."""
        where = self.index, self.spec, self.mapping
        weights = [weight_layout(*where, row) for row in range(self.mapping.weight_rows)]
        layouts = [*weights, bias_layout(*where), scale_layout(self.index, self.spec)]
        return dict(enumerate(layouts, (self.index + 1) * _MEMORIES_A_LAYER))

    @property
    def seeding(self) -> int:
        """The fewest cycles between the starts of two passes' noise."""
        if not self.spec.weight.bayesian:
            return 0
        return mixer_period(self.mapping.noise(self.spec).seed_words, eager=self.eager)

    @property
    def full_activity(self) -> Ints:
        """Of one input with no zero."""
        return row_counts(np.ones((1, self.spec.takes), np.int8), MAX_ROWS)

    @property
    def slowest(self) -> int:
        """Cycles for an input with no zero, and one pass of it."""
        return int(self.pace(self.full_activity, 1)[0])

    def pass_cycles(self, activity: Ints) -> Ints:
        """What one more pass of each input takes."""
        return np.maximum(self.cycles(activity), self.seeding) * (not self.once)

    def pace(self, activity: Ints, samples: int) -> Floats:
        """Cycles a pass for each input, in predictions of `samples`, if the layer never waits."""
        if self.once:
            return np.maximum(self.cycles(activity) / samples, self.pass_cycles(activity))
        return self.pass_cycles(activity).astype(np.float64)

    @property
    def uses(self) -> Ints:
        """For each input value, the multiplications that it takes part in unless it is zero."""
        return np.full(self.spec.takes, self.spec.outputs)

    def work(self, activity: Ints, samples: int) -> float:
        """Its multiplications for a pass, on average."""
        each_run = activity.sum(axis=1).mean() * self.uses.mean()
        return float(each_run / (samples if self.once else 1))
