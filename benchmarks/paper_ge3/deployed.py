"""Plain GE3 and the default on the bit-exact head, planned for the XC7A35T, with 10 samples."""

from sets import CELLS, parse_options
from tables import row, table
from trials import Trial, cell_columns, figures, run_all

METHODS = ("ge3", "auto")
PAPER = (90.6, 92.8, 32.7, 36.8, 56.3, 64.0)  # Wei's Table 1, in the order of CELLS


def trials(options):
    return [
        Trial(options.encoder, *cell, method, seed, scored="deployed")
        for method in METHODS
        for cell in CELLS
        for seed in range(options.seeds)
    ]


def main():
    options = parse_options(__doc__)
    results = run_all(trials(options), options)
    table("Bit-exact", *(f"{name.upper()} {few}" for name, few in CELLS), "Mean")
    row("The paper's GE3", *PAPER, f"{sum(PAPER) / len(PAPER):.1f}")
    for method in METHODS:

        def of(key, method=method):
            return figures(results, key, method=method)

        row(f"`{method}`: accuracy", *cell_columns(of("accuracy")))
        row("Rare classes", *cell_columns(of("rare")))
        row("Less float", *cell_columns(of("accuracy") - of("float_accuracy"), "+.2f"))
        row("ECE", *cell_columns(of("ece"), ".3f"))
        ratio = of("rare_information") / of("common_information")
        row("Mutual information, rare / common", *cell_columns(ratio))
    gain = figures(results, method="auto") - figures(results, method="ge3")
    row("`auto` less `ge3`, seed by seed", *cell_columns(gain, "+.1f"))
    bits = figures(results, "bits").reshape(-1, 3)
    print(f"\nBits of input, mu and sigma: from {bits.min(axis=0)} to {bits.max(axis=0)}.")


if __name__ == "__main__":
    main()
