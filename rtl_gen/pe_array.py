"""The array of processing elements."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, Mapping
from ..golden.errors import require_range
from ..golden.formats import dot_format
from .accumulators import Mac
from .base import Block, copy, count, datapath, hold, index_bits, register, shape, vector

_UNITS_A_COPY = 4
_MUXES_A_COPY = 6


@dataclass(frozen=True)
class ArrayShape:
    """A `Mapping`'s multipliers, of which those that fit in `dsps` DSP48E1s go there."""

    mac: Mac
    mapping: Mapping
    dsps: int = 0

    def __post_init__(self) -> None:
        require_range("the number of DSPs", self.dsps, 0, self.most_dsps)

    @property
    def most_dsps(self) -> int:
        each_row = -(-self.mapping.lanes // (1 + self.mac.packs))
        return self.mapping.rows * each_row if self.mac.fits_dsp else 0

    def row_split(self, row: int) -> tuple[int, int, int]:
        """A row's packed pairs, lanes with a DSP each, and lanes in LUTs, in lane order."""
        rows, lanes = self.mapping.rows, self.mapping.lanes
        dsps = (self.dsps + rows - 1 - row) // rows
        pairs = min(dsps, lanes // 2) if self.mac.packs else 0
        return pairs, dsps - pairs, lanes - pairs - dsps

    @property
    def split(self) -> tuple[int, ...]:
        """`row_split`, summed over the rows."""
        return tuple(map(sum, zip(*map(self.row_split, range(self.mapping.rows)), strict=True)))

    @property
    def beats(self) -> int:
        """Cycles that one set of sums takes to leave."""
        return self.mapping.lanes // self.mapping.drain

    @property
    def tree_levels(self) -> int:
        return -(-index_bits(self.beats) // 2)

    @property
    def sum(self) -> IntFormat:
        return dot_format(self.mac.weight, self.mac.x, self.mac.terms * self.mapping.rows)

    @property
    def latency(self) -> int:
        """From the last operands to the first beat of sums."""
        broadcast, accumulate, capture, unpack = 1, 1, 1, 1
        stages = broadcast + self.mac.latency + accumulate + capture + self.tree_levels + unpack
        return stages + (self.mapping.rows - 1).bit_length()


def fold_may_end(m: Module, ends: Value, allowed: Value, spacing: int) -> Value:
    """High once a fold's sums have had `spacing` cycles to leave, if `allowed` a cycle before."""
    wait = Signal(index_bits(spacing))
    with m.If(ends):
        m.d.sync += wait.eq(spacing - 2)
    with m.Elif(wait.any()):
        m.d.sync += wait.eq(wait - 1)
    return register(m, ~ends & ~wait.any() & allowed, "has_room", reset=True)


class PeArray(Block):
    """Each lane sums `x[row] * weights[row * lanes + lane]` over the rows and over time.

    `weights` come one cycle after the `x`, `first` and `last` that they belong to, which gives
    those a cycle to spread over the array. A sum runs from a cycle with `first` to a cycle with
    `last`, and has at most `terms` cycles with a non-zero x; an idle cycle is one with x
    zero. `latency` cycles after `last`, the sums leave in lane order, `drain` a cycle, with
    `valid` high. The next sums run meanwhile, but their `last` must come at least `beats`
    cycles after this one.
    """

    def __init__(self, array: ArrayShape) -> None:
        self.array, self.latency = array, array.latency
        mac, mapping = array.mac, array.mapping
        self._held = data.StructLayout(
            {"sum": shape(mac.sum), "wraps": shape(mac.wraps) if mac.wraps else 1, "offset": 1}
        )
        super().__init__(
            {
                "x": In(vector(mac.x, mapping.rows)),
                "weights": In(vector(mac.operand, mapping.multipliers)),
                "first": In(1),
                "last": In(1),
                "sums": Out(vector(array.sum, mapping.drain)),
                "valid": Out(1),
            }
        )

    def _control(self, m: Module) -> tuple[Value, Value, Signal, Signal]:
        """When sums start and are captured, the beat that leaves, and whether one does."""
        array = self.array
        # Each is one cycle early, for the copy that takes it to the lanes.
        first = register(m, self.first, "clear", cycles=array.mac.latency)
        capture = register(m, self.last, "capture", cycles=array.mac.latency + 1, reset=True)

        beat, draining = Signal(index_bits(array.beats)), Signal()
        with m.If(draining):
            count(m, beat, beat == array.beats - 1)
        m.d.sync += draining.eq(capture | draining & (beat != array.beats - 1))
        remaining = array.latency - array.mac.latency - 2
        m.d.comb += self.valid.eq(register(m, draining, "draining", cycles=remaining, reset=True))
        return first, capture, beat, draining

    def elaborate(self, platform: object) -> Module:
        m = Module()
        array, mapping = self.array, self.array.mapping
        first, capture, beat, _ = self._control(m)
        columns: list[list[Value]] = [[] for _ in range(mapping.drain)]
        for row in range(mapping.rows):
            held = list(self._row(m, row, first, capture))
            x_sum = self._x_sum(m, row, first, capture)
            x_sum = register(m, x_sum, f"row{row}_offset", cycles=array.tree_levels)
            for column, parts in enumerate(columns):
                name = f"row{row}_column{column}"
                parts.append(self._unpack(m, held[column :: mapping.drain], beat, x_sum, name))
        for column, parts in enumerate(columns):
            while len(parts) > 1:
                parts = [
                    register(
                        m, reduce(add, parts[i : i + 2]), f"column{column}_add{len(parts)}_{i}"
                    )
                    for i in range(0, len(parts), 2)
                ]
            m.d.comb += self.sums[column].eq(parts[0])
        return m

    def _row(self, m: Module, row: int, first: Value, capture: Value) -> Iterator[Value]:
        """Each lane's finished sum, in a shadow register, as a `_held`."""
        mac, lanes = self.array.mac, self.array.mapping.lanes
        pairs, singles, in_luts = self.array.row_split(row)
        weights = (self.weights[row * lanes + lane] for lane in range(lanes))
        for unit in range(pairs + singles + in_luts):
            name = f"row{row}_pe{unit}"
            if unit % _UNITS_A_COPY == 0:
                x = copy(m, self.x[row], f"{name}_x")
                clear, keep = copy(m, Cat(first, capture), f"{name}_control")
            if unit < pairs:
                low, high, wraps = mac.pair_in_dsp(m, next(weights), next(weights), x, clear, name)
                finished = [(low, Const(0), 1), (high, wraps, 0)]
            elif unit < pairs + singles:
                finished = [(mac.in_dsp(m, next(weights), x, clear, name), Const(0), 0)]
            else:
                total = mac.in_luts(m, next(weights), x, clear, name)
                finished = [(total, Const(0), mac.offsets_luts)]
            for half, (total, wraps, has_offset) in enumerate(finished):
                yield Cat(
                    hold(m, keep, total, mac.sum.bits, f"{name}_held{half}"),
                    hold(m, keep, wraps, self._held["wraps"].width, f"{name}_held_wraps{half}")
                    if mac.wraps and half
                    else Const(0, self._held["wraps"].width),
                    Const(has_offset, 1),
                )

    def _unpack(self, m: Module, held: list[Value], beat: Value, x_sum: Value, name: str) -> Value:
        """The true sum of `held[beat]`. Making a weight unsigned added a multiple of x."""
        mac, picked = self.array.mac, self._held(self._pick(m, held, beat, name))
        offset, total = (
            x_sum.shift_left(mac.weight.bits - 1),
            datapath(shape(mac.sum), f"{name}_sum"),
        )
        m.d.sync += total.eq(picked.sum - Mux(picked.offset, offset, picked.wraps))
        return total

    def _x_sum(self, m: Module, row: int, first: Value, capture: Value) -> Value:
        """The sum of a row's activations, in a shadow register."""
        mac = self.array.mac
        x = register(m, self.x[row], f"row{row}_x", cycles=mac.latency + 1)
        total = datapath(signed(mac.sum.bits - mac.weight.bits + 1), f"row{row}_x_sum")
        m.d.sync += total.eq(x + Mux(register(m, first, f"row{row}_clear"), 0, total))
        keep = register(m, capture, f"row{row}_capture")
        return hold(m, keep, total, total.shape(), f"row{row}_x_held")

    def _pick(self, m: Module, values: list[Value], beat: Value, name: str) -> Value:
        """`values[beat]`, through registered four-way multiplexers: one LUT for three bits."""
        for level in range(self.array.tree_levels):
            digit = register(
                m, beat[2 * level : 2 * level + 2], f"{name}_beat{level}", cycles=level
            )
            picked = []
            for start in range(0, len(values), 4):
                if start % (4 * _MUXES_A_COPY) == 0:
                    select = copy(m, digit, f"{name}_select{level}_{start}")
                options = values[start : start + 4]
                for bit in select:
                    options = [
                        Mux(bit, options[i + 1], options[i]) if i + 1 < len(options) else options[i]
                        for i in range(0, len(options), 2)
                    ]
                picked.append(register(m, options[0], f"{name}_pick{level}_{start}"))
            values = picked
        return values[0]
