"""The paper's Figure 5: 20 noisy points of sin(4x) cos(14x) on 1-1024-512-512-1, both samplers.

python benchmarks/paper_regression/figure5.py
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from shared import BACKENDS, cached, matches_in_rtl, panels, row, table

from bayesrtl import boards, golden, training

POINTS, SPREAD, NOISE = 20, 0.15, 0.05
GRID = np.linspace(-0.8, 0.8, 81)[:, None]
SAMPLES, CURVES = 200, 5
TITLES = {"ideal": "Ideal Gaussian sampling", "lut": "LUT sampling, bit-exact"}

# The middle layers hold 99.7% of the weights, and nearly all of those share one sigma.
EDGE = {"mu_bits": 10, "sigma_bits": 4, "activation_bits": 10}
MIDDLE = {"sigma_bits": 1, "activation_bits": 10}
RECIPE = {
    "hidden": [1024, 512, 512],
    "training": {"kl_weight": 0.03, "epochs": 2000},
    "quantization": {"layers": [EDGE, MIDDLE, MIDDLE, EDGE]},
}


def truth(x):
    return np.sin(4 * x) * np.cos(14 * x)


def observations():
    """Dense in the middle, and sparse towards the ends."""
    random = np.random.default_rng(0)
    x = random.normal(0, SPREAD, (POINTS, 1))
    return x, truth(x) + random.normal(0, NOISE, x.shape)


@cached
def trained(x, y, fields):
    """The model for the smallest part whose memory allows formats that keep its quality."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npz"
        np.savez(path, x=x, y=y)
        recipe = training.Recipe(data={"npz": path, "noise_std": NOISE}, **fields)
        for part in boards.PARTS.values():
            try:
                return training.train(recipe, memory_bits=part.weight_bits)
            except (golden.InputError, golden.CheckError) as refusal:
                print(f"{part.name}: {refusal}", flush=True)
    sys.exit("no part holds the network")


def draw(panel, title, x, y, curves, result):
    grid, mean, reach = GRID[:, 0], result.prediction[:, 0], 2 * result.model_std[:, 0]
    panel.fill_between(grid, mean - reach, mean + reach, alpha=0.25, label="± 2 model std")
    panel.plot(grid, curves, ".", color="C0", markersize=1.5, alpha=0.6)
    panel.plot(grid, mean, color="C0", label="Mean")
    panel.plot(grid, truth(grid), "--", color="0.4", linewidth=1, label="sin(4x) cos(14x)")
    panel.plot(x, y, "o", color="C3", markersize=3, label="Data")
    panel.set_title(title)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--figures", type=Path, default=Path("docs/figures"), metavar="FOLDER")
    figures = parser.parse_args().figures
    x, y = observations()
    model = trained(x, y, RECIPE)

    figure, axes = panels(*[("x", "y")] * len(TITLES))
    axes[1].sharey(axes[0])
    stds, targets = {}, model.targets
    for name, backend in BACKENDS.items():
        outputs = backend(model).outputs(GRID, samples=SAMPLES, seed=0)
        result = golden.Regression.from_outputs(targets, outputs)
        stds[name] = result.model_std[:, 0]
        if name in TITLES:
            curves = outputs[:, :CURVES, 0] * targets.scale + targets.offset
            draw(axes[list(TITLES).index(name)], TITLES[name], x, y, curves, result)
    axes[0].legend(fontsize="small")
    figures.mkdir(parents=True, exist_ok=True)
    figure.savefig(figures / "regression-figure5.png", dpi=110)

    distance = abs(GRID - x.T).min(axis=1)
    regions = {"Under 0.05": distance < 0.05, "Over 0.3": distance > 0.3, "Any": distance >= 0}
    table("Distance to the nearest point", "Float", "Ideal", "LUT", "LUT / ideal")
    for region, rows in regions.items():
        means = {name: std[rows].mean() for name, std in stds.items()}
        row(region, *(f"{v:.3f}" for v in (*means.values(), means["lut"] / means["ideal"])))
    return 0 if matches_in_rtl(model, GRID[::10], "toy") else 1


if __name__ == "__main__":
    sys.exit(main())
