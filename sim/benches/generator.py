"""`UniformGenerator` and `WeightGenerator` against golden's noise for the same seed."""

from typing import Any

import cocotb
import numpy as np

from ...golden import IntFormat, Keys
from ...golden.mixer import WARM_UP
from ...rtl_gen import WeightGenerator
from .common import Mismatch, compare, drive, load_job, pack, random_values, unpack

_CYCLES = 300


@cocotb.test()
@cocotb.parametrize(seed=[0, 1, 2**32 - 1])
async def follows_golden_under_stalls(dut: Any, seed: int) -> None:
    (source, fmt), latency = load_job()
    rng, cycles = np.random.default_rng(seed), WARM_UP + source.seed_words + _CYCLES
    step = rng.random(cycles) < 0.7
    step[-latency:] = False
    # The seed counts only during the reset, and a step only once the generator is ready.
    inputs = {"step": step.tolist(), "seed": rng.integers(0, 2**32, cycles).tolist()}
    if fmt:
        mu, sigma = (random_values(rng, f, (cycles, source.lanes)) for f in (fmt.mu, fmt.sigma))
        inputs["mu"] = [pack(row, fmt.mu_bits) for row in mu]
        inputs["sigma"] = [pack(row, fmt.sigma_bits) for row in sigma]
    port, shown = ("weights", fmt.sampled) if fmt else ("words", IntFormat(source.bits))
    seen = await drive(dut, inputs, ["ready", "valid", port], in_reset={"seed": seed})
    if not all(seen["ready"][-_CYCLES:]):
        raise Mismatch("the generator was not ready in time")

    taken = np.flatnonzero(step & np.array(seen["ready"], bool))
    compare(np.flatnonzero(seen["valid"]).tolist(), taken + latency, ["step"], "cycle of valid: ")
    expected = source.run(source.states(Keys.grid(seed, np.arange(1), 1), 0), len(taken))[0]
    if fmt:
        fetched = taken + WeightGenerator.fetch_latency
        expected = fmt.sample(mu[fetched], sigma[fetched], expected)
    got = [v for cycle in taken for v in unpack(seen[port][cycle + latency], shown, source.lanes)]
    compare(got, expected, ["step", "lane"])
