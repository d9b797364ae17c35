"""The paper's CIFAR-10 network on the smallest Artix-7 that holds it: RTL against golden.

python benchmarks/paper_classification/cifar_hardware.py --data FOLDER
"""

import sys

import numpy as np
from common import SAMPLES, WORK, parse_options, row, table
from gaussian import quantized, tuned_settings
from rtl_check import compare_rtl
from subsets import Subset

from bayesrtl import boards, golden, rtl_gen

IMAGES = 200


def generate_for_smallest_part(folder):
    for part in boards.PARTS.values():
        try:
            return part, rtl_gen.generate(folder, part, samples=SAMPLES, sampling="weights")
        except golden.InputError as refusal:
            print(refusal, flush=True)
    sys.exit("no part holds the network")


def print_layers(design):
    table("Layer", "Size", "Bits of mu + sigma", "Bits of input", "Rows x lanes", "DSP48E1")
    for layer in design.layers:
        spec, mapping = layer.spec, layer.mapping
        row(
            layer.index,
            f"{spec.inputs} x {spec.outputs}",
            f"{spec.weight.mu_bits} + {spec.weight.sigma_bits}",
            spec.x.bits,
            f"{mapping.rows} x {mapping.lanes}",
            layer.dsps,
        )


def main():
    options = parse_options(__doc__, "CIFAR-10's binary batches", figure=False)
    subset, folder = Subset("cifar10", options.data), WORK / "cifar10"
    golden.save_model(quantized(subset, tuned_settings(subset)), folder)
    part, plan = generate_for_smallest_part(folder)
    print(f"Planned for the {part.name}.")
    print_layers(plan.design)

    differing, run = compare_rtl(folder, subset.data.test.x[:IMAGES], SAMPLES)

    table("Figure", "Simulated", "Planner's estimate")
    cycles = np.diff(run.finished).mean() / SAMPLES
    row("Cycles a pass", f"{cycles:,.1f}", f"{plan.speed.cycles_per_pass:,.1f}")
    row("Cycles to the first prediction", f"{run.finished[0]:,}", f"{plan.speed.latency:,.0f}")

    fit = boards.synth(folder)
    table("Resource", "Synthesized", "Planner's estimate", part.name)
    for name in part.resources.named():
        columns = fit.synthesis.resources, plan.resources, part.resources
        row(name, *(f"{round(each.named()[name], 1):,g}" for each in columns))
    print(f"\nLogic delay, without routing: {fit.synthesis.logic_delay_ns:.2f} ns.")
    return 0 if fit.fits and not differing else 1


if __name__ == "__main__":
    sys.exit(main())
