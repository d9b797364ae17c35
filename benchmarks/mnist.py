"""MNIST on the XC7A35T: quality, bit-exactness, cycles, area and the planner's estimates.

    python benchmarks/mnist.py --data FOLDER --fashion FOLDER

Models are trained through the command line into --work, and reused if they are there.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from tables import row, table

from bayesrtl import boards, golden, rtl_gen, sim, training

SAMPLES = 10
DRAWS = 100_000
VIBNN_PASSES = 321_543
CLOCKS_MHZ = (100, 138, 200)


def trained(work, data, seed):
    folder = work / f"seed{seed}"
    if not (folder / "model.safetensors").exists():
        command = [Path(sys.executable).with_name("bayesrtl"), "train", "mnist", "--data", data]
        subprocess.run([*command, "--seed", str(seed), "-o", folder], check=True, stdout=sys.stderr)
    return folder


def quality(folders, test, fashion):
    table("Seed", "Accuracy", "Float accuracy", "ECE", "AUROC", "Predictive std / float's")
    figures = []
    for folder in folders:
        model = golden.load_model(folder)
        exact = golden.GoldenBackend(model)
        seen, unseen = exact.predict(test.x), exact.predict(fashion)
        entropy = np.concatenate([seen.entropy, unseen.entropy])
        figures.append(
            [
                seen.accuracy(test.y),
                golden.FloatBackend(model).predict(test.x).accuracy(test.y),
                seen.calibration_error(test.y),
                roc_auc_score(np.arange(len(entropy)) >= len(test.x), entropy),
                model.quality["test"]["std_ratio"],
            ]
        )
    for name, values in [*enumerate(figures), ("mean", np.mean(figures, axis=0))]:
        row(name, *map(format, values, (".2%", ".2%", ".4f", ".3f", ".3f")))


def variance(network, x):
    """Each neuron's variance for one real input, against the decoded sigmas'."""
    table("Layer", "Mean ratio of variances", "Lowest", "Highest")
    inputs = network.activations(x[:1], golden.Keys.grid(0, np.arange(1), 1))
    for index, layer in enumerate(network.layers):
        given = inputs[index].astype(np.int32)
        sums = [
            layer.sums(
                given.repeat(1000, 0), golden.Keys.grid(0, np.arange(100) + 100 * i, 10), index
            )
            for i in range(DRAWS // 1000)
        ]
        sigma = layer.spec.weight.sigma_levels.astype(float)
        wanted = (
            given[0] ** 2 @ sigma[layer.sigma] ** 2
            + (layer.bias_gain * sigma[layer.bias_sigma]) ** 2
        )
        ratio = np.concatenate(sums).var(axis=0) / wanted
        row(index, *(f"{value:.4f}" for value in (ratio.mean(), ratio.min(), ratio.max())))


def hardware(folder, raw):
    plan = rtl_gen.generate(folder, boards.find_part(part="xc7a35t"))
    verification, core = sim.verify(folder), sim.RtlBackend(folder)
    network, x = core.model.network, core.model.quantize(raw)
    run = core.run(x, samples=SAMPLES)
    differing = np.count_nonzero(run.outputs != network.run(x, samples=SAMPLES))
    print(f"\ncocotb: {len(verification.outcomes)} tests, {len(verification.failures)} failures.")
    print(
        f"RTL against golden: {differing} of {run.outputs.size:,} outputs differ, "
        f"in {len(x) * SAMPLES:,} passes."
    )

    cycles = run.cycles / len(x) / SAMPLES
    dense = np.full((11, network.inputs), network.layers[0].spec.x.max)
    synthesis = boards.synth(folder).synthesis
    table("Figure", "Simulated or synthesized", "Planner's estimate")
    for name, measured, estimate in [
        ("Cycles a pass", cycles, plan.speed.cycles_per_pass),
        (
            "Cycles a pass, no zero pixel",
            np.diff(core.run(dense).finished).mean() / SAMPLES,
            plan.speed.dense_cycles_per_pass,
        ),
        (
            "Latency of one prediction, mean of 100",
            np.mean([core.run(image[None]).cycles for image in x[:100]]),
            plan.speed.latency,
        ),
        *((k, v, plan.resources.named()[k]) for k, v in synthesis.resources.named().items()),
    ]:
        row(name, f"{round(measured, 1):,g}", f"{round(estimate, 1):,g}")
    row("Logic delay", f"{synthesis.logic_delay_ns:.2f} ns", "")
    row("Largest fan-out", synthesis.fanout, "")

    table("Assumed clock", "Passes a second", "Against VIBNN")
    for clock in CLOCKS_MHZ:
        row(
            f"{clock} MHz",
            f"{clock * 1e6 / cycles:,.0f}",
            f"{clock * 1e6 / cycles / VIBNN_PASSES:.2f}x",
        )
    variance(network, x)
    return verification.passed and not differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="MNIST's four IDX files")
    parser.add_argument("--fashion", type=Path, required=True, help="Fashion-MNIST's test images")
    parser.add_argument("--work", type=Path, default=Path("out/mnist"))
    options = parser.parse_args()
    folders = [trained(options.work, options.data, seed) for seed in range(3)]
    test = training.load_dataset(training.load_recipe("mnist"), data=options.data).test
    quality(folders, test, training.read_inputs(options.fashion / "t10k-images-idx3-ubyte.gz"))
    return 0 if hardware(folders[0], test.x) else 1


if __name__ == "__main__":
    sys.exit(main())
