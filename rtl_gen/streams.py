"""The streams that join blocks, and the queues on them."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat
from ..golden.mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS
from .base import Block, datapath, vector
from .memory import ram

KEY = data.StructLayout({"seed": SEED_BITS, "number": NUMBER_BITS, "sample": SAMPLE_BITS})
"""What the noise of one pass starts from."""


def beat(fmt: IntFormat, width: int) -> data.StructLayout:
    """`width` activations in order. `last` ends a vector, and values past its end are zero."""
    return data.StructLayout({"values": vector(fmt, width), "last": 1})


def moves(port: stream.Interface) -> Value:
    return port.valid & port.ready


class Fifo(Block):
    """A queue of `depth` entries, a power of two. An entry takes three cycles from `i` to `o`.

    `level` counts the entries in storage. Up to two more wait in the output registers.
    """

    latency = 3

    def __init__(self, payload: Any, *, depth: int) -> None:
        self.depth = depth
        signature = stream.Signature(payload)
        super().__init__({"i": In(signature), "o": Out(signature), "level": Out(range(depth + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        fetched = Signal()
        advance = ~self.o.valid | self.o.ready
        push, pop = moves(self.i), advance & self.level.any()
        word = ram(
            m,
            self.depth,
            write=push,
            write_address=head,
            write_data=Value.cast(self.i.payload),
            read=advance,
            read_address=tail,
        )
        m.d.comb += [self.i.ready.eq(~self.level[-1]), self.o.payload.eq(word)]
        with m.If(push):
            m.d.sync += head.eq(head + 1)
        with m.If(pop):
            m.d.sync += tail.eq(tail + 1)
        with m.If(push != pop):
            m.d.sync += self.level.eq(Mux(push, self.level + 1, self.level - 1))
        with m.If(advance):
            m.d.sync += [fetched.eq(pop), self.o.valid.eq(fetched)]
        return m


class Skid(Block):
    """A one-cycle stage at full rate, with no logic path from `o.ready` to `i.ready`."""

    def __init__(self, payload: Any) -> None:
        signature = stream.Signature(payload)
        super().__init__({"i": In(signature), "o": Out(signature)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming = Value.cast(self.i.payload)
        held, spare = datapath(len(incoming), "held"), datapath(len(incoming), "spare")
        spare_valid = Signal()
        m.d.comb += [self.i.ready.eq(~spare_valid), self.o.payload.eq(held)]
        with m.If(~spare_valid):
            m.d.sync += spare.eq(incoming)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [self.o.valid.eq(spare_valid | self.i.valid), spare_valid.eq(0)]
            with m.If(spare_valid | self.i.valid):
                m.d.sync += held.eq(Mux(spare_valid, spare, incoming))
        with m.Elif(self.i.valid):
            m.d.sync += spare_valid.eq(1)
        return m
