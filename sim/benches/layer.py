"""`DenseLayer` against `golden.Layer`: its sums before any rounding, and its outputs."""

from typing import Any, ClassVar

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from ...golden import Keys
from ...golden.aliases import Ints
from ...golden.mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS
from ...rtl_gen.buffer import RECORDS
from ...rtl_gen.streams import KEY
from ...rtl_gen.timing import slowest_pass
from ..stimuli import corner_inputs, dense_inputs, sparse_inputs
from .common import (
    Mismatch,
    compare,
    load_job,
    pack,
    pauses,
    read,
    start_clock,
    unpack,
    watch_stream,
)


class _Stream(AxiStreamBus):  # type: ignore[misc]
    _signals: ClassVar = {"tdata": "payload"}
    _optional_signals: ClassVar = {"tvalid": "valid", "tready": "ready"}


async def _check(
    dut: Any, x: Ints, *, replays: int = 0, stalls: float = 0, held: str | None = None
) -> None:
    layer, design, _ = load_job()
    spec, drain = layer.spec, layer.mapping.drain
    rng, passes = np.random.default_rng(len(x)), len(x) * (replays + 1)
    keys = Keys(
        *(rng.integers(0, 1 << bits, passes) for bits in (SEED_BITS, NUMBER_BITS, SAMPLE_BITS))
    )
    key_words = [
        KEY.const({"seed": s, "number": n, "sample": k, "last": k & 1, "error": n & 1}).as_bits()
        for s, n, k in zip(
            keys.seed.tolist(), keys.number.tolist(), keys.sample.tolist(), strict=True
        )
    ]

    start_clock(dut.clk)
    dut.rst.value, dut.replays.value = 1, replays
    ends = [
        kind(_Stream.from_prefix(dut, name), dut.clk, dut.rst, byte_lanes=1)
        for kind, name in zip(
            [AxiStreamSource] * 2 + [AxiStreamSink] * 2, ("i", "key_i", "o", "key_o"), strict=True
        )
    ]
    source, key_source, sink, key_sink = ends
    for end in ends:
        end.log.setLevel("WARNING")
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    await RisingEdge(dut.clk)
    cocotb.start_soon(watch_stream(dut.clk, lambda: True, dut.o_valid, dut.o_ready, dut.o_payload))
    for row in np.pad(x, ((0, 0), (0, -spec.inputs % design.width))):
        beats = [pack(values, spec.x.bits) for values in row.reshape(-1, design.width)]
        beats[-1] |= 1 << design.width * spec.x.bits
        source.send_nowait(beats)
    key_source.send_nowait(key_words)

    for seed, end in enumerate(ends if stalls else ()):
        end.set_pause_generator(pauses(seed, stalls))
    sink.pause, key_sink.pause = held == "o", held == "key_o"
    sums, patience, quiet = [], slowest_pass(design) + design.drain_latency, 0
    for _ in range(20 * (passes + 2) * patience):
        if held:
            quiet = 0 if read(dut.i_ready) or read(dut.sums_valid) else quiet + 1
            if quiet > min(patience, 100):
                sink.pause, key_sink.pause, held = False, False, None
        await RisingEdge(dut.clk)
        if read(dut.sums_valid):
            sums += unpack(read(dut.sums), spec.sum, drain)
        if sink.count() >= passes * layer.mapping.beats(spec) and key_sink.count() >= passes:
            break
    else:
        raise Mismatch(f"the layer stopped after {sink.count()} output beats")
    await ClockCycles(dut.clk, 2 * design.drain_latency)

    expected = layer.sums(np.repeat(x, replays + 1, axis=0), keys, design.index)
    padded = layer.mapping.beats(spec) * drain
    real = [total for i, total in enumerate(sums) if i % padded < spec.outputs]
    axes = "input", "sample", "output"
    compare(real, expected.reshape(len(x), replays + 1, -1), axes, "sum of ")
    words = sink.read_nowait()
    y = np.pad(layer.activate(expected), ((0, 0), (0, padded - spec.outputs)))
    compare(
        [v for w in words for v in unpack(w, spec.y, drain)],
        y.reshape(len(x), replays + 1, -1),
        axes,
    )
    last = np.arange(len(words)) % (padded // drain) == padded // drain - 1
    compare([w >> drain * spec.y.bits for w in words], last.astype(int), ["last flag of beat"])
    if key_sink.read_nowait() != key_words:
        raise Mismatch("the keys that left differ from those that entered")


@cocotb.test()
async def every_word(dut: Any) -> None:
    """Dense inputs read every word of every memory, whatever the layers before can produce."""
    layer, _, _ = load_job()
    x, replays = dense_inputs(layer.spec)
    await _check(dut, x, replays=replays)


@cocotb.test()
async def extremes_under_stalls(dut: Any) -> None:
    layer, _, density = load_job()
    x = np.concatenate([corner_inputs(layer), sparse_inputs(layer.spec, 4, density)])
    await _check(dut, x, stalls=0.3)


@cocotb.test()
@cocotb.parametrize(held=["o", "key_o"])
async def queues_fill(dut: Any, held: str) -> None:
    """Nothing is lost when an output is held until the layer has had to stop its input."""
    layer, design, density = load_job()
    queued = RECORDS if held == "key_o" else design.queue_depth // layer.mapping.beats(layer.spec)
    x = sparse_inputs(layer.spec, queued + RECORDS + 10, min(density, 8 / layer.spec.inputs))
    await _check(dut, x, held=held)
