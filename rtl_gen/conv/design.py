"""The design of a convolution, with its pools."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import gcd
from typing import Self

import numpy as np

from ...golden import LayerSpec, Mapping
from ...golden.aliases import Ints
from ...golden.lfsr import MAX_LANES
from ...golden.mapping import MAX_TILE
from ..base import index_bits
from ..costs import LAYER_CONTROL, drain_area, noise_area, ram_area, sampler_area
from ..memory import READ_LATENCY, ram_in_block
from ..replay import Slots
from ..requantizer import Biases, Rescaler
from ..resources import Resources
from ..sampler import sampler_latency
from ..stage import POWERS, Stage, least_sizes
from ..streams import Fifo
from ..sweep import FETCH_LATENCY
from .array import TileShape
from .flow import Gearbox
from .pool import PoolShape
from .products import TripleMac, triple_mac_for
from .store import MapStore
from .tiling import Tiling, tiling_of

X_LATENCY = READ_LATENCY + 3
"""From a step to its activations."""

_TILE_TURN = 4  # from a tile's start to the next one's, beside a cycle for each position
_CONTROL = Resources(luts=120, flip_flops=150)
_STORE_CONTROL = Resources(luts=60, flip_flops=60)
_BLOCK_BITS = 1 << 14  # of a RAMB18
_MOST_LINE_LUTS = 60


@dataclass(frozen=True)
class ConvDesign(Stage):
    """Its time does not depend on the data: positions share a step, so no zero is skipped."""

    @classmethod
    def builds(cls, spec: LayerSpec, mapping: Mapping) -> bool:
        return bool(spec.conv)

    @classmethod
    def choices(cls, index: int, spec: LayerSpec, front: int, last: bool) -> Iterator[Self]:
        if not spec.conv:
            return
        channels = spec.outputs
        tiles = least_sizes(spec.positions, min(MAX_TILE, MAX_LANES // channels))
        sizes = [(lanes, 1) for lanes in least_sizes(channels, MAX_LANES)]
        sizes += [(channels, rows) for rows in tiles[1:]]
        for (lanes, rows), drain in product(sizes, POWERS):
            mapping = Mapping(lanes, rows, drain, tiled=True)
            yield cls(index, spec, mapping, _fill_width(spec, mapping), front=front)

    @cached_property
    def tiling(self) -> Tiling:
        return tiling_of(self.spec, self.mapping.rows)

    @cached_property
    def least_width(self) -> int:
        """Also the values in a word of the line buffers."""
        return _fill_width(self.spec, self.mapping)

    @cached_property
    def line_depth(self) -> int:
        return self.tiling.depth(self.least_width)

    @cached_property
    def line_ram_depth(self) -> int:
        """A buffer that would take many LUTs gets a RAM so deep that it becomes a block RAM."""
        depth, bits = self.line_depth, self.least_width * self.spec.x.bits
        while ram_area(depth, bits).luts > _MOST_LINE_LUTS and not ram_in_block(depth, bits):
            depth *= 2
        return depth

    @cached_property
    def mac(self) -> TripleMac:
        spec, mapping = self.spec, self.mapping
        return triple_mac_for(spec.weight.sampled, spec.x, mapping.slots(spec), mapping.lanes)

    @cached_property
    def array(self) -> TileShape:
        return TileShape(self.mac, self.mapping.finishing(self.spec), self.dsps)

    @property
    def sums_a_cycle(self) -> int:
        return self.array.mapping.drain

    @property
    def dsp_steps(self) -> tuple[int, ...]:
        return (self.array.most_dsps,)

    @property
    def fold_spacing(self) -> int:
        """The fewest cycles between the ends of two folds."""
        return max(self.array.beats, 2)

    @property
    def to_weights(self) -> int:
        """From a step to its weights at the array, a cycle after its activations."""
        encoding = 1
        return max(FETCH_LATENCY + sampler_latency(self.spec.weight) + encoding, X_LATENCY + 1)

    @cached_property
    def pools(self) -> list[PoolShape]:
        conv, width = self.tiling.conv, self.sums_a_cycle
        return [
            PoolShape(pool, size, self.spec.y, width, self.spec.outputs // width)
            for pool, size in zip(conv.pools, conv.sizes, strict=False)
        ]

    @property
    def _to_queue(self) -> int:
        after = Biases.latency + Rescaler.latency + Fifo.latency
        return self.to_weights - 1 + self.array.latency + after

    @property
    def drain_latency(self) -> int:
        return self._to_queue + sum(k.latency + Fifo.latency for k in self.pools) + Gearbox.latency

    @property
    def queue_depth(self) -> int:
        """Of the queue of activations: room for a fold, beside the beats that are on their way."""
        return 1 << index_bits(self.array.beats + self._to_queue + 2)

    @property
    def slots(self) -> int:
        """Input maps that it holds if it replays. More than two let early stop run on."""
        return 4 if 4 * self.spec.takes * self.spec.x.bits <= _BLOCK_BITS else 2

    @property
    def _tile_cycles(self) -> int:
        spec, mapping = self.spec, self.mapping
        sweeping = mapping.folds(spec) * max(mapping.slots(spec), self.fold_spacing)
        return max(sweeping, mapping.rows + _TILE_TURN)

    @cached_property
    def _cycles(self) -> int:
        # The next pass's noise is mixed during the last tile.
        waiting = max(self.seeding + _TILE_TURN - self._tile_cycles, 0)
        return max(
            self.tiling.tiles * self._tile_cycles + waiting,
            self.tiling.size // self.least_width,
            self.spec.gives // gcd(self.sums_a_cycle, self.mapping.drain),
            *(pool.cycles for pool in self.pools),
        )

    def cycles(self, activity: Ints) -> Ints:
        return np.full(len(activity), self._cycles)

    def latency(self, activity: Ints) -> float:
        """A later layer runs beside the one before it, and lags by the rows that a tile needs."""
        tiling = self.tiling
        if self.replays or not self.index:
            own = self._cycles + tiling.extent / self.least_width + MapStore.latency * self.replays
        else:
            own = self._cycles * tiling.extent / tiling.size + self._tile_cycles
        return own + Gearbox.latency + _TILE_TURN + self.array.beats + self.drain_latency

    @property
    def uses(self) -> Ints:
        numbers = self.tiling.conv.unfold(np.arange(1, self.spec.takes + 1)[None])  # padding is 0
        return np.bincount(numbers.ravel(), minlength=self.spec.takes + 1)[1:] * self.spec.outputs

    @property
    def logic(self) -> Resources:
        spec, mapping, width = self.spec, self.mapping, self.least_width
        address = index_bits(self.line_depth * width)
        row = Resources(address + spec.x.bits * -(-width // 3), 3 * address + 2 * spec.x.bits)
        gears = max(self.width, width) * spec.x.bits
        gears += max(self.sums_a_cycle, mapping.drain) * spec.y.bits
        return sum(
            (pool.logic for pool in self.pools),
            LAYER_CONTROL
            + _CONTROL
            + _STORE_CONTROL * self.replays
            + Resources(gears, 2 * gears)
            + row * mapping.rows
            + (noise_area(mapping.noise(spec)) if spec.weight.bayesian else Resources())
            + sampler_area(spec.weight) * mapping.lanes
            + self.array.area
            + drain_area(spec) * self.sums_a_cycle,
        )

    @property
    def rams(self) -> list[tuple[int, int]]:
        spec = self.spec
        store = Slots.depth_for(self.input_beats, self.slots), self.width * spec.x.bits
        return [
            *[store] * self.replays,
            *[(self.line_ram_depth, self.least_width * spec.x.bits)] * self.mapping.rows,
            (self.queue_depth, self.sums_a_cycle * spec.y.bits),
            *(ram for pool in self.pools for ram in pool.rams),
        ]


def _fill_width(spec: LayerSpec, mapping: Mapping) -> int:
    """The fewest values a cycle that keep up with the multipliers. No beat mixes in padding."""
    tiling = tiling_of(spec, mapping.rows)
    columns, left = tiling.conv.size[1], tiling.conv.window.padding[1]
    widths = [k for k in POWERS if gcd(columns, left) * spec.channels % k == 0]
    steps = tiling.tiles * mapping.folds(spec) * mapping.slots(spec)
    return next((k for k in widths if tiling.size <= k * steps), widths[-1])
