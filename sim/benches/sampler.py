"""`Sampler` against `golden.WeightFormat.sample`."""

from typing import Any

import cocotb
import numpy as np

from .common import compare, drive, load_job, pack, random_values, unpack


@cocotb.test()
async def every_sigma_and_word_with_extreme_means(dut: Any) -> None:
    (fmt, lanes), latency = load_job()
    rng, entries = np.random.default_rng(0), fmt.noise_table.size
    order = np.stack([rng.permutation(3 * entries) for _ in range(lanes)], axis=1)
    kind, sigma, uniform = np.unravel_index(order, (3, *fmt.noise_table.shape))
    mu = np.choose(kind, [fmt.mu.min, fmt.mu.max, random_values(rng, fmt.mu, kind.shape)])
    stored = sigma << fmt.mu_bits | mu & (1 << fmt.mu_bits) - 1
    inputs = {
        "stored": [pack(row, fmt.stored_bits) for row in stored] + [0] * latency,
        "uniform": [pack(row, fmt.probit.in_bits) for row in uniform] + [0] * latency,
    }
    seen = await drive(dut, inputs, ["weights"])
    got = [w for word in seen["weights"][latency:] for w in unpack(word, fmt.sampled, lanes)]
    compare(got, fmt.sample(mu, sigma, uniform), ["cycle", "lane"])
