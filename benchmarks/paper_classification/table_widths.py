"""The probit table's widths against accuracy, uncertainty and area, on one MNIST model.

python benchmarks/paper_classification/table_widths.py --data FOLDER
"""

from dataclasses import replace

import plots
from common import parse_options, row, table
from comparison import IDEAL_SEEDS
from gaussian import quantized, tuned_settings
from samplers import on_test_set
from subsets import Subset

from bayesrtl import boards, golden, rtl_gen

DIVISOR = 16
IN_BITS = range(2, 9)
OUT_BITS = (3, 4, 6)
LANES = 119  # one full LFSR bank


def with_in_bits(layer, bits):
    weight = replace(layer.spec.weight, probit=golden.Probit(in_bits=bits))
    return replace(layer, spec=replace(layer.spec, weight=weight))


def with_out_bits(layer, bits):
    """The same mu and sigma in the linear coding, whose LSB is finer by the draw's fraction."""
    old, probit = layer.spec.weight, golden.Probit(out_bits=bits)
    finer = probit.fraction_bits
    weight = replace(
        old,
        coding="linear",
        sigma_bits=1 << old.sigma_bits,
        mu_shift=old.mu_shift + finer,
        probit=probit,
    )
    return replace(
        layer,
        spec=replace(layer.spec, weight=weight),
        sigma=1 << layer.sigma.astype(int),
        bias_sigma=1 << layer.bias_sigma.astype(int),
        bias_mu=layer.bias_mu.astype(int) << finer,
        shift=layer.shift + finer,
        scale=layer.scale / (1 << finer),
    )


def luts_a_lane(weight):
    """Of whole weight generators: LFSRs and their seeding, table, sigma * eps and sum."""
    verilog = rtl_gen.standalone_verilog(
        "sampler",
        "block",
        lanes=LANES,
        mu_bits=weight.mu_bits,
        sigma_bits=weight.sigma_bits,
        coding=weight.coding,
        mu_shift=weight.mu_shift,
        sigma_shift=weight.sigma_shift,
        in_bits=weight.probit.in_bits,
        out_bits=weight.probit.out_bits,
    )
    synthesis = boards.run_yosys({"block.v": verilog.encode()}, "block", dsps=False)
    return synthesis.resources.luts / LANES


def main():
    options = parse_options(__doc__, "MNIST's four IDX files")
    subset = Subset("mnist", options.data, DIVISOR)
    model = quantized(subset, tuned_settings(subset))
    ideal = on_test_set(model, subset, "ideal", IDEAL_SEEDS)
    figure, axes = plots.panels(
        ("Bits", "MNIST test accuracy (%)"),
        ("Bits", "Predictive std / ideal"),
        ("Bits", "LUTs a lane, synthesized"),
    )
    band = {"color": "grey", "alpha": 0.2, "linewidth": 0}
    low, high = ideal.accuracy - ideal.spread, ideal.accuracy + ideal.spread
    axes[0].axhspan(low, high, label="Ideal, ± its spread", **band)
    axes[1].axhspan(0.97, 1.03, **band)

    table("Coding", "Input bits", "Output bits", "Accuracy", "Std / ideal", "LUTs a lane")
    row("Ideal Gaussian", "", "", ideal, "1", "")
    for label, change, widths in (
        ("Input bits, pow2", with_in_bits, IN_BITS),
        ("Output bits, linear", with_out_bits, OUT_BITS),
    ):
        points = []
        for bits in widths:
            layers = tuple(change(layer, bits) for layer in model.network.layers)
            changed = replace(model, network=replace(model.network, layers=layers))
            lut, weight = on_test_set(changed, subset, "lut", 1), layers[0].spec.weight
            points.append((lut.accuracy, lut.std / ideal.std, luts_a_lane(weight)))
            out_bits = weight.probit.out_bits if weight.coding == "linear" else ""
            cells = map(format, points[-1], (".2f", ".3f", ".1f"))
            row(weight.coding, weight.probit.in_bits, out_bits, *cells)
        for panel, values in zip(axes, zip(*points, strict=True), strict=True):
            panel.plot(widths, values, marker="o", linewidth=1, label=label)
    axes[0].legend()
    axes[2].set_ylim(bottom=0)
    plots.save(figure, options.figures, "table-widths")


if __name__ == "__main__":
    main()
