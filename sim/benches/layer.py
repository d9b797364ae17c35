"""A layer against `golden.Layer`: its sums before any rounding, and its outputs."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from ...golden import Keys
from ...golden.aliases import Ints
from ...golden.mixer import NUMBER_BITS, SAMPLE_BITS, SEED_BITS
from ...rtl_gen.layer_block import layer_ports
from ...rtl_gen.replay import ORDER, SLOTS
from ...rtl_gen.streams import KEY
from ..stimuli import corner_inputs, dense_inputs, in_every_row, sparse_inputs
from .common import Mismatch, compare, load_job, pack, pauses, read, start_clock, unpack
from .ports import Sink, Source

_INPUTS_A_VARIANCE = 16


def _orders(count: int, replays: int) -> list[tuple[int, bool, bool]]:
    """Each order's vector, and whether it plays and retires it.

    Every third vector is played once more after the next one's first pass, and retired apart.
    """
    orders = [(k, True, n == replays) for k in range(count) for n in range(replays + 1)]
    for k in reversed(range(1, count - 1, 3)):
        end = (k + 1) * (replays + 1)
        orders[end - 1 : end] = [(k, True, False), (k + 1, True, False), (k, True, False)]
        orders.insert(end + 2, (k, False, True))
    return orders


def _schedule(
    dut: Any, sources: dict[str, Source], frames: list[list[int]], orders: Any
) -> Iterator[None]:
    """As the scheduler does: order only whole vectors, and hold fewer than there are slots.

    It takes a step at each rising edge.
    """
    waiting, sent, stored = deque(orders), 0, 0
    retiring: deque[int] = deque()
    given = retired = 0
    while waiting:
        while sent < min(retired + SLOTS - 2, len(frames)):
            sources["i"].words += frames[sent]
            sent += 1
        yield
        stored += read(dut.stored)
        if retiring and retiring[0] < sources["orders"].taken:
            retiring.popleft()
            retired += 1
        while waiting and waiting[0][0] < stored:
            vector, play, retire = waiting.popleft()
            order = ORDER.const({"slot": vector % SLOTS, "play": play, "retire": retire})
            sources["orders"].words.append(order.as_bits())
            retiring += [given] * retire
            given += 1


async def check(
    dut: Any,
    x: Ints,
    *,
    replays: int = 0,
    stalls: float = 0,
    held: str | None = None,
    silence: int = 300,
) -> None:
    """Run each row of `x` for `1 + replays` passes. `held` names an output that waits at first.

    It waits until no sum has come for two passes' time, or for `silence` cycles.
    """
    layer, design, _ = load_job()
    spec, drain = layer.spec, layer.mapping.drain
    orders = _orders(len(x), replays)
    of = np.array([vector for vector, play, _ in orders if play])
    rng, passes = np.random.default_rng(len(x)), len(of)
    keys = Keys(
        *(rng.integers(0, 1 << bits, passes) for bits in (SEED_BITS, NUMBER_BITS, SAMPLE_BITS))
    )
    key_words = [
        KEY.const({"seed": s, "number": n, "sample": k}).as_bits()
        for s, n, k in zip(
            keys.seed.tolist(), keys.number.tolist(), keys.sample.tolist(), strict=True
        )
    ] * spec.weight.bayesian

    start_clock(dut.clk)
    dut.rst.value = 1
    ports, edge = layer_ports(design), RisingEdge(dut.clk)
    sources = {name: Source(dut, name) for name in ports if name in ("i", "orders", "key_i")}
    sinks = {name: Sink(dut, name) for name in ports if name in ("o", "key_o")}
    await edge
    dut.rst.value = 0
    await edge
    frames = [
        [pack(values, spec.x.bits) for values in row.reshape(-1, design.width)]
        for row in np.pad(x, ((0, 0), (0, -spec.takes % design.width)))
    ]
    for beats in frames:
        beats[-1] |= 1 << design.width * spec.x.bits
    schedule = _schedule(dut, sources, frames, orders if design.replays else [])
    if not design.replays:
        sources["i"].words += (word for vector in of for word in frames[vector])
    if key_words:
        sources["key_i"].words += key_words

    ends: list[Source | Sink] = [*sources.values(), *sinks.values()]
    for seed, end in enumerate(ends if stalls else ()):
        end.pauses = pauses(seed, stalls)
    words, keys_out = sinks["o"].words, sinks["key_o"].words if key_words else []
    if stopped := sinks.get(held or ""):
        stopped.held = True
    sums: list[int] = []

    async def cycle() -> bool:
        """Whether it brought sums."""
        await edge
        for end in ends:
            end.step()
        next(schedule, None)
        return bool(read(dut.sums_valid))

    beats_out = -(-spec.gives // drain)
    patience, quiet = design.slowest + design.drain_latency, 0
    for _ in range(20 * (passes + 2) * patience):
        quiet += 1
        if await cycle():
            sums += unpack(read(dut.sums), design.sum, design.sums_a_cycle)
            quiet = 0
        if stopped and quiet > min(2 * patience, silence):
            stopped.held = False
        summed = len(sums) >= passes * spec.positions * spec.outputs  # a pool may drop the last
        if summed and len(keys_out) >= len(key_words) and len(words) >= passes * beats_out:
            break
    else:
        raise Mismatch(f"the layer stopped after {len(words)} output beats")
    for _ in range(2 * design.drain_latency):
        await cycle()

    expected = layer.sums(x, keys, design.index, of)
    padded = spec.outputs + -spec.outputs % design.sums_a_cycle
    real = [total for i, total in enumerate(sums) if i % padded < spec.outputs]
    compare(real, expected, ("pass", "output"), "sum of ")
    y = np.pad(layer.activate(expected), ((0, 0), (0, -spec.gives % drain)))
    compare([v for w in words for v in unpack(w, spec.y, drain)], y, ("pass", "output"))
    last = np.arange(len(words)) % beats_out == beats_out - 1
    compare([w >> drain * spec.y.bits for w in words], last.astype(int), ["last flag of beat"])
    if keys_out != key_words:
        raise Mismatch("the keys that left differ from those that entered")


@cocotb.test()
async def every_word(dut: Any) -> None:
    """Dense inputs read every word of every memory, whatever the layers before can produce."""
    layer, _, _ = load_job()
    spec = layer.spec
    x, replays = dense_inputs(spec)
    if layer.mapping.shared:
        # One sigma moves a root only if few others are in the same sum.
        groups = np.arange(spec.inputs) // _INPUTS_A_VARIANCE
        x, replays = np.concatenate([x, spec.x.max * (groups == np.unique(groups)[:, None])]), 2
    await check(dut, in_every_row(x, layer.mapping), replays=replays)


@cocotb.test()
async def extremes_under_stalls(dut: Any) -> None:
    layer, _, density = load_job()
    x = np.concatenate([corner_inputs(layer), sparse_inputs(layer.spec, 4, density)])
    await check(dut, x, stalls=0.3)


@cocotb.test()
@cocotb.parametrize(held=["o", "key_o"])
async def queues_fill(dut: Any, held: str) -> None:
    """Nothing is lost when an output is held until the layer has had to stop its input."""
    layer, design, density = load_job()
    queued = SLOTS if held == "key_o" else design.queue_depth // layer.mapping.beats(layer.spec)
    count = queued + (0 if design.replays else SLOTS) + 10
    values = 2 if held == "key_o" else 8  # a key is a key, however short its pass
    x = sparse_inputs(layer.spec, count, min(density, values / layer.spec.inputs))
    await check(dut, x, held=held)
