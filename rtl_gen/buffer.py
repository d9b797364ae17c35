"""Zero-skipping: a vector is stored without its zeros, and replayed."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat
from .base import Block, count, datapath, index_bits, register, shape, vector
from .memory import READ_LATENCY, ram, ram_in_block
from .replay import SLOTS, Playlist, replay_ports
from .streams import Fifo, Skid, beat, moves

_SLACK = 4  # `ready` is registered and writing takes a cycle, so three beats may be on their way
_BLOCK_DEPTH = 512


@dataclass(frozen=True)
class BufferShape:
    """Vectors of `beats` beats of `width` values, each read `folds` times for each pass."""

    fmt: IntFormat
    width: int
    beats: int
    folds: int
    replays: bool

    @property
    def record(self) -> data.StructLayout:
        """Where a vector's entries lie."""
        return data.StructLayout(
            {"start": index_bits(self.depth), "length": self.beats.bit_length()}
        )

    @property
    def entry(self) -> data.StructLayout:
        return data.StructLayout(
            {"values": vector(self.fmt, self.width), "beat": index_bits(self.beats)}
        )

    @property
    def depth(self) -> int:
        """Two dense vectors at the least. A block RAM is used whole."""
        depth = max(1 << index_bits(2 * self.beats + _SLACK), 32)
        return max(depth, _BLOCK_DEPTH) if ram_in_block(depth, self.entry.size) else depth


class SparseBuffer(Block):
    """Takes vectors on `i`, and gives their non-zero values on `o` in order, one a cycle.

    After the values comes one item with `end` set. The whole is repeated `folds` times for each
    pass, with no gap. A buffer that `replays` has a pass for each order, and any other has one
    for each vector. Beats that are all zero take no room, so sparse vectors queue many deep.
    """

    def __init__(self, buffer: BufferShape) -> None:
        self.buffer = buffer
        slot = index_bits(buffer.beats) + (buffer.width - 1).bit_length()
        self._item = data.StructLayout({"value": shape(buffer.fmt), "slot": slot, "end": 1})
        super().__init__(
            {
                "i": In(stream.Signature(beat(buffer.fmt, buffer.width))),
                **(replay_ports() if buffer.replays else {}),
                "o": Out(stream.Signature(self._item)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        buffer = self.buffer
        head, tail = (Signal(range(buffer.depth), name=name) for name in ("head", "tail"))
        index, values = Signal(index_bits(buffer.beats)), self.i.payload.values.as_value()
        with m.If(moves(self.i)):
            count(m, index, self.i.payload.last)
        write = register(m, moves(self.i) & values.any(), "write", reset=True)
        close = register(m, moves(self.i) & self.i.payload.last, "close", reset=True)
        filled = Signal(buffer.record["length"].shape)
        m.d.sync += [head.eq(head + write), filled.eq(Mux(close, 0, filled + write))]
        passes, has_room = self._passes(m, close, filled + write, head - filled, tail)
        m.d.sync += self.i.ready.eq(
            ((head - tail)[: len(head)] <= buffer.depth - _SLACK) & has_room
        )

        advance, this = Signal(), passes.payload
        fold, offset = Signal(index_bits(buffer.folds)), Signal.like(filled, name="offset")
        at_end, last_fold = offset == this.length, fold == buffer.folds - 1
        playing = passes.valid & this.play
        with m.If(advance & playing):
            count(m, offset, at_end)
            with m.If(at_end):
                count(m, fold, last_fold)
        m.d.comb += passes.ready.eq(~this.play | advance & at_end & last_fold)
        with m.If(moves(passes) & this.retire):
            m.d.sync += tail.eq(this.start + this.length)
        entry = ram(
            m,
            buffer.depth,
            write=write,
            write_address=head,
            write_data=register(m, Cat(values, index), "entry_in"),
            read=advance,
            read_address=this.start + offset,
        )
        is_entry, is_end = Signal(READ_LATENCY), Signal(READ_LATENCY)
        with m.If(advance):
            m.d.sync += [
                is_entry.eq(Cat(playing & ~at_end, is_entry)),
                is_end.eq(Cat(playing & at_end, is_end)),
            ]
        m.d.comb += advance.eq(self._unpack(m, buffer.entry(entry), is_entry[-1], is_end[-1]))
        return m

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
            has_room = records.level <= SLOTS - _SLACK
        m.d.comb += [passes.valid.eq(records.o.valid), records.o.ready.eq(passes.ready)]
        return passes, has_room

    def _unpack(self, m: Module, entry: data.View, is_entry: Value, is_end: Value) -> Value:
        """Send each non-zero value of `entry` to `o`. Returns when the next entry is taken."""
        width = self.buffer.width
        m.submodules.skid = skid = Skid(self._item)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        held, waiting, end = datapath(self.buffer.entry, "held"), Signal(width), Signal()
        position = Signal(range(width))
        later = Cat(waiting[i] & waiting[:i].any() for i in range(width))
        for i in reversed(range(width)):
            with m.If(waiting[i]):
                m.d.comb += position.eq(i)
        m.d.comb += [
            skid.i.valid.eq(waiting.any() | end),
            skid.i.payload.value.eq(held.values[position]),
            skid.i.payload.slot.eq(Cat(position, held.beat)),
            skid.i.payload.end.eq(end),
        ]
        take = skid.i.ready & ~later.any()
        with m.If(take):
            m.d.sync += [waiting.eq(0), end.eq(is_end)]
            with m.If(is_entry):
                m.d.sync += [held.eq(entry), waiting.eq(Cat(v.any() for v in entry.values))]
        with m.Elif(skid.i.ready):
            m.d.sync += waiting.eq(later)
        return take
