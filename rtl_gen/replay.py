"""Replaying a stored vector for each of its passes, as the scheduler orders."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from .base import Block, count, index_bits, register
from .memory import READ_LATENCY, ram
from .streams import Skid, moves

SLOTS = 32

ORDER = data.StructLayout({"slot": index_bits(SLOTS), "play": 1, "retire": 1})
"""Vectors are numbered as they are stored, modulo `SLOTS`. An order plays one of them or not, and
then may retire it, which frees its room. Only a whole vector is ordered, and only the oldest is
retired."""


def replay_ports() -> dict[str, Any]:
    """`stored` pulses once for each vector, when it may be ordered."""
    return {"orders": In(stream.Signature(ORDER)), "stored": Out(1)}


class Playlist(Block):
    """Keeps a `record` of each vector, given with `close`, and hands it on with each order."""

    def __init__(self, record: data.Layout) -> None:
        item = data.StructLayout({"record": record, "play": 1, "retire": 1})
        super().__init__(
            {
                "record": In(record),
                "close": In(1),
                **replay_ports(),
                "o": Out(stream.Signature(item)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head, order = Signal(range(SLOTS)), self.orders.payload
        advance = ~self.o.valid | self.o.ready
        record = ram(
            m,
            SLOTS,
            write=self.close,
            write_address=head,
            write_data=Value.cast(self.record),
            read=advance,
            read_address=order.slot,
        )
        flags = Signal(data.ArrayLayout(3, READ_LATENCY))
        m.d.sync += [head.eq(head + self.close), self.stored.eq(self.close)]
        with m.If(advance):
            m.d.sync += flags.eq(Cat(order.play, order.retire, self.orders.valid, flags))
        m.d.comb += [
            self.orders.ready.eq(advance),
            Cat(self.o.payload, self.o.valid).eq(Cat(record, flags[-1])),
        ]
        return m


class Slots(Block):
    """The addresses of a RAM that holds `slots` vectors of `beats` words, and replays them.

    A writer takes a slot with `claim`, which it may while `free`. It then gives `beats` cycles
    of `write`, each to `write_address`. `o` has one item for each word to read. A slot is free
    again `READ_LATENCY` cycles after its last item, so a reader that takes longer must know that
    the writer does too.
    """

    def __init__(self, *, beats: int, slots: int) -> None:
        self.beats, self.slots = beats, slots
        address = index_bits(self.depth_for(beats, slots))
        self._item = data.StructLayout({"address": address, "first": 1, "last": 1})
        super().__init__(
            {
                "claim": In(1),
                "free": Out(1),
                "write": In(1),
                "write_address": Out(address),
                **replay_ports(),
                "o": Out(stream.Signature(self._item)),
            }
        )

    @staticmethod
    def depth_for(beats: int, slots: int) -> int:
        """`slots` is a power of two, from 2 to `SLOTS`."""
        return slots << index_bits(beats)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head, written = Signal(range(self.slots)), Signal(index_bits(self.beats))
        whole = written == self.beats - 1
        with m.If(self.write):
            count(m, written, whole)
            m.d.sync += head.eq(head + whole)
        m.d.sync += self.stored.eq(self.write & whole)
        m.d.comb += self.write_address.eq(Cat(written, head))

        m.submodules.skid = orders = Skid(ORDER)
        m.d.comb += [
            orders.i.payload.eq(self.orders.payload),
            orders.i.valid.eq(self.orders.valid),
            self.orders.ready.eq(orders.i.ready),
        ]
        order, beat = orders.o.payload, Signal(index_bits(self.beats))
        first, last = Signal(init=1), Signal(init=self.beats == 1)
        with m.If(moves(self.o)):
            count(m, beat, last)
            m.d.sync += [first.eq(last), last.eq((beat == self.beats - 2) | (self.beats == 1))]
        m.d.comb += [
            self.o.valid.eq(orders.o.valid & order.play),
            self.o.payload.eq(Cat(beat, order.slot[: len(head)], first, last)),
            orders.o.ready.eq(~order.play | self.o.ready & last),
        ]

        held = Signal(range(self.slots + 1))
        retired = moves(orders.o) & order.retire
        freed = register(m, retired, "freed", cycles=READ_LATENCY, reset=True)
        m.d.sync += held.eq(held + self.claim - freed)
        m.d.comb += self.free.eq(~held[-1])
        return m
