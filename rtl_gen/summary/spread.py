"""A regression's outputs to their means and variances."""

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...golden.mixer import SAMPLE_BITS
from ...golden.summary_formats import ABSTAIN_BIT, MANTISSA_BITS, WORD_BITS, SpreadFormat
from ..base import Block, datapath, register, shape
from ..memory import READ_LATENCY, ram
from ..multiply import chain_add
from .arithmetic import divide, product, product_latency
from .totals import BEAT, JOB, finisher_ports, free

TERMS = 3
_PIPELINE = 4  # cycles from an index to its bit of the spread, and from a read to its quotient
_MEAN_PIPELINE = 2


class Squares(Block):
    """`SpreadFormat.terms`, `READ_LATENCY` cycles after their beat on `o`. It never stalls."""

    latency = product_latency(WORD_BITS // 2) + 2 - READ_LATENCY
    """From a beat on `i` to its beat on `o`."""

    def __init__(self, fmt: SpreadFormat) -> None:
        terms = data.ArrayLayout(fmt.value.bits, TERMS)
        super().__init__(
            {"i": In(BEAT), "value": In(shape(fmt.value)), "o": Out(BEAT), "terms": Out(terms)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # This register gives a pass's ticket the time to get there with the pass.
        y = register(m, Cat(self.value[:-1], ~self.value[-1]), "positive")
        half = len(y) // 2
        low, high, latency = y[:half], y[half:], product_latency(half) + 1
        outer = Cat(product(m, low, low, "low"), product(m, high, high, "high"))
        upper = outer[half + 1 :] + product(m, low, high, "cross")
        square = register(m, Cat(outer[: half + 1], upper)[: 2 * len(y)], "square")
        beat = register(m, self.i.as_value(), "ahead", cycles=self.latency, reset=True)
        early = register(m, y, "early", cycles=latency - 2)  # short runs stay flip-flops
        m.d.comb += [self.terms.eq(Cat(register(m, early, "y", cycles=2), square)), self.o.eq(beat)]
        return m


class Spread(Block):
    """`SpreadFormat.words`, a bit a cycle: about 190 cycles for each output.

    `index` runs up while n * sum(y * y) - sum(y) ** 2 is formed, lowest bit first, and then down
    while that is divided by n and by n - 1. See `finisher_ports`.
    """

    def __init__(self, fmt: SpreadFormat) -> None:
        self.fmt = fmt
        totals = data.ArrayLayout(fmt.value.bits + SAMPLE_BITS, TERMS)
        super().__init__(finisher_ports(fmt.outputs, totals))
        self._low = 2 * fmt.fraction_bits + _MEAN_PIPELINE
        self._high = self._low + 2 * totals.elem_shape + _PIPELINE - 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fmt, job, index = self.fmt, datapath(JOB, "job"), Signal(range(self._high + 1))
        rising, falling, abstains = Signal(), Signal(), Signal()
        total_bit = self._bit(m, self.totals[0], index, "total_bit")
        stored = ram(
            m,
            self._high + 1,
            write=rising & free(self.o),
            write_address=index,
            write_data=self._spread(m, job.count, total_bit, index, rising),
            read=free(self.o),
            read_address=index,
        )
        real = register(m, falling & (index >= self._low), "real", cycles=READ_LATENCY)
        fewer = register(m, (job.count - 1)[:SAMPLE_BITS], "fewer")
        several = register(m, fewer.any(), "several")
        once = divide(m, stored & real, job.count, ~falling, "once")
        twice = divide(m, once, fewer, ~falling, "twice") & several
        mean_bit = divide(m, total_bit, job.count, ~falling, "mean")

        mean = datapath(fmt.value.bits + 2 * fmt.fraction_bits, "mean")
        variance, large = datapath(2 * WORD_BITS + _MEAN_PIPELINE, "variance"), Signal()
        mantissa, exponent = job.threshold[:MANTISSA_BITS], job.threshold[MANTISSA_BITS:]
        with m.If(rising):
            m.d.sync += Cat(variance[:MANTISSA_BITS], large).eq(0)
        with m.If(falling):
            m.d.sync += [
                mean.eq(Cat(mean_bit, mean)),
                variance.eq(Cat(twice, variance)),
                large.eq(large | variance[MANTISSA_BITS - 1]),
            ]
            # At this index, the bits that are in are the variance over 2 ** exponent.
            reached = (index == exponent + 1) & (large | (variance[:MANTISSA_BITS] >= mantissa))
            with m.If(mantissa.any() & (reached | ~several)):
                m.d.sync += abstains.eq(1)

        place = Signal.like(self.live, name="place")
        m.d.comb += self.address.eq(place)
        m.d.sync += [self.o.valid.eq(0), self.o.payload.error.eq(job.error)]

        def send(word: Value, then: str) -> None:
            m.d.sync += [self.o.payload.data.eq(word), self.o.valid.eq(1)]
            m.d.sync += self.o.payload.last.eq(then == "idle")
            m.next = then

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(free(self.o))
                m.d.sync += [job.eq(self.i.payload), place.eq(0)]
                m.d.sync += abstains.eq(self.i.payload.error)
                with m.If(self.i.valid):
                    m.next = "fetch"
            with m.State("fetch"):
                m.next = "fetched"
            with m.State("fetched"):
                m.d.sync += index.eq(self._low)
                m.next = "rise"
            with m.State("rise"):
                m.d.comb += rising.eq(1)
                with m.If(index == self._high):
                    m.next = "fall"
                with m.Else():
                    m.d.sync += index.eq(index + 1)
            with m.State("fall"):
                m.d.comb += falling.eq(1)
                with m.If(index == 0):
                    m.d.sync += place.eq(place + 1)
                    m.next = "mean"
                with m.Else():
                    m.d.sync += index.eq(index - 1)
            with m.State("mean"):
                send(Cat(mean[fmt.fraction_bits : -1], ~mean[-1]).as_signed(), "low")
            with m.State("low"):
                send(variance[_MEAN_PIPELINE:], "high")
            with m.State("high"):
                send(variance[-WORD_BITS:], "fetch")
                with m.If(place == self.live):
                    m.next = "samples"
            with m.State("samples"):
                send(job.count, "decision")
            with m.State("decision"):
                send(Cat(Const(0, ABSTAIN_BIT), abstains), "idle")
        return EnableInserter(free(self.o))(m)

    def _bit(self, m: Module, value: Value, index: Value, name: str) -> Value:
        return register(m, Cat(Const(0, self._low), value).bit_select(index, 1), name)

    def _spread(self, m: Module, n: Value, total_bit: Value, index: Value, rising: Value) -> Value:
        """One bit of n * sum(y * y) - sum(y) ** 2 a cycle, `_PIPELINE` cycles after its index."""
        total, low, high = self.totals
        begun = register(m, rising, "begun")

        def serial(following: Value, bits: int, name: str) -> Signal:
            """A register that is 0 until the first bit reaches it."""
            state = datapath(bits, name)
            m.d.sync += state.eq(Mux(begun, following(state), 0))
            return state

        low_bit = self._bit(m, low, index, "low_bit")
        high_bit = self._bit(m, high.shift_left(self.fmt.value.bits), index, "high_bit")
        squares = serial(lambda s: low_bit + high_bit + s[1], 2, "squares")
        late = serial(lambda _: total_bit, 1, "late_total_bit")

        def times(wide: Value, bit: Value, name: str) -> Value:
            term = Cat(Mux(bit, wide, 0), 0)
            return serial(lambda s: chain_add(Cat(s[1:], 0), term), len(term), name)[0]

        first, second = times(n, squares[0], "n_squares"), times(total, late, "total_squared")
        return serial(lambda s: first - second - s[1], 2, "spread")[0]
