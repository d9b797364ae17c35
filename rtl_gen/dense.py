"""The design of a dense layer that samples each weight, or whose weights are deterministic."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ..golden import LayerSpec, Mapping
from .accumulators import mac_for
from .base import index_bits
from .costs import LAYER_CONTROL, array_area, drain_area, noise_area, sampler_area
from .pe_array import ArrayShape
from .requantizer import Biases, Rescaler
from .resources import Resources
from .sampler import sampler_latency
from .stage import POWERS
from .streams import Fifo
from .sweep import FETCH_LATENCY, SweptStage, array_sizes


def drains(spec: LayerSpec, last: bool) -> list[int]:
    return [1] if last else [drain for drain in POWERS if drain < 2 * spec.outputs]


@dataclass(frozen=True)
class LayerDesign(SweptStage):
    @classmethod
    def builds(cls, spec: LayerSpec, mapping: Mapping) -> bool:
        return not spec.conv and not mapping.shared

    @classmethod
    def choices(cls, index: int, spec: LayerSpec, front: int, last: bool) -> Iterator[Self]:
        if spec.conv:
            return
        for drain in drains(spec, last):
            for lanes, rows in array_sizes(spec, drain):
                yield cls(index, spec, Mapping(lanes, rows, drain), rows, front=front)

    @property
    def array(self) -> ArrayShape:
        spec, mapping = self.spec, self.mapping
        mac = mac_for(spec.weight.sampled, spec.x, mapping.most_steps(spec), mapping.lanes)
        return ArrayShape(mac, mapping, self.dsps)

    @property
    def dsp_steps(self) -> tuple[int, ...]:
        return (self.array.most_dsps,)

    @property
    def to_array(self) -> int:
        """From a step to its activations at the array, a cycle ahead of its weights."""
        return FETCH_LATENCY + sampler_latency(self.spec.weight) - 1

    @property
    def drain_latency(self) -> int:
        after = Biases.latency + Rescaler.latency + Fifo.latency
        return self.to_array + self.array.latency + after

    @property
    def queue_depth(self) -> int:
        """Of the output queue: room for a fold, beside all the beats that are on their way."""
        return 1 << index_bits(self.array.beats + self.drain_latency + 2)

    @property
    def logic(self) -> Resources:
        spec, mapping = self.spec, self.mapping
        return (
            LAYER_CONTROL
            + self.sweep_area
            + (noise_area(mapping.noise(spec)) if spec.weight.bayesian else Resources())
            + sampler_area(spec.weight) * mapping.multipliers
            + array_area(self.array)
            + drain_area(spec) * mapping.drain
        )

    @property
    def rams(self) -> list[tuple[int, int]]:
        return [*self.sweep_rams, (self.queue_depth, self.mapping.drain * self.spec.y.bits + 1)]
