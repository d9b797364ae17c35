"""The whole unit: which passes count, when an input is settled, and its frame."""

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.logarithms import LOG_BITS
from ...golden.mixer import SAMPLE_BITS
from ...golden.summary_formats import MARGIN_FRACTION_BITS, ClassFormat, SpreadFormat
from ..base import Block, datapath, hold, register, shape
from ..memory import READ_LATENCY
from ..multiply import DSP_LATENCY, dsp_multiply
from ..replay import SLOTS
from ..scheduler import TICKET, VERDICT
from ..streams import Fifo, moves
from .arithmetic import product, product_latency
from .decision import Decision
from .softmax import Softmax
from .spread import Spread, Squares
from .totals import BEAT, WORD, Totals, free

_JUDGING = Totals.latency + 3  # from a pass's last beat to the top two, their gap and its test
PAUSE = _JUDGING + 1
"""Idle cycles after a pass that may end its input, so that the next finds that decided."""

TICKETS = 8
"""Passes in the unit. They are `_JUDGING` cycles apart, or a whole vector."""

_BANKS = 2


def scale_ports(fmt: ClassFormat | SpreadFormat) -> dict[str, wiring.Member]:
    """For the fields of the memory that holds a classifier's scale."""
    fields = fmt.layout.fields if isinstance(fmt, ClassFormat) else {}
    return {name: In(field.bits) for name, field in fields.items()}


def verdict_latency(fmt: ClassFormat | SpreadFormat) -> int:
    """Cycles from the one in which a pass's last logit is taken to the one with its verdict."""
    front = Softmax.latency(fmt) if isinstance(fmt, ClassFormat) else Squares.latency
    return 1 + front + _JUDGING + 1


