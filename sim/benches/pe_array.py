"""`PeArray` against plain integer dot products."""

from itertools import product
from typing import Any

import cocotb
import numpy as np

from ...golden.aliases import Ints
from .common import compare, drive, load_job, pack, random_values, unpack


async def _check(dut: Any, jobs: list[tuple[Ints, Ints]]) -> None:
    """Each job is `x[step, row]` and `weights[step, row, lane]`. They run as close as allowed."""
    array, latency = load_job()
    mac, mapping = array.mac, array.mapping
    x, weights, first, last = [], [0], [], []
    for xs, ws in jobs:
        idle = max(array.beats - len(xs), 0)
        x += [0] * idle + [pack(step, mac.x.bits) for step in xs]
        weights += [-1 % (1 << len(dut.weights))] * idle + [
            pack(w.ravel(), mac.weight.bits) for w in ws
        ]
        first += [0] * idle + [1] + [0] * (len(xs) - 1)
        last += [0] * (idle + len(xs) - 1) + [1]
    rest = [0] * (latency + array.beats + 2)
    inputs = {"x": x, "weights": weights[:], "first": first, "last": last}
    seen = await drive(
        dut, {k: (v + rest)[: len(x) + len(rest)] for k, v in inputs.items()}, ["valid", "sums"]
    )
    due = np.add.outer(np.flatnonzero(last) + latency, np.arange(array.beats))
    compare(np.flatnonzero(seen["valid"]).tolist(), due, ["sum", "beat"], "cycle of valid: ")
    got = [
        v for cycle in due.ravel() for v in unpack(seen["sums"][cycle], array.sum, mapping.drain)
    ]
    compare(got, np.array([np.einsum("sr,srl->l", xs, ws) for xs, ws in jobs]), ["sum", "lane"])


@cocotb.test()
async def random_sums(dut: Any) -> None:
    array, _ = load_job()
    rng, mac, mapping = np.random.default_rng(0), array.mac, array.mapping
    await _check(
        dut,
        [
            (
                random_values(rng, mac.x, (steps, mapping.rows)),
                random_values(rng, mac.weight, (steps, mapping.rows, mapping.lanes)),
            )
            for steps in (1, 1, mac.terms, *rng.integers(1, min(mac.terms, 40), 12, endpoint=True))
        ],
    )


@cocotb.test()
async def longest_sums_of_extremes(dut: Any) -> None:
    """Every corner of x, of a low lane's weight and of its neighbour's, for all the terms."""
    array, _ = load_job()
    mac, mapping = array.mac, array.mapping
    ends, shape = (mac.weight.min, mac.weight.max), (mac.terms, mapping.rows)
    await _check(
        dut,
        [
            (
                np.full(shape, x),
                np.broadcast_to(np.resize(pair, mapping.lanes), (*shape, mapping.lanes)),
            )
            for x in {mac.x.min, mac.x.max} - {0}
            for pair in product(ends, ends)
        ],
    )
