"""A 768-by-64 head on inputs with no zero, in the formats of a trained text head.

python benchmarks/dense_head.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table

from bayesrtl import boards, golden, sim
from bayesrtl.golden import IntFormat, WeightFormat
from bayesrtl.sim.busy import working_cycles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from factories import draw, random_model

INPUTS = 300
X = IntFormat(6, signed=True)


def main():
    model = random_model([768, 64], weights=[WeightFormat(6, 2)], activations=[X], density=1)
    x = draw(np.random.default_rng(1), X, (INPUTS, 768))
    x[x == 0] = 1
    with TemporaryDirectory() as folder:
        golden.save_model(model, folder)
        plan = boards.generate(folder, boards.find_part())
        core = sim.RtlBackend(folder)
        network, rule = core.model.network, golden.Summary().rule(core.model, 10)
        runs = {
            "Raw samples": (core.run(x), network.run(x)),
            "Summary": (core.run(x, rule), network.summarize(x, rule)),
        }
    (working,) = working_cycles(network, plan.design, x, samples=10)
    print(f"Plan: {plan.mappings[0]}, estimated at {plan.system.luts:,} LUTs with the top level.")
    table("Answer", "Cycles a prediction", "Busy", "Words unlike golden's")
    for name, (run, wanted) in runs.items():
        differing = np.count_nonzero(run.outputs != wanted)
        row(name, f"{run.cycles / INPUTS:.1f}", f"{working / run.cycles:.0%}", differing)
    return any(not np.array_equal(run.outputs, wanted) for run, wanted in runs.values())


if __name__ == "__main__":
    sys.exit(main())
