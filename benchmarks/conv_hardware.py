"""Convolutional networks in hardware: bit-exactness, cycles, area, and NNgen beside them.

    python benchmarks/conv_hardware.py lenet5 DIR --data MNIST_FOLDER
    python benchmarks/conv_hardware.py cifar10 DIR --data CIFAR_FOLDER
    python benchmarks/conv_hardware.py shapes
    python benchmarks/conv_hardware.py nngen PYTHON

DIR holds a model that the recipe of that name trained. PYTHON has nngen==1.3.4.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table

from bayesrtl import boards, golden, rtl_gen, sim, training
from bayesrtl.golden import IntFormat, Pool, WeightFormat, Window
from bayesrtl.sim.builds import verilated_with
from bayesrtl.sim.busy import working_cycles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from conv_factories import random_conv_model
from factories import sparse

SAMPLES = 10
SHAPES = {
    "A signal, with strides and a global average": (
        (1, 200, 3),
        [
            (12, Window((1, 7), (1, 2), (0, 3)), Pool((1, 3), (1, 3), kind="average")),
            (20, Window((1, 5), padding=(0, 2)), Pool((1, 33), kind="average")),
        ],
        (6,),
        IntFormat(8, signed=True),
        WeightFormat(6, 3, mu_shift=4),
    ),
    "An image, with overlapping pools and wide formats": (
        (21, 21, 3),
        [
            (8, Window((3, 3), padding=(1, 1)), Pool((3, 3), (2, 2), (1, 1))),
            (10, Window((3, 3), (2, 2)), Pool((3, 3), (1, 1), (1, 1), "average")),
        ],
        (4,),
        IntFormat(14),
        WeightFormat(8, 4, "linear", 3),
    ),
}
NNGEN = Path(__file__).with_name("conv_hardware_nngen.py")
NNGEN_BATCH = 16


def nngen_cycles(python, batch):
    """For an image, from its first read of the memory until it says that it is done."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([python, NNGEN, folder, str(batch)], check=True, cwd=folder)
        sources = {"lenet5.v": (folder / "lenet5.v").read_bytes()}
        program = verilated_with(NNGEN.with_suffix(".cpp").read_bytes(), sources, "lenet5", [])
        memory, outputs = (folder / "memory.bin").read_bytes(), np.load(folder / "outputs.npz")
        done = subprocess.run([program], input=memory, capture_output=True, check=True)
        if (np.frombuffer(done.stdout, np.int8)[outputs["places"]] != outputs["expected"]).any():
            sys.exit("NNgen's Verilog does not give NNgen's own outputs")
    return int(done.stderr) / batch


def nngen(options):
    table("Batch", "Cycles an image")
    for batch in 1, NNGEN_BATCH:
        row(batch, f"{nngen_cycles(options.python, batch):,.0f}")
    return True


def trained(options):
    test = training.load_dataset(training.load_recipe(options.what), data=options.data).test
    x = golden.load_model(options.folder).quantize(test.x[: options.images])
    return measure(options.folder, x, options)


def shapes(options):
    passed = True
    for name, (*sizes, activation, weight) in SHAPES.items():
        print(f"\n## {name}")
        count, rng = len(sizes[1]) + len(sizes[2]), np.random.default_rng(1)
        formats = {"weights": [weight] * count, "activations": [activation] * count}
        model = random_conv_model(*sizes, **formats)
        x = sparse(rng, activation, (options.images, model.network.inputs), 0.7)
        with TemporaryDirectory() as folder:
            golden.save_model(model, folder)
            passed &= measure(folder, x, options, "--budget", "45%")
    return passed


def measure(folder, x, options, *goal):
    command = [Path(sys.executable).with_name("bayesrtl"), "generate", folder]
    subprocess.run([*command, "--board", options.board, *goal], check=True)
    core = sim.RtlBackend(folder)
    model, design = core.model, core.project.design
    plan = rtl_gen.Plan.of(design, model.activity, SAMPLES)
    run = core.run(x, samples=SAMPLES)
    differing = np.count_nonzero(run.outputs != model.network.run(x, samples=SAMPLES))
    print(
        f"\nRTL against golden: {differing} of {run.outputs.size:,} outputs differ, "
        f"in {len(x) * SAMPLES:,} passes."
    )
    figures = [
        ("Cycles a pass", run.cycles / len(x) / SAMPLES, plan.speed.cycles_per_pass),
        ("Latency of one prediction", core.run(x[:1]).cycles, plan.speed.latency),
        (
            "Latency of one pass",
            core.run(x[:1], samples=1).cycles,
            rtl_gen.Plan.of(design, model.activity, 1).speed.latency,
        ),
    ]
    if options.synth:
        synthesis, estimates = boards.synth(folder).synthesis, plan.system.named()
        figures += [(k, v, estimates[k]) for k, v in synthesis.resources.named().items()]
    table("Figure", "Simulated or synthesized", "Planner's estimate")
    for name, measured, estimate in figures:
        row(name, f"{round(measured, 1):,g}", f"{round(estimate, 1):,g}")
    if options.synth:
        row("Logic delay", f"{synthesis.logic_delay_ns:.2f} ns", "")
    working = working_cycles(model.network, design, x, samples=SAMPLES)
    print("\nBusy share of each layer:", *(f"{each / run.cycles:.0%}" for each in working))
    if not options.verify:
        return not differing
    before, verification = sum(os.times()[:4]), sim.verify(folder)
    print(
        f"cocotb: {len(verification.outcomes)} tests, {len(verification.failures)} failures, "
        f"{sum(os.times()[:4]) - before:.0f} processor seconds."
    )
    return verification.passed and not differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="what", required=True)
    peer = commands.add_parser("nngen")
    peer.add_argument("python", type=lambda path: Path(path).absolute())
    for name, images in ("lenet5", 10_000), ("cifar10", 100), ("shapes", 100):
        command = commands.add_parser(name)
        if name != "shapes":
            command.add_argument("folder", type=Path)
            command.add_argument("--data", type=Path, required=True)
        command.add_argument("--board", default="arty-a7-35t")
        command.add_argument("--images", type=int, default=images)
        for step in "--synth", "--verify":
            command.add_argument(step, action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    return 0 if {"nngen": nngen, "shapes": shapes}.get(options.what, trained)(options) else 1


if __name__ == "__main__":
    sys.exit(main())
