"""How busy each layer's multipliers are, in simulation, on shapes that nothing was tuned to.

python benchmarks/busy.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table

from bayesrtl import boards, golden, rtl_gen, sim
from bayesrtl.golden import IntFormat
from bayesrtl.sim.busy import working_cycles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from factories import random_model, sparse

SAMPLES = 10
INPUTS = 300
PARTS = ("xc7a15t", "xc7a50t")
CASES = {
    "sensor rows": ([561, 96, 48, 6], 1.0, IntFormat(6, True)),
    "word counts": ([1500, 64, 20], 0.12, IntFormat(4)),
    "a deep table": ([54, 150, 150, 75, 7], 0.6, IntFormat(5, True)),
    "spectra": ([320, 180, 36], 0.45, IntFormat(6)),
}


def measure(name, model, inputs, part, cycles=None):
    with TemporaryDirectory() as folder:
        golden.save_model(model, folder)
        plan = rtl_gen.generate(folder, part, cycles=cycles)
        backend = sim.RtlBackend(folder)
        run = backend.run(inputs, samples=SAMPLES)
    network = backend.model.network
    if not np.array_equal(run.outputs, network.run(inputs, samples=SAMPLES)):
        sys.exit(f"{name}: the RTL differs from golden")
    busy = np.array(working_cycles(network, plan.design, inputs, samples=SAMPLES)) / run.cycles
    slowest = np.argmax(plan.speed.layers)
    row(
        name,
        part.name.upper(),
        ", ".join(f"{k.rows}x{k.lanes}" for k in plan.mappings),
        f"{plan.speed.cycles:,.0f}",
        f"{run.cycles / INPUTS:,.0f}",
        ", ".join(f"**{k:.0%}**" if i == slowest else f"{k:.0%}" for i, k in enumerate(busy)),
    )
    return plan


def main():
    table("Network", "Part", "Rows x lanes", "Cycles, estimated", "Simulated", "Busy")
    for name, (sizes, density, x) in CASES.items():
        hidden = [IntFormat(5)] * (len(sizes) - 2)
        model = random_model(sizes, activations=[x, *hidden], density=density)
        inputs = sparse(np.random.default_rng(1), x, (INPUTS, sizes[0]), density)
        for part in map(boards.PARTS.get, PARTS):
            plan = measure(f"{'-'.join(map(str, sizes))}, {name}", model, inputs, part)
            if plan.speed.cycles_per_pass < 1.02 * sizes[-1]:  # a logit leaves in every cycle
                last = plan.mappings[-1].multipliers
                front = rtl_gen.explore(model, part)
                smaller = next(k for k in front if k.mappings[-1].multipliers < last)
                label = "The same, with a smaller last layer"
                measure(label, model, inputs, part, smaller.speed.cycles + 0.01)


if __name__ == "__main__":
    main()
