"""Ideal against LUT sampling of one quantized model, as a table and as a figure."""

import plots
from common import row, table
from gaussian import quantized, tuned_settings
from samplers import on_test_set
from subsets import DIVISORS, TITLES, Subset

IDEAL_SEEDS = 8
_FLOAT_SEEDS = 3
_NAMES = ("Float", "Quantized, ideal Gaussian", "Quantized, LUT (bit-exact)")


def print_header():
    table(
        "Training images",
        "KL weight",
        "Bits a weight",
        "Float",
        "Ideal",
        "LUT",
        "LUT - ideal",
        "Ideal std",
        "LUT / ideal std",
        "LUT / float std",
    )


def print_comparison(subset, settings, lut_seeds):
    """Print one row. Returns the runs of the float, the ideal and the LUT sampler."""
    model = quantized(subset, settings)
    floats = on_test_set(model, subset, "float", _FLOAT_SEEDS)
    ideal = on_test_set(model, subset, "ideal", IDEAL_SEEDS)
    lut = on_test_set(model, subset, "lut", lut_seeds)
    layers = model.network.layers
    bits = sum(k.mu.size * k.spec.weight.stored_bits for k in layers)
    row(
        subset.label,
        f"{settings.kl_weight:g}",
        f"{bits / sum(k.mu.size for k in layers):.1f}",
        f"{floats.accuracy:.2f}",
        ideal,
        lut,
        f"{lut.accuracy - ideal.accuracy:+.2f}",
        f"{ideal.std:.4f}",
        f"{lut.std / ideal.std:.3f}",
        f"{lut.std / floats.std:.3f}",
    )
    return floats, ideal, lut


def reproduce(name, task, options, *, lut_seeds):
    subsets = [Subset(task, options.data, divisor) for divisor in DIVISORS]
    print_header()
    results = [
        print_comparison(s, tuned_settings(s), seeds)
        for s, seeds in zip(subsets, lut_seeds, strict=True)
    ]
    series = dict(zip(_NAMES, zip(*results, strict=True), strict=True))

    figure, (left, right) = plots.panels(
        ("Training images", f"{TITLES[task]} test accuracy (%)"),
        ("Training images", "Predictive standard deviation"),
    )
    plots.against_size(left, subsets, {k: [r.accuracy for r in v] for k, v in series.items()})
    plots.against_size(right, subsets, {k: [r.std for r in v] for k, v in series.items()})
    right.set_ylim(bottom=0)
    plots.save(figure, options.figures, name)
