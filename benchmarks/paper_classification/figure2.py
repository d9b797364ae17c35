"""Figure 2: plain, dropout and Gaussian networks on MNIST, against the training set's size.

python benchmarks/paper_classification/figure2.py --data FOLDER
"""

import plots
from baselines import tuned_baseline
from common import parse_options, row, table
from gaussian import quantized, tuned_settings
from samplers import on_test_set
from subsets import DIVISORS, Subset

SEEDS = 3
NAMES = ("Plain", "Dropout", "Gaussian, bit-exact")


def main():
    options = parse_options(__doc__, "MNIST's four IDX files")
    subsets = [Subset("mnist", options.data, divisor) for divisor in DIVISORS]
    accuracies = {name: [] for name in NAMES}
    table("Training images", *NAMES, "Weight decay", "Dropout rate", "KL weight")
    for subset in subsets:
        decay, plain = tuned_baseline("plain", subset, SEEDS)
        rate, dropout = tuned_baseline("dropout", subset, SEEDS)
        settings = tuned_settings(subset)
        results = plain, dropout, on_test_set(quantized(subset, settings), subset, "lut", SEEDS)
        row(subset.label, *results, *decay.values(), *rate.values(), settings.kl_weight)
        for name, runs in zip(NAMES, results, strict=True):
            accuracies[name].append(runs.accuracy)

    figure, (left, right) = plots.panels(
        ("Training images", "MNIST test accuracy (%)"),
        ("Training images", "Points above the plain network"),
    )
    plots.against_size(left, subsets, accuracies)
    gains = {
        name: [ours - plain for ours, plain in zip(values, accuracies["Plain"], strict=True)]
        for name, values in accuracies.items()
    }
    plots.against_size(right, subsets, gains)
    plots.save(figure, options.figures, "figure2")


if __name__ == "__main__":
    main()
