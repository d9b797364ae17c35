"""Where each tile's windows lie in the stream of padded maps."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...golden import Convolution, LayerSpec
from ...golden.geometry import Pair
from ..base import index_bits

SLACK = 4
"""Words that may be on their way into a line buffer when it is found full."""


@dataclass(frozen=True)
class Tiling:
    """Tiles of `rows` positions, in order. Places and lengths count values."""

    conv: Convolution
    channels: int
    rows: int

    @property
    def padded(self) -> Pair:
        (rows, columns), (above, left) = self.conv.size, self.conv.window.padding
        return rows + 2 * above, columns + 2 * left

    @property
    def pitch(self) -> int:
        return self.padded[1] * self.channels

    @property
    def size(self) -> int:
        return self.padded[0] * self.pitch

    @property
    def run(self) -> int:
        """One row of a window."""
        return self.conv.window.kernel[1] * self.channels

    @property
    def span(self) -> int:
        """From a window's first value to the one after its last."""
        return (self.conv.window.kernel[0] - 1) * self.pitch + self.run

    @property
    def tiles(self) -> int:
        return -(-self.conv.positions // self.rows)

    @property
    def moves(self) -> tuple[int, int, int]:
        """From a window to the next: within a row, at a row's end, and at a map's."""
        (rows, columns), (down, across) = self.conv.sizes[0], self.conv.window.stride
        back = (columns - 1) * across * self.channels
        left = self.size - (rows - 1) * down * self.pitch
        return (
            across * self.channels if columns > 1 else 0,
            down * self.pitch - back if rows > 1 else 0,
            left - back,
        )

    @cached_property
    def extent(self) -> int:
        """The most that a tile's windows stretch over."""
        columns, (across, down, _) = self.conv.sizes[0][1], self.moves
        firsts = np.arange(0, self.conv.positions, self.rows)
        lasts = np.minimum(firsts + self.rows, self.conv.positions) - 1
        ends = lasts // columns - firsts // columns
        return int(((lasts - firsts - ends) * across + ends * down).max()) + self.span

    def depth(self, width: int) -> int:
        """Of a line buffer, in words of `width`: a map's last tile beside the next one's first."""
        return 1 << index_bits(2 * -(-self.extent // width) + 2 * SLACK)


@lru_cache(1 << 10)
def tiling_of(spec: LayerSpec, rows: int) -> Tiling:
    assert spec.conv
    return Tiling(spec.conv, spec.channels, rows)
