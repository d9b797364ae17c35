"""A queue of vectors in one RAM, from which each is read for every fold of every pass."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat
from .base import Block, count, index_bits, register
from .memory import READ_LATENCY, ram, ram_in_block
from .replay import SLOTS, Playlist, replay_ports
from .streams import Fifo, beat, moves

_BLOCK_DEPTH = 512


@dataclass(frozen=True)
class RingShape(ABC):
    """Vectors of `beats` beats of `width` values, each read `folds` times for each pass."""

    fmt: IntFormat
    width: int
    beats: int
    folds: int
    replays: bool

    stores_end: ClassVar[bool]
    """Whether the item that ends a vector has an entry, which is written as the vector closes."""

    @property
    @abstractmethod
    def entry(self) -> data.StructLayout: ...

    @property
    @abstractmethod
    def entries(self) -> int:
        """Of a vector with no zero."""

    @property
    @abstractmethod
    def slack(self) -> int:
        """The entries that may still come once the input has been stopped, and one more."""

    @property
    def record(self) -> data.StructLayout:
        """Where a vector's entries lie. The length leaves out its end."""
        return data.StructLayout(
            {"start": index_bits(self.depth), "length": self.entries.bit_length()}
        )

    @cached_property
    def depth(self) -> int:
        """Two dense vectors at the least. A block RAM is used whole."""
        depth = max(1 << index_bits(2 * self.entries + self.slack), 32)
        return max(depth, _BLOCK_DEPTH) if ram_in_block(depth, self.entry.size) else depth


@lru_cache(1 << 12)
def ring_ram(ring: RingShape) -> tuple[int, int]:
    """Its depth and width. Amaranth is slow to size a layout, and a planner asks often."""
    return ring.depth, ring.entry.size


class Ring(Block):
    """Takes vectors on `i`, and gives each as items on `o`, of which the last has `end` set.

    That is repeated `folds` times for each pass, with no gap. A ring that `replays` has a pass
    for each order, and any other has one for each vector. Subclasses say what an entry is.
    """

    def __init__(self, buffer: RingShape, item: data.Layout, **ports: wiring.Member) -> None:
        self.buffer = buffer
        super().__init__(
            {
                "i": In(stream.Signature(beat(buffer.fmt, buffer.width))),
                **(replay_ports() if buffer.replays else {}),
                "o": Out(stream.Signature(item)),
                **ports,
            }
        )

    def _store(
        self, m: Module, entry: Value, write: Value, close: Value, advance: Value
    ) -> tuple[Value, data.View, Value, Value]:
        """Keep `entry`, if `write` is high in the next cycle. `close` then ends its vector.

        Returns whether there is room for more; and what is being read, whether that is an entry
        before the end, and whether it is the end. The next is read on `advance`.
        """
        buffer = self.buffer
        head, tail = (Signal(range(buffer.depth), name=name) for name in ("head", "tail"))
        filled = Signal(buffer.record["length"].shape)
        m.d.sync += [head.eq(head + write), filled.eq(Mux(close, 0, filled + write))]
        length = filled if buffer.stores_end else filled + write
        passes, has_room = self._passes(m, close, length, head - filled, tail)
        has_room &= (head - tail)[: len(head)] <= buffer.depth - buffer.slack

        this = passes.payload
        fold, offset = Signal(index_bits(buffer.folds)), Signal.like(filled, name="offset")
        at_end, last_fold = offset == this.length, fold == buffer.folds - 1
        playing = passes.valid & this.play
        with m.If(advance & playing):
            count(m, offset, at_end)
            with m.If(at_end):
                count(m, fold, last_fold)
        m.d.comb += passes.ready.eq(~this.play | advance & at_end & last_fold)
        with m.If(moves(passes) & this.retire):
            m.d.sync += tail.eq(this.start + this.length + buffer.stores_end)
        word = ram(
            m,
            buffer.depth,
            write=write,
            write_address=head,
            write_data=register(m, entry, "entry_in"),
            read=advance,
            read_address=this.start + offset,
        )
        is_entry, is_end = Signal(READ_LATENCY), Signal(READ_LATENCY)
        with m.If(advance):
            m.d.sync += [
                is_entry.eq(Cat(playing & ~at_end, is_entry)),
                is_end.eq(Cat(playing & at_end, is_end)),
            ]
        return has_room, buffer.entry(word), is_entry[-1], is_end[-1]

    def _passes(
        self, m: Module, close: Value, length: Value, start: Value, tail: Value
    ) -> tuple[stream.Interface, Value]:
        """Where each pass's entries lie, and whether there is room to record another vector."""
        record = self.buffer.record
        item = data.StructLayout({**record.members, "play": 1, "retire": 1})
        passes = stream.Signature(item).create(path=("passes",))
        if self.buffer.replays:
            m.submodules.records = records = Playlist(record)
            wiring.connect(m, wiring.flipped(self.orders), records.orders)
            m.d.comb += [
                records.close.eq(close),
                records.record.start.eq(start),
                records.record.length.eq(length),
                self.stored.eq(records.stored),
                passes.payload.eq(records.o.payload),
            ]
            has_room = Const(1)  # the scheduler takes no more frames than there are slots
        else:
            m.submodules.records = records = Fifo(record["length"].shape, depth=SLOTS)
            m.d.comb += [
                records.i.valid.eq(close),
                records.i.payload.eq(length),
                passes.payload.eq(Cat(tail, records.o.payload, 1, 1)),
            ]
            has_room = records.level <= SLOTS - self.buffer.slack
        m.d.comb += [passes.valid.eq(records.o.valid), records.o.ready.eq(passes.ready)]
        return passes, has_room
