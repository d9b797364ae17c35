"""The array of processing elements, with a position in each row."""

from dataclasses import dataclass

from amaranth import Module, Mux, Signal

from ...golden import IntFormat
from ..base import index_bits
from ..costs import tree_muxes
from ..multiply import DSP_LATENCY
from ..pe_array import ArrayShape, PeArray
from ..resources import Resources
from .flow import Counter


@dataclass(frozen=True)
class TileShape(ArrayShape):
    """No row is added to another, so every multiplier's sum leaves the array."""

    @property
    def beats(self) -> int:
        return self.mapping.multipliers // self.mapping.drain

    @property
    def sum(self) -> IntFormat:
        return self.mac.sum

    @property
    def latency(self) -> int:
        return super().latency - (self.mapping.rows - 1).bit_length()

    @property
    def offset_rows(self) -> int:
        """Those, from the first, that may hold a weight made unsigned. DSPs go to rows in order."""
        splits = [self.row_split(row) for row in range(self.mapping.rows)]
        if self.mac.offsets_luts and splits[-1][2]:
            return len(splits)
        return sum(pairs > 0 for pairs, _, _ in splits)

    @property
    def area(self) -> Resources:
        mac, mapping = self.mac, self.mapping
        bits, wraps = mac.sum.bits, mac.wraps.bits if mac.wraps else 0
        pairs, _, in_luts = self.split
        waits = min(mac.latency - DSP_LATENCY, 2)  # more go into shift-register LUTs
        tripled = self.row_split(mapping.rows - 1)[2]  # the last row has the most lanes in LUTs
        picked, x_sum = bits + wraps * pairs / mapping.multipliers, bits - mac.weight.bits + 1
        return (
            mac.lut_lane_area * in_luts
            + Resources(1 + wraps * (0.5 + mac.x.signed), 2 * wraps + 1) * pairs
            + Resources(flip_flops=waits * (mac.weight.bits + mac.x.bits)) * self.dsps
            + Resources(flip_flops=bits + 2) * mapping.multipliers
            + Resources(picked, picked) * (tree_muxes(self.beats) * mapping.drain)
            + Resources(bits * (1.8 if pairs else self.offset_rows > 0), bits) * mapping.drain
            + Resources(x_sum, 2 * x_sum) * self.offset_rows
            + Resources(mac.weight.bits, mac.operand.bits * mac.latency) * tripled
            + Resources(x_sum, x_sum) * tree_muxes(self.offset_rows)
        )


class TileArray(PeArray):
    """A `PeArray` whose sums leave row by row, each by itself."""

    array: TileShape

    def elaborate(self, platform: object) -> Module:
        m = Module()
        array, mapping = self.array, self.array.mapping
        first, capture, beat, draining = self._control(m)
        held = [each for row in range(mapping.rows) for each in self._row(m, row, first, capture)]
        row = Signal(index_bits(array.beats))
        with m.If(Counter(m, mapping.lanes // mapping.drain, draining, "column").wraps):
            m.d.sync += row.eq(Mux(row == mapping.rows - 1, 0, row + 1))
        x_sums = [self._x_sum(m, k, first, capture) for k in range(max(array.offset_rows, 1))]
        x_sum = self._pick(m, x_sums, row, "x_sum")
        for column, total in enumerate(self.sums):
            values = held[column :: mapping.drain]
            m.d.comb += total.eq(self._unpack(m, values, beat, x_sum, f"column{column}"))
        return m
