"""Zero-skipping: a vector is stored without its zeros, and replayed."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat
from ..golden.mixer import SAMPLE_BITS
from .base import Block, count, datapath, index_bits, register, shape, vector
from .memory import READ_LATENCY, ram, ram_in_block
from .streams import Fifo, Skid, beat, moves

RECORDS = 32
_SLACK = 4  # `ready` is registered and writing takes a cycle, so three beats may be on their way
_BLOCK_DEPTH = 512


@dataclass(frozen=True)
class BufferShape:
    """Vectors of `beats` beats of `width` values, each read `folds` times for each sample."""

    fmt: IntFormat
    width: int
    beats: int
    folds: int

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
    of `1 + replays` samples, with no gap; `replays` is read with a vector's last beat. Beats
    that are all zero take no room, so sparse vectors queue many deep.
    """

    def __init__(self, buffer: BufferShape) -> None:
        self.buffer = buffer
        slot = index_bits(buffer.beats) + (buffer.width - 1).bit_length()
        self._item = data.StructLayout({"value": shape(buffer.fmt), "slot": slot, "end": 1})
        super().__init__(
            {
                "i": In(stream.Signature(beat(buffer.fmt, buffer.width))),
                "replays": In(SAMPLE_BITS),
                "o": Out(stream.Signature(self._item)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        buffer = self.buffer
        head, tail, cursor = (
            Signal(range(buffer.depth), name=n) for n in ("head", "tail", "cursor")
        )
        record = data.StructLayout({"end": len(head), "replays": SAMPLE_BITS})
        m.submodules.records = records = Fifo(record, depth=RECORDS)

        index = Signal(index_bits(buffer.beats))
        values = self.i.payload.values.as_value()
        with m.If(moves(self.i)):
            count(m, index, self.i.payload.last)
        write = register(m, moves(self.i) & values.any(), "write", reset=True)
        m.d.sync += [
            head.eq(head + write),
            self.i.ready.eq(
                ((head - tail)[: len(head)] <= buffer.depth - _SLACK)
                & (records.level <= RECORDS - _SLACK)
            ),
        ]
        m.d.comb += [
            records.i.valid.eq(
                register(m, moves(self.i) & self.i.payload.last, "close", reset=True)
            ),
            records.i.payload.end.eq(head + write),
            records.i.payload.replays.eq(register(m, self.replays, "replays_in")),
        ]

        advance = Signal()
        fold, sample = Signal(index_bits(buffer.folds)), Signal(SAMPLE_BITS)
        at_end = cursor == records.o.payload.end
        last_fold, last_sample = fold == buffer.folds - 1, sample == records.o.payload.replays
        with m.If(advance & records.o.valid):
            m.d.sync += cursor.eq(Mux(at_end, tail, cursor + 1))
            with m.If(at_end):
                count(m, fold, last_fold)
                with m.If(last_fold):
                    count(m, sample, last_sample)
                with m.If(last_fold & last_sample):
                    m.d.sync += [tail.eq(cursor), cursor.eq(cursor)]
                    m.d.comb += records.o.ready.eq(1)
        entry = ram(
            m,
            buffer.depth,
            write=write,
            write_address=head,
            write_data=register(m, Cat(values, index), "entry_in"),
            read=advance,
            read_address=cursor,
        )
        is_entry, is_end = Signal(READ_LATENCY), Signal(READ_LATENCY)
        with m.If(advance):
            m.d.sync += [
                is_entry.eq(Cat(records.o.valid & ~at_end, is_entry)),
                is_end.eq(Cat(records.o.valid & at_end, is_end)),
            ]
        m.d.comb += advance.eq(self._unpack(m, buffer.entry(entry), is_entry[-1], is_end[-1]))
        return m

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