class SummaryUnit(Block):
    """`Network.summarize`, from the live outputs of each pass on `i`, one a cycle.

    `ticket` goes with each pass's last output. A pass counts if it is of the oldest input that
    has no frame yet, and `skip` pulses for each input that goes past the unit. `idle` says that
    every frame has left. One input's frame is worked out while the next one's passes come in.
    """

    def __init__(self, fmt: ClassFormat | SpreadFormat) -> None:
        self.fmt = fmt
        output = data.StructLayout({"value": shape(fmt.value), "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(output)),
                "ticket": In(TICKET),
                "skip": In(1),
                "idle": Out(1),
                "live": In(range(fmt.outputs + 1)),
                **scale_ports(fmt),
                "verdict": Out(VERDICT),
                "o": Out(stream.Signature(WORD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, fmt = Module(), self.fmt
        if isinstance(fmt, ClassFormat):
            front, finisher, bits = Softmax(fmt), Decision(fmt), fmt.bits
            m.d.comb += [front.live.eq(self.live), front.gain.eq(self.gain)]
            m.d.comb += front.step.eq(self.step)
        else:
            front, finisher, bits = Squares(fmt), Spread(fmt), fmt.value.bits
        totals = Totals(fmt.outputs, front.terms.shape(), bits + SAMPLE_BITS)
        tickets = Fifo(TICKET, depth=TICKETS)
        m.submodules.front, m.submodules.totals = front, totals
        m.submodules.finisher, m.submodules.tickets = finisher, tickets
        wiring.connect(m, finisher.o, wiring.flipped(self.o))

        ending, handed = moves(self.i) & self.i.payload.last, Signal()
        head = self._head(m, tickets.o, front.o.last)
        oldest, fresh = Signal(range(SLOTS)), Signal(init=1)
        # A regression discards nothing, and its first outputs may be here before their ticket.
        counts = isinstance(fmt, SpreadFormat) | (head.slot == oldest)
        m.d.comb += [
            front.i.eq(register(m, Cat(moves(self.i), ending), "taken", reset=True)),
            front.value.eq(register(m, self.i.payload.value, "value")),
            tickets.i.valid.eq(ending),
            tickets.i.payload.eq(self.ticket),
            totals.i.eq(Mux(counts, front.o.as_value(), 0)),
            totals.fresh.eq(fresh),
            totals.terms.eq(front.terms),
            totals.swap.eq(handed),
            totals.read.eq(free(self.o)),
            totals.address.eq(finisher.address),
            finisher.totals.eq(totals.finished),
            finisher.live.eq(self.live),
            handed.eq(moves(finisher.i)),
        ]
        ticket = TICKET(hold(m, front.o.last, head.as_value(), TICKET.size, "judged_ticket"))
        job = finisher.i.payload
        m.d.comb += [job.threshold.eq(ticket.threshold), job.error.eq(ticket.error)]
        with m.If(handed):
            m.d.sync += [job.count.eq(0), fresh.eq(1), finisher.i.valid.eq(0)]
        with m.Elif(totals.i.last):
            m.d.sync += [job.count.eq(job.count + 1), fresh.eq(0)]

        settled = 0
        if isinstance(front, Softmax):
            votes = totals.sums[0][bits - MARGIN_FRACTION_BITS :]
            settled = self._settled(m, votes, totals.i, ticket.margin)
            m.d.comb += finisher.entropies.eq(self._entropies(m, front, totals, handed))
        seen, kept = register(
            m, Cat(front.o.last, totals.i.last), "judging", cycles=_JUDGING, reset=True
        )
        ends = kept & (ticket.last | ticket.may_stop & settled)
        with m.If(ends):
            m.d.sync += finisher.i.valid.eq(1)
        m.d.sync += [
            oldest.eq(oldest + (ends | self.skip)),
            self.verdict.seen.eq(seen),
            self.verdict.more.eq(kept & ticket.asks & ~settled),
            self.verdict.done.eq(ends & ticket.adaptive),
        ]
        self._admit(m, ending, seen & (ticket.last | ticket.may_stop) & ~ends)
        return m

    def _head(self, m: Module, tickets: stream.Interface, done: Value) -> data.View:
        """The oldest ticket. A `Fifo` alone may leave a gap after one, where passes leave none."""
        held = Signal()
        m.d.comb += tickets.ready.eq(~held | done)
        with m.If(tickets.ready):
            m.d.sync += held.eq(tickets.valid)
        return TICKET(hold(m, tickets.ready, tickets.payload.as_value(), TICKET.size, "head"))

    def _admit(self, m: Module, ending: Value, goes_on: Value) -> None:
        """Nothing after the input stalls, so a pass that may end its input takes a bank now."""
        may_end = self.ticket.last | self.ticket.may_stop
        claimed, wait = Signal(range(_BANKS + 1)), Signal(range(PAUSE + 1))
        claim, unused, sent = register(
            m,
            Cat(ending & may_end, goes_on, moves(self.o) & self.o.payload.last),
            "banking",
            reset=True,
        )
        pauses = ending & (may_end | register(m, self.live < _JUDGING, "short"))
        rested = ~pauses & (wait <= 1)
        m.d.sync += [
            claimed.eq(claimed + claim - unused - sent),
            wait.eq(Mux(pauses, PAUSE, wait - wait.any())),
            self.i.ready.eq(rested & (claimed < _BANKS)),
            self.idle.eq(rested & (claimed == 0)),
        ]

    def _settled(self, m: Module, votes: Value, ahead: data.View, margin: Value) -> Value:
        """`Rule.settles` but for the count, `_JUDGING` cycles after a pass's last beat."""
        beat = BEAT(register(m, ahead.as_value(), "voting", cycles=Totals.latency, reset=True))
        top, second = (datapath(len(votes), name) for name in ("top", "second"))
        within = register(m, beat.valid & ~beat.last, "within", reset=True)
        beats_top = ~within | (votes > top)
        with m.If(beats_top):
            m.d.sync += top.eq(votes)
        with m.If(~within):
            m.d.sync += second.eq(0)
        with m.Elif(votes > second):
            m.d.sync += second.eq(Mux(beats_top, top, votes))
        lead = register(m, (top - second)[: len(top)], "lead")
        return register(m, lead >= margin, "settled")

    def _entropies(self, m: Module, softmax: Softmax, totals: Totals, clear: Value) -> Value:
        """The sum of the entropies of the passes that count, in the width of a class's total."""
        fmt = softmax.fmt
        low = LOG_BITS + fmt.entropy_bits - fmt.early_shift
        total = datapath(low + len(totals.sums[0]), "entropies")
        p = softmax.terms[0]
        if fmt.early_shift:
            share = product(m, p, softmax.surprise, "share")[fmt.early_shift :]
            latency = product_latency(len(p))
        else:
            share, latency = dsp_multiply(m, p, softmax.surprise, "share"), DSP_LATENCY
        counts = register(m, totals.i.valid, "counts", cycles=READ_LATENCY + latency, reset=True)
        with m.If(clear | ResetSignal()):
            m.d.sync += total.eq(0)
        with m.Elif(counts):
            m.d.sync += total.eq(total + share)
        return total[low:]
