"""Which pass runs next."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden.mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS
from ..golden.rule import RULE_BITS
from .base import Block, index_bits, register
from .memory import ram
from .replay import ORDER, SLOTS
from .streams import KEY, Fifo, Skid, moves

_PASSED_ON = {"error": 1, "summary": 1, **{k: RULE_BITS[k] for k in ("margin", "threshold")}}

FRAME = data.StructLayout(
    {
        "seed": SEED_BITS,
        "number": NUMBER_BITS,
        "samples": SAMPLE_BITS,
        "least": SAMPLE_BITS,
        **_PASSED_ON,
    }
)
"""One input. It may stop after `least` samples unless that is 0, and must after `samples`."""

TICKET = data.StructLayout(
    {"slot": index_bits(SLOTS), "adaptive": 1, "asks": 1, "may_stop": 1, "last": 1} | _PASSED_ON
)
"""One pass, for the block at the pipeline's end. `slot` counts the frames. A frame is `adaptive`
if it may stop early, and then the last of its least passes `asks` whether more are wanted."""

VERDICT = data.StructLayout({"seen": 1, "more": 1, "done": 1})
"""Pulses from the pipeline's end. `seen` comes once for each ticket. `more` answers `asks`, and
`done` ends an adaptive frame."""

_MOST_FRAMES = SLOTS - 4  # a vector is stored before its frame comes, and retired after it goes
_SKID_ORDERS = 2


class Scheduler(Block):
    """Gives a key, an order and a ticket for each pass of each frame.

    An adaptive frame gets its least passes, and the next frame follows at once, since most
    inputs need no more. If `more` are wanted, it goes back to that frame and runs it until it is
    `done`, and then starts the frames after it again. The pipeline's end keeps a pass only if
    its slot is that of the oldest unanswered frame, so results do not depend on timing. Passes
    of a frame that is not adaptive are always kept.

    `window` bounds the passes under way while a frame is adaptive, and so those discarded.
    `tickets` bounds them always. `busy` is high while there are any.

    An `eager` mixer takes keys further ahead than its layer takes orders, so those then queue here.
    """

    def __init__(self, *, window: int, tickets: int, eager: bool = False) -> None:
        self.window, self.depth, self.eager = window, tickets, eager
        super().__init__(
            {
                "frames": In(stream.Signature(FRAME)),
                "stored": In(1),
                "orders": Out(stream.Signature(ORDER)),
                "keys": Out(stream.Signature(KEY)),
                "tickets": Out(stream.Signature(TICKET)),
                "verdict": In(VERDICT),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.tickets = tickets = Fifo(TICKET, depth=self.depth)
        wiring.connect(m, tickets.o, wiring.flipped(self.tickets))
        orders, most_frames = self.orders, _MOST_FRAMES
        if self.eager:
            m.submodules.skid = skid = Skid(ORDER)
            wiring.connect(m, skid.o, wiring.flipped(self.orders))
            orders, most_frames = skid.i, _MOST_FRAMES - _SKID_ORDERS
        received, whole, current, oldest = (
            Signal(range(SLOTS), name=name) for name in ("received", "whole", "current", "oldest")
        )
        frame = FRAME(
            ram(
                m,
                SLOTS,
                write=moves(self.frames),
                write_address=received,
                write_data=Value.cast(self.frames.payload),
                read=1,
                read_address=current,
            )
        )
        sample, under_way = Signal(SAMPLE_BITS), Signal(range(self.depth + Fifo.latency + 1))
        answered = Signal(range(SLOTS))  # adaptive frames that are done, and not yet retired
        wanted, extending, resuming, retiring = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [
            received.eq(received + moves(self.frames)),
            whole.eq(whole + self.stored),
            self.frames.ready.eq((received - oldest)[: len(oldest)] < most_frames),
            under_way.eq(under_way + moves(tickets.i) - self.verdict.seen),
            answered.eq(answered + self.verdict.done - retiring),
        ]
        with m.If(self.verdict.more):
            m.d.sync += wanted.eq(1)

        taken = (sample + 1)[:SAMPLE_BITS]
        adaptive = register(m, frame.least.any() & (frame.least < frame.samples), "adaptive")
        asks = register(m, taken == frame.least, "at_least") & adaptive
        last = register(m, taken == frame.samples, "at_most")
        has_window = register(m, under_way < self.window, "has_window")
        ticket, order, key = tickets.i.payload, orders.payload, self.keys.payload
        m.d.comb += [
            Cat(key.seed, key.number, key.sample).eq(Cat(frame.seed, frame.number, sample)),
            *(ticket[name].eq(frame[name]) for name in _PASSED_ON),
            ticket.slot.eq(current),
            self.busy.eq(under_way.any()),
            Cat(ticket.adaptive, ticket.asks, ticket.last).eq(Cat(adaptive, asks, last)),
            ticket.may_stop.eq(asks | extending),
        ]
        outputs = orders, self.keys, tickets.i
        for port in outputs:
            with m.If(port.ready):
                m.d.sync += port.valid.eq(0)
        sending = Cat(port.valid for port in outputs)

        with m.FSM():
            with m.State("choose"):
                with m.If(answered.any() & extending):
                    m.d.sync += [current.eq(current + 1), sample.eq(0), extending.eq(0)]
                with m.Elif(answered.any()):
                    m.d.comb += retiring.eq(1)
                    m.d.sync += [order.eq(Cat(oldest, 0, 1)), orders.valid.eq(1)]
                    m.next = "retire"
                with m.Elif(wanted):
                    m.d.sync += [current.eq(oldest), wanted.eq(0), Cat(extending, resuming).eq(-1)]
                with m.Elif((current != received) & (current != whole)):
                    m.next = "fetch"
            with m.State("retire"), m.If(~orders.valid):
                m.d.sync += oldest.eq(oldest + 1)
                m.next = "choose"
            with m.State("fetch"):
                m.next = "fetched"
            with m.State("fetched"):
                with m.If(resuming):
                    m.d.sync += [sample.eq(frame.least), resuming.eq(0)]
                with m.Else():
                    m.next = "issue"
            with m.State("issue"):
                with m.If(answered.any() | wanted):
                    m.next = "choose"
                # A frame that cannot be taken back waits for those that can.
                with m.Elif(adaptive & has_window | ~adaptive & (current == oldest)):
                    m.d.sync += [order.eq(Cat(current, 1, last & ~adaptive)), sending.eq(-1)]
                    m.next = "send"
            with m.State("send"), m.If(~sending.any()):
                m.d.sync += [sample.eq(taken), oldest.eq(oldest + order.retire)]
                with m.If(asks | last):
                    m.d.sync += [current.eq(current + 1), sample.eq(0), extending.eq(0)]
                m.next = "choose"
        return m
