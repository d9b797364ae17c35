"""How busy each layer's multipliers are: in simulation, and by estimate over many more shapes.

python benchmarks/busy.py [--only drawn|named|survey]
"""

import argparse
import sys
from itertools import count, islice, product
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
SIMULATED, SURVEYED = 3, 50
PARTS = boards.PARTS["xc7a15t"], boards.PARTS["xc7a50t"]
NAMED = [
    ([561, 96, 48, 6], 1.0, IntFormat(6, True)),
    ([1500, 64, 20], 0.12, IntFormat(4)),
    ([54, 150, 150, 75, 7], 0.6, IntFormat(5, True)),
    ([320, 180, 36], 0.45, IntFormat(6)),
]


def model_of(sizes, density, x):
    return random_model(sizes, activations=[x, *[IntFormat(5)] * (len(sizes) - 2)], density=density)


def drawn():
    """Random shapes that fit both parts, from a seed that the planner was not developed on."""
    rng = np.random.default_rng(0)

    def size(least, most):
        return int(np.exp(rng.uniform(np.log(least), np.log(most))))

    for _ in count():
        sizes = [size(50, 1000), *(size(48, 256) for _ in range(rng.integers(1, 3))), size(4, 40)]
        case = sizes, rng.choice([0.2, 0.5, 1.0]), IntFormat(5)
        try:
            rtl_gen.plan(model_of(*case), PARTS[0])
        except golden.InputError:
            continue
        yield case


def simulate(cases):
    table("Network", "Non-zero inputs", "Part", "Rows x lanes", "Cycles (estimate)", "Busy")
    for (sizes, density, x), part in product(cases, PARTS):
        inputs = sparse(np.random.default_rng(1), x, (INPUTS, sizes[0]), density)
        with TemporaryDirectory() as folder:
            golden.save_model(model_of(sizes, density, x), folder)
            plan = rtl_gen.generate(folder, part)
            backend = sim.RtlBackend(folder)
            run = backend.run(inputs, samples=SAMPLES)
        network = backend.model.network
        if not np.array_equal(run.outputs, network.run(inputs, samples=SAMPLES)):
            sys.exit(f"{sizes}: the RTL differs from golden")
        work = working_cycles(network, plan.design, inputs, samples=SAMPLES)
        shares = [f"{cycles / run.cycles:.0%}" for cycles in work]
        shares[plan.speed.slowest] = f"**{shares[plan.speed.slowest]}**"
        row(
            "-".join(map(str, sizes)),
            f"{density:.0%}",
            part.name.upper(),
            ", ".join(f"{k.rows}x{k.lanes}{' dealt' * k.dealt}" for k in plan.mappings),
            f"{run.cycles / INPUTS:,.0f} ({plan.speed.cycles:,.0f})",
            ", ".join(shares),
        )


def survey():
    models = (model_of(*case) for case in islice(drawn(), SIMULATED, SIMULATED + SURVEYED))
    plans = [rtl_gen.plan(model, part) for model in models for part in PARTS]
    busy = np.array([k.speed.busy[k.speed.slowest] for k in plans])
    print(f"\nOf {len(plans)} plans, the slowest layer is 80% busy in {np.sum(busy >= 0.8)}.")
    print(f"The median is {np.median(busy):.0%}, and the least {busy.min():.0%}.")
    traded = [k for k in plans if k.faster]
    cycles = np.mean([k.speed.cycles / k.faster.speed.cycles for k in traded])
    luts = np.mean([k.system.luts / k.faster.system.luts for k in traded])
    print(f"{len(traded)} take {cycles:.2f} of a faster plan's cycles, and {luts:.2f} of its LUTs.")


if __name__ == "__main__":
    runs = {
        "drawn": lambda: simulate(islice(drawn(), SIMULATED)),
        "named": lambda: simulate(NAMED),
        "survey": survey,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=runs)
    only = parser.parse_args().only
    for name in [only] if only else runs:
        runs[name]()
