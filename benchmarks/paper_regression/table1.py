"""The paper's Table 1: four UCI sets, 20 splits each, 50 hidden units, and bayesrtl's defaults.

python benchmarks/paper_regression/table1.py --data FOLDER
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from shared import BACKENDS, SAMPLES, cached, matches_in_rtl, parse_options, row, table

from bayesrtl import training

SETS = {"Boston": "bostonHousing", "Concrete": "concrete", "Energy": "energy", "Yacht": "yacht"}
HIDDEN = [50]
MANY_SAMPLES = 500  # ten would measure a set's mean standard deviation to no better than 1.5%


def read_splits(folder):
    """`x, y, x_test, y_test` for each split."""
    data, index = np.loadtxt(folder / "data.txt"), json.loads((folder / "splits.json").read_text())
    x, y = data[:, index["features"]], data[:, index["target"]]
    return [(x[s["train"]], y[s["train"]], x[s["test"]], y[s["test"]]) for s in index["splits"]]


@cached
def trained(x, y, seed):
    """The model, which has seen no test row, and its processor time."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npz"
        np.savez(path, x=x, y=y)
        start = process_time()
        model = training.train(training.load_recipe(path, hidden=HIDDEN, seed=seed))
    return model, process_time() - start


def scores(x, y, x_test, y_test, seed):
    model, seconds = trained(x, y, seed)
    specs = [layer.spec for layer in model.network.layers]
    figures = {
        "seconds": seconds,
        "noise": model.targets.noise_std[0],
        "mean's rmse": np.sqrt(np.mean((y_test - y.mean()) ** 2)),
        "mu": np.mean([spec.weight.mu_bits for spec in specs]),
        "sigma": np.mean([spec.weight.sigma_bits for spec in specs]),
        "input": np.mean([spec.x.bits for spec in specs]),
    }
    for name, backend in BACKENDS.items():
        few, many = (backend(model).predict(x_test, samples=n) for n in (SAMPLES, MANY_SAMPLES))
        figures[name, "rmse"] = few.rmse(y_test)[0]
        figures[name, "coverage"] = few.coverage(y_test)[0]
        figures[name, "std"] = many.model_std.mean()
    return figures


def over_splits(splits):
    each = [scores(*split, seed) for seed, split in enumerate(splits)]
    return {key: np.array([figures[key] for figures in each]) for key in each[0]}


def with_error(values):
    return f"{values.mean():.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f}"


def main():
    options = parse_options(__doc__, f"holds {', '.join(SETS.values())}", figure=False)
    splits = {name: read_splits(options.data / folder) for name, folder in SETS.items()}

    results = {}
    table("RMSE", "Float", "Ideal Gaussian", "LUT, bit-exact", "Predicting the mean")
    for name in SETS:
        r = results[name] = over_splits(splits[name])
        row(name, *(with_error(r[b, "rmse"]) for b in BACKENDS), with_error(r["mean's rmse"]))

    table("Coverage", "Float", "Ideal Gaussian", "LUT, bit-exact")
    for name, r in results.items():
        row(name, *(f"{r[b, 'coverage'].mean():.1%}" for b in BACKENDS))

    table("Model's std", "Float", "Ideal", "LUT", "LUT / ideal", "Worst split", "Data's noise")
    for name, r in results.items():
        ratios = r["lut", "std"] / r["ideal", "std"]
        row(
            name,
            *(f"{r[b, 'std'].mean():.3f}" for b in BACKENDS),
            f"{ratios.mean():.3f}",
            f"{ratios[abs(ratios - 1).argmax()]:.3f}",
            f"{r['noise'].mean():.2f}",
        )

    table("Means", "Bits of mu", "Bits of sigma", "Bits of input", "Seconds to train")
    for name, r in results.items():
        row(name, *(f"{r[key].mean():.1f}" for key in ("mu", "sigma", "input", "seconds")))

    x, y, x_test, _ = splits["Energy"][0]
    return 0 if matches_in_rtl(trained(x, y, 0)[0], x_test, "energy") else 1


if __name__ == "__main__":
    sys.exit(main())
