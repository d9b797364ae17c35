"""MNIST on the Arty A7-35T, under each sampling: quality, bit-exactness, cycles and area.

    python benchmarks/mnist.py --data FOLDER --fashion FOLDER [--only quality|shared|weights]

Models are trained through the command line into --work, and reused if they are there.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from rtl_check import compare_rtl
from sklearn.metrics import roc_auc_score
from tables import row, table

from bayesrtl import boards, golden, rtl_gen, sim, training
from bayesrtl.sim.busy import working_cycles

SAMPLES = 10
SAMPLINGS = ("shared", "weights")
DRAWS = 60_000
DRAWN_IMAGES = 5
VIBNN_PASSES = 321_543
BYNQNET_PREDICTIONS = 131_000
CLOCKS_MHZ = (100, 138, 200)


def trained(work, data, seed):
    folder = work / f"seed{seed}"
    if not (folder / "model.safetensors").exists():
        command = [Path(sys.executable).with_name("bayesrtl"), "train", "mnist", "--data", data]
        subprocess.run([*command, "--seed", str(seed), "-o", folder], check=True, stdout=sys.stderr)
    return folder


def figures(backend, test, fashion):
    seen, unseen = backend.predict(test.x), backend.predict(fashion)
    entropy = np.concatenate([seen.entropy, unseen.entropy])
    auroc = roc_auc_score(np.arange(len(entropy)) >= len(test.x), entropy)
    return seen.accuracy(test.y), seen.calibration_error(test.y), auroc


def quality(placed, test, fashion):
    """`placed` holds each sampling's models, by seed."""
    backends = {name: map(golden.GoldenBackend, models) for name, models in placed.items()}
    backends["float"] = map(golden.FloatBackend, placed["weights"])
    table("Sampling", "Accuracy", "Seeds", "ECE", "Seeds", "AUROC", "Seeds")
    for name, each in backends.items():
        columns = np.transpose([figures(backend, test, fashion) for backend in each])
        cells = [
            (f"{values.mean():{style}}", f"{values.min():{style}} to {values.max():{style}}")
            for values, style in zip(columns, (".2%", ".4f", ".3f"), strict=True)
        ]
        row(name, *np.ravel(cells))


def equivalence(shared, weights, raw):
    """The logits' moments under one sampling, against those under the other."""
    table("Logits", "Difference of means, over their RMS", "Ratio of variances")
    x = shared.quantize(raw)
    for name, rows, samples, pooled in (
        (f"Each of {DRAWN_IMAGES} images, {DRAWS:,} samples", x[:DRAWN_IMAGES], DRAWS, ()),
        (f"Each class over {len(x):,} images, {SAMPLES} samples", x, SAMPLES, 0),
    ):
        runs = [model.network.run(rows, samples=samples) for model in (shared, weights)]
        size = np.sqrt(np.mean(runs[1].mean(axis=1) ** 2))
        means = [run.mean(axis=1).mean(axis=pooled) for run in runs]
        ratio = np.divide(*(run.var(axis=1).mean(axis=pooled) for run in runs))
        gap = abs(means[0] - means[1]).max() / size
        row(name, f"{gap:.2%} at most", f"{ratio.min():.3f} to {ratio.max():.3f}")


