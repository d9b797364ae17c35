"""The planner's estimates against RTL simulation and Yosys, on networks of several shapes.

python benchmarks/planner.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bayesrtl import boards, golden, rtl_gen, sim
from bayesrtl.golden import IntFormat, WeightFormat

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from factories import random_model, sparse

LINEAR = WeightFormat(8, 6, "linear", mu_shift=3)
CASES = {
    "tiny": ([8, 5, 2], 0.9, WeightFormat(), IntFormat(5), "xc7a12t"),
    "dense signed": ([128, 40], 1.0, WeightFormat(5, 2), IntFormat(6, True), "xc7a15t"),
    "deep": ([97, 31, 29, 23, 7], 0.4, WeightFormat(6, 3, mu_shift=4), IntFormat(6), "xc7a25t"),
    "linear sigma": ([30, 24, 4], 0.8, LINEAR, IntFormat(8), "xc7a15t"),
    "long input": ([2500, 24, 10], 0.1, WeightFormat(), IntFormat(4), "xc7a15t"),
}


def measure(sizes, density, weight, x, part):
    count = len(sizes) - 1
    hidden = [IntFormat(x.bits)] * (count - 1)
    model = random_model(sizes, weights=[weight] * count, activations=[x, *hidden], density=density)
    with TemporaryDirectory() as folder:
        golden.save_model(model, folder)
        plan = rtl_gen.generate(folder, boards.PARTS[part])
        backend = sim.RtlBackend(folder)
        inputs = sparse(np.random.default_rng(1), x, (300, sizes[0]), density)
        run = backend.run(inputs)
        if not np.array_equal(run.outputs, backend.model.network.run(inputs)):
            sys.exit(f"{sizes}: the RTL differs from golden")
        return plan, run, boards.synth(folder).synthesis


def main():
    print("| Network | Cycles a pass | LUTs | Flip-flops | DSP48E1 | RAMB36 | Logic delay |")
    print("|---|---|---|---|---|---|---|")
    for name, case in CASES.items():
        plan, run, synthesis = measure(*case)
        pairs = [
            (plan.speed.cycles_per_pass, run.cycles / run.outputs[..., 0].size),
            *zip(
                plan.resources.named().values(), synthesis.resources.named().values(), strict=True
            ),
        ]
        cells = " | ".join(f"{round(a, 1):,g} / {round(b, 1):,g}" for a, b in pairs)
        shape = "-".join(map(str, case[0]))
        print(f"| {shape}, {name} | {cells} | {synthesis.logic_delay_ns:.2f} ns |", flush=True)


if __name__ == "__main__":
    main()
