"""A classifier's totals to its summary frame."""

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In

from ...golden.logarithms import LOG_BITS, SURPRISE
from ...golden.mixer import SAMPLE_BITS
from ...golden.summary_formats import (
    ABSTAIN_BIT,
    DIGIT_BITS,
    RECIPROCAL_BITS,
    UNIT_BITS,
    ClassFormat,
    ClassWords,
)
from ..base import Block, datapath, hold, register
from ..memory import READ_LATENCY
from .arithmetic import (
    CURVE_LATENCY,
    NORMALIZE_LATENCY,
    curve,
    divide,
    normalize,
    product,
    product_latency,
)
from .totals import JOB, finisher_ports, free

_TO_OPERAND = READ_LATENCY + 1
_TO_SURPRISE = NORMALIZE_LATENCY + CURVE_LATENCY


class Decision(Block):
    """`ClassFormat.words`, in about 40 cycles and two more for each class.

    It divides once, for the count's reciprocal. One multiplier then takes turns: a class's total
    times the reciprocal is its mean, and that times its surprise is its share of the entropy.
    `entropies`, the sum of the samples' own, comes with the job. See `finisher_ports`.
    """

    def __init__(self, fmt: ClassFormat) -> None:
        self.fmt, bits = fmt, fmt.bits + SAMPLE_BITS
        ports = finisher_ports(fmt.outputs, data.ArrayLayout(bits, 1))
        super().__init__({**ports, "entropies": In(bits)})
        self._product_latency = product_latency(fmt.bits + DIGIT_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, entropies = datapath(JOB, "job"), datapath(len(self.entropies), "held_entropies")
        digits = Signal(2)  # of the count, after its first
        m.d.sync += digits.eq(0)
        for digit in range(1, SAMPLE_BITS // DIGIT_BITS):
            with m.If(job.count.word_select(digit, DIGIT_BITS).any()):
                m.d.sync += digits.eq(digit)

        idle, fetch, last, summed = Signal(), Signal(), Signal(), Signal()
        step, place = Signal(5), Signal.like(self.live, name="place")
        reciprocal = datapath(RECIPROCAL_BITS, "reciprocal")
        quotient = divide(m, Const(1), job.count, idle, "reciprocal")
        m.d.comb += [self.i.ready.eq(idle & free(self.o)), self.address.eq(place)]
        m.d.sync += [self.o.valid.eq(0), self.o.payload.error.eq(job.error)]

        def scaled(total: Value, name: str) -> Value:
            bits = self.fmt.bits + DIGIT_BITS
            return register(m, (total >> digits * DIGIT_BITS)[:bits], name)

        mean, has_mean, entropy, within = self._multiply(
            m,
            scaled(self.totals[0], "scaled_total"),
            scaled(entropies, "scaled_entropies"),
            reciprocal,
            Cat(fetch, last),
            idle,
            summed,
        )
        probability = mean[-UNIT_BITS:]
        confidence, best = self._best(m, probability, has_mean, idle)
        low = self.fmt.bits - UNIT_BITS
        information = register(m, entropy - within.shift_left(self.fmt.entropy_bits), "information")
        abstains = register(m, (confidence < job.threshold) | job.error, "abstains")
        trailer = ClassWords(
            entropy[low:],
            Mux(information[-1], 0, information[low:-1]),
            confidence,
            job.count,
            Cat(best, Const(0, ABSTAIN_BIT - len(best)), abstains),
        )

        m.d.sync += [self.o.payload.data.eq(probability), self.o.payload.last.eq(0)]
        with m.If(has_mean):
            m.d.sync += self.o.valid.eq(1)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += idle.eq(1)
                m.d.sync += [job.eq(self.i.payload), entropies.eq(self.entropies)]
                m.d.sync += [step.eq(0), place.eq(0)]
                with m.If(self.i.valid):
                    m.next = "divide"
            with m.State("divide"):
                m.d.sync += [reciprocal.eq(Cat(quotient, reciprocal)), step.eq(step + 1)]
                with m.If(step == RECIPROCAL_BITS | digits * DIGIT_BITS):
                    m.next = "fetch"
            with m.State("fetch"):
                m.d.comb += [fetch.eq(place != self.live), last.eq(place == self.live)]
                m.d.sync += place.eq(place + 1)
                m.next = "turn"
                with m.If(last):
                    m.next = "drain"
            with m.State("turn"):
                m.next = "fetch"
            with m.State("drain"), m.If(summed):
                m.next = ClassWords._fields[0]
            for (name, word), following in zip(
                trailer._asdict().items(), [*ClassWords._fields[1:], "idle"], strict=True
            ):
                with m.State(name):
                    m.d.sync += [self.o.payload.data.eq(word), self.o.valid.eq(1)]
                    m.d.sync += self.o.payload.last.eq(following == "idle")
                    m.next = following
        return EnableInserter(free(self.o))(m)

    def _multiply(
        self,
        m: Module,
        total: Value,
        entropies: Value,
        reciprocal: Value,
        fetched: Value,
        clear: Value,
        summed: Signal,
    ) -> tuple[Value, Value, Value, Value]:
        """Each mean and when it comes, their entropy, and the mean of the samples' entropies.

        `fetched` marks a class's read, and then the turn after the last class's.
        """
        fmt, latency = self.fmt, self._product_latency
        wide, narrow = Signal(len(total)), Signal(RECIPROCAL_BITS)
        result = product(m, wide, narrow, "result")
        mean = result[RECIPROCAL_BITS:][: fmt.bits]
        is_class, is_end = due = register(m, fetched, "due", cycles=_TO_OPERAND, reset=True)
        has_mean, has_within = register(m, due, "multiplied", cycles=latency, reset=True)

        zeros, fraction = normalize(m, mean, fmt.bits, "mean")
        zeros = register(m, zeros, "whole", cycles=CURVE_LATENCY)
        # A mean comes back an odd number of cycles after its total, and so between two totals.
        wait = (latency + _TO_SURPRISE + 1) % 2
        surprise = Cat(curve(m, SURPRISE, ~fraction, "surprise"), zeros)
        surprise = register(m, surprise, "late_surprise", cycles=wait)
        kept, moving = mean, has_mean
        for stage, cycles in enumerate((2, 2, wait)[: 2 + wait]):
            kept = hold(m, moving, kept, fmt.bits, f"kept{stage}")
            moving = register(m, moving, f"keeping{stage}", cycles=cycles, reset=True)
        m.d.comb += [
            wide.eq(Mux(is_class, total, Mux(is_end, entropies, kept))),
            narrow.eq(Mux(is_class | is_end, reciprocal, surprise)),
        ]

        entropy = datapath(fmt.bits + fmt.entropy_bits, "entropy")
        has_share = register(m, moving, "has_share", cycles=latency, reset=True)
        with m.If(clear):
            m.d.sync += entropy.eq(0)
        with m.Elif(has_share):
            m.d.sync += entropy.eq(entropy + result[LOG_BITS:][: len(entropy)])
        left = _TO_SURPRISE + wait + latency - 2
        m.d.comb += summed.eq(register(m, has_within, "ending", cycles=left, reset=True))
        return mean, has_mean, entropy, hold(m, has_within, mean, fmt.bits, "within")

    def _best(self, m: Module, value: Value, valid: Value, clear: Value) -> tuple[Value, Value]:
        """The largest value so far, and the place of the first such."""
        value, valid = register(m, value, "candidate"), register(m, valid, "judge", reset=True)
        top = datapath(UNIT_BITS, "confidence")
        place, best = (datapath(self.fmt.class_bits, name) for name in ("candidates", "best"))
        with m.If(clear):
            m.d.sync += Cat(top, place, best).eq(0)
        with m.Elif(valid):
            m.d.sync += place.eq(place + 1)
            with m.If(value > top):
                m.d.sync += [top.eq(value), best.eq(place)]
        return top, best
