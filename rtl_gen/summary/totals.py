"""Sums over the samples of an input."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...golden.mixer import SAMPLE_BITS
from ...golden.summary_formats import THRESHOLD_BITS, WORD_BITS
from ..base import Block, count, datapath, index_bits, register
from ..memory import READ_LATENCY, ram
from ..multiply import chain_add

BEAT = data.StructLayout({"valid": 1, "last": 1})
"""Of a stream that never stalls. `last` is high only with `valid`."""

WORD = data.StructLayout({"data": WORD_BITS, "last": 1, "error": 1})
"""Of an output frame."""

JOB = data.StructLayout({"count": SAMPLE_BITS, "threshold": THRESHOLD_BITS, "error": 1})
"""An input whose samples are all in."""


def finisher_ports(outputs: int, totals: data.Layout) -> dict[str, Any]:
    """Of a block that takes a job on `i`, reads its `Totals`, and gives its frame on `o`.

    Such a block stands still, reads and all, unless `o` is `free`.
    """
    return {
        "i": In(stream.Signature(JOB)),
        "live": In(range(outputs + 1)),
        "address": Out(index_bits(outputs)),
        "totals": In(totals),
        "o": Out(stream.Signature(WORD)),
    }


def free(port: stream.Interface) -> Value:
    """A stalled output must not keep an idle finisher from its next job."""
    return port.ready | ~port.valid


class Totals(Block):
    """For each output, the sums of its `fields` terms. A sum has `bits`, and never overflows.

    `terms` follow their beat on `i` by `READ_LATENCY` cycles, and `sums` by one more. A `fresh`
    vector starts from zero. One output's beats must be `latency + 1` cycles apart. The sums of the
    input before the last `swap` stay to be read, `READ_LATENCY` cycles of `read` after `address`.
    """

    latency = READ_LATENCY + 1

    def __init__(self, outputs: int, terms: data.ArrayLayout, bits: int) -> None:
        self.outputs, self.layout = outputs, data.ArrayLayout(bits, terms.length)
        super().__init__(
            {
                "i": In(BEAT),
                "fresh": In(1),
                "terms": In(terms),
                "sums": Out(self.layout),
                "swap": In(1),
                "read": In(1),
                "address": In(index_bits(outputs)),
                "finished": Out(self.layout),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place, bank = Signal.like(self.address, name="place"), Signal()
        with m.If(self.i.valid):
            count(m, place, self.i.last)
        m.d.sync += bank.eq(bank ^ self.swap)
        sums = datapath(self.layout, "sums")
        writing = {
            "write": register(m, self.i.valid, "write", cycles=self.latency, reset=True),
            "write_data": sums.as_value(),
        }
        written = register(m, place, "written", cycles=self.latency)
        # A RAM in LUTs has one port to read, so the finisher gets a copy.
        m.submodules.running, m.submodules.copy = running, copy = Module(), Module()
        before = ram(
            running, self.outputs, **writing, write_address=written, read=1, read_address=place
        )
        finished = ram(
            copy,
            2 * self.outputs,
            **writing,
            write_address=Cat(bank, written),
            read=self.read,
            read_address=Cat(~bank, self.address),
        )
        fresh = register(m, self.fresh, "is_fresh", cycles=READ_LATENCY)
        for total, old, term in zip(sums, self.layout(before), self.terms, strict=True):
            m.d.sync += total.eq(chain_add(Cat(term, 0), Cat(Mux(fresh, 0, old), 0)))
        m.d.comb += [self.sums.eq(sums), self.finished.eq(finished)]
        return m