def variance(network, x):
    """Each neuron's variance for one real input, against the decoded sigmas'."""
    table("Layer", "Mean ratio of variances", "Lowest", "Highest")
    inputs = network.activations(x[:1], golden.Keys.grid(0, np.arange(1), 1))
    for index, layer in enumerate(network.layers):
        given = inputs[index].astype(np.int32)
        keys = (golden.Keys.grid(0, np.arange(100) + 100 * i, 10) for i in range(DRAWS // 1000))
        sums = [layer.sums(given, some, index, np.zeros(len(some), int)) for some in keys]
        sigma = layer.spec.weight.sigma_levels.astype(float)
        wanted = (
            given[0] ** 2 @ sigma[layer.sigma] ** 2
            + (layer.bias_gain * sigma[layer.bias_sigma]) ** 2
        )
        ratio = np.concatenate(sums).var(axis=0) / wanted
        row(index, *(f"{value:.3f}" for value in (ratio.mean(), ratio.min(), ratio.max())))


def hardware(source, sampling, raw):
    folder = source.with_name(sampling)
    folder.mkdir(exist_ok=True)
    shutil.copy(source / "model.safetensors", folder)
    plan = boards.generate(folder, boards.find_part(), sampling=sampling)
    verification, core = sim.verify(folder), sim.RtlBackend(folder)
    print(f"\n## {sampling}\n\ncocotb: {len(verification.outcomes)} tests,", end=" ")
    print(f"{len(verification.failures)} failures.")
    differing, run = compare_rtl(folder, raw, SAMPLES)
    network, x = core.model.network, core.model.quantize(raw)

    cycles, speed = run.cycles / len(x), plan.speed
    dense = np.full((21, network.inputs), network.layers[0].spec.x.max)
    synthesis = boards.synth(folder).synthesis
    table("Figure", "Simulated or synthesized", "Planner's estimate")
    for name, measured, estimate in [
        ("Cycles a prediction", cycles, speed.cycles),
        (
            "Latency of one prediction, mean of 100",
            np.mean([core.run(image[None]).cycles for image in x[:100]]),
            speed.latency,
        ),
        *((k, v, plan.system.named()[k]) for k, v in synthesis.resources.named().items()),
    ]:
        row(name, f"{round(measured, 1):,g}", f"{round(estimate, 1):,g}")
    row("Cycles with no zero pixel", f"{np.diff(core.run(dense).finished).mean():,.0f}", "")
    row("Cycles with no zero in any layer", "", f"{SAMPLES * speed.dense_cycles_per_pass:,.0f}")
    row("Logic delay", f"{synthesis.logic_delay_ns:.2f} ns", "")

    table("Layer", "Rows x lanes", "Drain", "Busy")
    working = working_cycles(network, plan.design, x, samples=SAMPLES)
    for index, (k, busy) in enumerate(zip(plan.mappings, working, strict=True)):
        row(index, f"{k.rows}x{k.lanes}", k.drain, f"{busy / run.cycles:.0%}")

    table("Assumed clock", "Predictions a second", "Against VIBNN", "Against BYNQNet")
    for clock in CLOCKS_MHZ:
        rate = clock * 1e6 / cycles
        ratios = rate * SAMPLES / VIBNN_PASSES, rate / BYNQNET_PREDICTIONS
        row(f"{clock} MHz", f"{rate:,.0f}", *(f"{ratio:.1f}x" for ratio in ratios))
    variance(network, x)
    return verification.passed and not differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="MNIST's four IDX files")
    parser.add_argument("--fashion", type=Path, required=True, help="Fashion-MNIST's test images")
    parser.add_argument("--work", type=Path, default=Path("out/mnist"))
    parser.add_argument("--only", choices=("quality", *SAMPLINGS))
    options = parser.parse_args()
    folders = [trained(options.work, options.data, seed) for seed in range(3)]
    test = training.load_dataset(training.load_recipe("mnist"), data=options.data).test
    if options.only in (None, "quality"):
        models, part = list(map(golden.load_model, folders)), boards.find_part()
        placed = {
            k: [rtl_gen.place(model, part, sampling=k) for model in models] for k in SAMPLINGS
        }
        quality(placed, test, training.read_inputs(options.fashion / "t10k-images-idx3-ubyte.gz"))
        equivalence(placed["shared"][0], placed["weights"][0], test.x)
    chosen = [k for k in SAMPLINGS if options.only in (None, k)]
    return sum(not hardware(folders[0], sampling, test.x) for sampling in chosen)


if __name__ == "__main__":
    sys.exit(main())
