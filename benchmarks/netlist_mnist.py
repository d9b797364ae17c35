"""The netlist of MNIST's whole top level on the Arty A7-35T, against golden.

    python benchmarks/netlist_mnist.py --data FOLDER

The model is seed 0 of benchmarks/mnist.py, trained into --models unless it is there.
"""

import argparse
import os
import sys
from pathlib import Path

from mnist import SAMPLES, trained

from bayesrtl import boards, golden, sim, training


def cpu_seconds():
    return sum(os.times()[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="MNIST's four IDX files")
    parser.add_argument("--models", type=Path, default=Path("out/mnist"))
    parser.add_argument("--work", type=Path, default=Path("out/arty"))
    parser.add_argument("--images", type=int, default=100)
    options = parser.parse_args()
    folder = options.work
    golden.save_model(golden.load_model(trained(options.models, options.data, 0)), folder)
    images = training.read_inputs(options.data / "t10k-images-idx3-ubyte.gz")[: options.images]
    boards.generate(folder, boards.find_part(board="arty-a7-35t"))
    boards.synth(folder)

    start = cpu_seconds()
    result = sim.verify_netlist(folder, raw=images, samples=SAMPLES)
    verdict = "; ".join(result.failures) or "no bit differs"
    print(f"Netlist against golden, {len(images)} test images and the corner cases: {verdict}.")
    print(f"That took {cpu_seconds() - start:.0f} CPU s, after synthesis.")
    return int(not result.passed)


if __name__ == "__main__":
    sys.exit(main())
