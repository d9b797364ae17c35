"""One sample's logits to its probabilities."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...golden.logarithms import LOG_BITS, LOGARITHM
from ...golden.summary_formats import ClassFormat
from ..base import Block, datapath, hold, index_bits, register, shape
from ..memory import READ_LATENCY, ram
from ..multiply import chain_add
from .arithmetic import (
    CURVE_LATENCY,
    NORMALIZE_LATENCY,
    POWER_LATENCY,
    curve,
    normalize,
    power,
    product,
    product_latency,
)
from .totals import BEAT

EXPONENT_BITS = LOG_BITS + 5
"""Beyond these, a power is 0 in any format."""

_TO_LOGARITHM = POWER_LATENCY + 1 + NORMALIZE_LATENCY + CURVE_LATENCY


def ring_depth(outputs: int) -> int:
    """A vector, and what arrives while its logarithm is worked out."""
    return 1 << index_bits(outputs + _TO_LOGARITHM)


class _Ring(Block):
    """Stores values. `latency` cycles after `go`, it gives the oldest `live`, one a cycle."""

    latency = READ_LATENCY + 1

    def __init__(self, outputs: int, bits: int) -> None:
        self.depth, live = ring_depth(outputs), range(outputs + 1)
        ports = {"i": In(bits), "write": In(1), "go": In(1), "live": In(live)}
        super().__init__({**ports, "o": Out(bits), "beat": Out(BEAT)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head, tail = (Signal(range(self.depth), name=name) for name in ("head", "tail"))
        reading, place = Signal(), datapath(len(self.live), "place")
        last = reading & (place == self.live)
        m.d.sync += [
            head.eq(head + self.write),
            tail.eq(tail + reading),
            place.eq(Mux(self.go, 1, place + 1)),
            reading.eq(self.go | reading & ~last),
        ]
        stored = ram(
            m,
            self.depth,
            write=self.write,
            write_address=head,
            write_data=self.i,
            read=1,
            read_address=tail,
        )
        beat = register(m, Cat(reading, last), "read", cycles=READ_LATENCY, reset=True)
        m.d.comb += [self.o.eq(stored), self.beat.eq(beat)]
        return m


def _later(m: Module, beat: data.View, cycles: int, name: str) -> data.View:
    return BEAT(register(m, beat.as_value(), name, cycles=cycles, reset=True))


class Softmax(Block):
    """`ClassFormat.terms`, in three sweeps that each take one logit a cycle. It never stalls.

    The first finds the largest logit, the second sums the powers of the distances below it, and
    the third divides by that sum, as a subtraction of logarithms. `terms`, a probability, and its
    `surprise` come `READ_LATENCY` cycles after their beat on `o`.
    """

    def __init__(self, fmt: ClassFormat) -> None:
        self.fmt = fmt
        super().__init__(
            {
                "i": In(BEAT),
                "value": In(shape(fmt.value)),
                "live": In(range(fmt.outputs + 1)),
                **{name: In(field.bits) for name, field in fmt.layout.fields.items()},
                "o": Out(BEAT),
                "terms": Out(data.ArrayLayout(fmt.bits + 1, 1)),
                "surprise": Out(EXPONENT_BITS),
            }
        )

    @staticmethod
    def latency(fmt: ClassFormat) -> int:
        """From a vector's last logit to its last beat on `o`, if no class is spare."""
        scaling = _Ring.latency + product_latency(fmt.value.bits) + 1
        return 2 * (fmt.outputs - 1) + scaling + _TO_LOGARITHM + 1 + POWER_LATENCY - READ_LATENCY

    def elaborate(self, platform: object) -> Module:
        m = Module()
        below, beat = self._distances(m)
        m.submodules.distances = ring = _Ring(self.fmt.outputs, len(below))
        total_beat = _later(m, beat, POWER_LATENCY, "powered")
        wait = _TO_LOGARITHM - POWER_LATENCY - ring.latency
        go = register(m, total_beat.last, "summed", cycles=wait, reset=True)
        m.d.comb += [ring.i.eq(below), ring.write.eq(beat.valid), ring.go.eq(go)]
        m.d.comb += ring.live.eq(self.live)

        exponent = ring.o[:-1] + self._logarithm(m, below, total_beat)
        far = register(m, ring.o[-1], "far")
        exponent = register(m, exponent, "exponent")
        surprise = register(m, exponent[:EXPONENT_BITS], "early_surprise", cycles=2)
        m.d.comb += [
            self.terms[0].eq(power(m, exponent, far, self.fmt.bits, "probability")),
            self.surprise.eq(register(m, surprise, "late_surprise", cycles=POWER_LATENCY - 2)),
            self.o.eq(_later(m, ring.beat, 1 + POWER_LATENCY - READ_LATENCY, "ahead")),
        ]
        return m

    def _distances(self, m: Module) -> tuple[Value, data.View]:
        """Each logit's exponent below the largest, under a bit that says it is too far to count."""
        fmt = self.fmt
        m.submodules.logits = ring = _Ring(fmt.outputs, fmt.value.bits)
        # Raised to be unsigned, so that no distance wraps: Yosys moves the subtraction into the
        # DSP's wider pre-adder, and would lose the wrap there.
        value = Cat(self.value[:-1], ~self.value[-1])
        m.d.comb += [ring.i.eq(value), ring.write.eq(self.i.valid), ring.go.eq(self.i.last)]
        m.d.comb += ring.live.eq(self.live)
        top, first = datapath(len(value), "top"), Signal(init=1)
        with m.If(self.i.valid):
            m.d.sync += first.eq(self.i.last)
            with m.If(first | (value > top)):
                m.d.sync += top.eq(value)
        found = register(m, self.i.last, "found", cycles=ring.latency - 1)
        peak = hold(m, found, register(m, top, "was_top"), len(top), "peak")

        scaled = product(m, (peak - ring.o)[: len(top)], self.gain, "scaled")
        options = [scaled.shift_right(shift) for shift in fmt.shifts]
        below = datapath(EXPONENT_BITS + 1, "below")
        with m.Switch(self.step):
            for step, each in enumerate(options):
                with m.Default() if each is options[-1] else m.Case(step):
                    m.d.sync += [
                        below[:-1].eq(each),
                        below[-1].eq(each[min(EXPONENT_BITS, len(each)) :].any()),
                    ]
        return below, _later(m, ring.beat, product_latency(len(top)) + 1, "scaling")

    def _logarithm(self, m: Module, below: Value, beat: data.View) -> Value:
        """Of the sum of a vector's powers, which `beat` goes with. It holds until the next."""
        bits, whole_bits = self.fmt.bits, self.fmt.outputs.bit_length()
        total, within = datapath(bits + whole_bits, "total"), Signal()
        term = power(m, below[:-1], below[-1], bits, "term")
        m.d.sync += [
            within.eq(beat.valid & ~beat.last),
            total.eq(chain_add(Cat(term, 0), Cat(Mux(within, total, 0), 0))),
        ]
        zeros, fraction = normalize(m, total, whole_bits, "total")
        place = (whole_bits - 1 - zeros)[: index_bits(whole_bits)]
        place = register(m, place, "place", cycles=CURVE_LATENCY - 1)
        ready = register(m, beat.last, "has_logarithm", cycles=NORMALIZE_LATENCY + CURVE_LATENCY)
        fraction = curve(m, LOGARITHM, fraction, "logarithm", enable=ready)
        return Cat(fraction, hold(m, ready, place, len(place), "whole"))
