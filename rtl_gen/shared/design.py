"""The design of a layer that shares its moments between samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Self

import numpy as np

from ...golden import InputError, IntFormat, LayerSpec, Mapping
from ...golden.aliases import Floats, Ints
from ...golden.moments import MomentFormat
from ..accumulators import Mac, mac_for
from ..base import index_bits
from ..costs import LAYER_CONTROL, array_area, drain_area, noise_area, table_luts
from ..dense import drains
from ..multiply import lut_latency, multiplier_area
from ..noise import Noise
from ..pe_array import ArrayShape
from ..replay import Slots
from ..requantizer import Biases, Rescaler
from ..resources import Resources
from ..stage import evened
from ..streams import Fifo
from ..sweep import FETCH_LATENCY, SweptStage, array_sizes
from .probit import PROBIT_AREA, FineProbit
from .root import root_area, root_latency
from .squares import ShiftMac, variance_mac

_CONTROL = Resources(luts=220, flip_flops=120)
_BLOCK_DEPTH = 512

_moments = lru_cache(MomentFormat)  # a planner makes thousands of designs for one spec


@dataclass(frozen=True)
class SharedDesign(SweptStage):
    """Each lane has two multipliers, for the mean and the variance. Each draw has one.

    DSPs go to the draws first, and then to whichever array saves more by them.
    """

    @classmethod
    def builds(cls, spec: LayerSpec, mapping: Mapping) -> bool:
        return mapping.shared

    @classmethod
    def choices(cls, index: int, spec: LayerSpec, front: int, last: bool) -> Iterator[Self]:
        if index != front:
            return
        try:
            _moments(spec).require_possible()
        except InputError:
            return
        for drain in drains(spec, last):
            for lanes, rows in array_sizes(spec, 1):
                yield cls(index, spec, Mapping(lanes, rows, drain, shared=True), rows, front=front)

    def variants(self, activity: Ints, multipliers: int) -> Iterator[Self]:
        """Each also with more roots, for as long as the moments wait to leave."""
        for form in super().variants(activity, multipliers):
            yield form
            steps = form.mapping.steps(activity).mean()
            while steps < form.fold_spacing > 2 and form.mapping.roots < form.mapping.drain:
                lanes, roots = form.mapping.lanes, 2 * form.mapping.roots
                if (lanes := lanes + -lanes % roots) * form.mapping.rows > multipliers:
                    break
                yield (
                    form := replace(form, mapping=replace(form.mapping, lanes=lanes, roots=roots))
                )

    @cached_property
    def moments(self) -> MomentFormat:
        return _moments(self.spec)

    @property
    def sum(self) -> IntFormat:
        return self.moments.sum

    @cached_property
    def draw(self) -> Mac:
        """std * eps."""
        return Mac(IntFormat(self.moments.std.bits + 1, signed=True), self.moments.eps, 1)

    @cached_property
    def _macs(self) -> tuple[Mac, Mac]:
        terms = self.mapping.most_steps(self.spec)
        means = mac_for(self.spec.weight.mu, self.spec.x, terms, self.mapping.lanes)
        return means, variance_mac(self.moments, terms)

    @cached_property
    def _takers(self) -> list[ArrayShape]:
        """The two arrays with all their DSPs, in the order that they get them."""

        def saving(mac: Mac) -> float:
            return mac.lut_lane_area.luts * (1 + mac.packs)

        macs = sorted(self._macs, key=saving, reverse=True)
        arrays = (ArrayShape(mac, self.mapping.array) for mac in macs)
        return [replace(array, dsps=array.most_dsps) for array in arrays]

    @property
    def dsp_steps(self) -> tuple[int, ...]:
        draws = self.mapping.drain * self.draw.fits_dsp
        return tuple(accumulate((array.dsps for array in self._takers), initial=draws))

    @property
    def draw_dsps(self) -> int:
        return min(self.dsps, self.dsp_steps[0])

    @cached_property
    def arrays(self) -> tuple[ArrayShape, ArrayShape]:
        """Of the means, and of the variances."""
        first, second = self._takers
        first = replace(first, dsps=min(self.dsps - self.draw_dsps, first.dsps))
        second = replace(second, dsps=self.dsps - self.draw_dsps - first.dsps)
        return (first, second) if first.mac == self._macs[0] else (second, first)

    @property
    def looks_up(self) -> bool:
        """Whether each sigma code goes through a table of squares, which takes a cycle."""
        return not isinstance(self._macs[1], ShiftMac)

    @property
    def fetch_wait(self) -> int:
        """Cycles by which weights are fetched late, so that x**2 is ready for them."""
        return max(1 + lut_latency(self.spec.x.bits) - (FETCH_LATENCY - 1), 0)

    @property
    def to_arrays(self) -> tuple[int, int]:
        """From a step to its activations at each array."""
        means = FETCH_LATENCY + self.fetch_wait - 1
        return means, means + self.looks_up

    @property
    def to_moments(self) -> tuple[int, int]:
        """From a fold's last step to its first mean, and to its first standard deviation."""
        means, variances = (t + k.latency for t, k in zip(self.to_arrays, self.arrays, strict=True))
        return means + Biases.latency, variances + root_latency(self.moments)

    @property
    def drain_latency(self) -> int:
        drawing = Noise.latency + FineProbit.latency + self.draw.latency + 1
        return drawing + Rescaler.latency + Fifo.latency

    @property
    def queue_depth(self) -> int:
        """Of the output queue: room for all the beats that are on their way."""
        return 1 << index_bits(self.drain_latency + 4)

    @property
    def slots(self) -> int:
        """Inputs whose moments are held. Several even out the work, and let early stop run on."""
        return 8 if Slots.depth_for(self.mapping.beats(self.spec), 8) <= _BLOCK_DEPTH else 4

    @property
    def store(self) -> tuple[int, int]:
        """The depth and width of the moments' RAM."""
        depth = Slots.depth_for(self.mapping.beats(self.spec), self.slots)
        return depth, self.mapping.drain * (self.spec.sum.bits + self.moments.std.bits)

    @property
    def once(self) -> bool:
        return True

    def pass_cycles(self, activity: Ints) -> Ints:
        return np.full(len(activity), max(self.mapping.beats(self.spec), self.seeding))

    def pace(self, activity: Ints, samples: int) -> Floats:
        moments = evened(self.cycles(activity), self.slots) / samples
        return np.maximum(moments, self.pass_cycles(activity))

    def latency(self, activity: Ints) -> float:
        return super().latency(activity) + max(self.to_moments) + self.mapping.beats(self.spec)

    @property
    def logic(self) -> Resources:
        spec, mapping, moments = self.spec, self.mapping, self.moments
        bits, variances = spec.sum.bits, self.arrays[1]
        squares = table_luts(len(moments.squares)) * variances.mac.weight.bits
        lane = Resources(squares, variances.mac.weight.bits) * self.looks_up
        # A DSP needs a code as its weight.
        decoders = 0 if self.looks_up else variances.dsps * (1 + variances.mac.packs)
        draw = PROBIT_AREA + drain_area(spec) + Resources(bits, 3 * bits + moments.std.bits)
        return (
            LAYER_CONTROL
            + _CONTROL
            + self.sweep_area
            + multiplier_area(spec.x.bits + 1, spec.x.bits) * mapping.rows
            + lane * mapping.multipliers
            + Resources(len(moments.squares)) * decoders
            + sum(map(array_area, self.arrays), Resources())
            + (root_area(moments) + Resources(3 * bits, 5 * bits)) * mapping.roots
            + noise_area(mapping.noise(spec))
            + draw * mapping.drain
            + self.draw.lut_product_area * (mapping.drain - self.draw_dsps)
        )

    @property
    def rams(self) -> list[tuple[int, int]]:
        queue = self.queue_depth, self.mapping.drain * self.spec.y.bits + 1
        return [*self.sweep_rams, self.store, queue]
