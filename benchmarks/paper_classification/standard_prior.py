"""The paper's own objective on MNIST: a standard normal prior, and the whole KL term.

python benchmarks/paper_classification/standard_prior.py --data FOLDER
"""

from common import parse_options
from comparison import print_comparison, print_header
from gaussian import settings_for
from subsets import Subset

DIVISOR = 16


def main():
    options = parse_options(__doc__, "MNIST's four IDX files", figure=False)
    print_header()
    subset = Subset("mnist", options.data, DIVISOR)
    settings = settings_for(subset, prior_sigma=1, kl_weight=1, initial_sigma=0.05)
    print_comparison(subset, settings, lut_seeds=1)


if __name__ == "__main__":
    main()
