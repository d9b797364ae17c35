"""Figure 7: ideal Gaussian against LUT sampling on CIFAR-10.

python benchmarks/paper_classification/figure7.py --data FOLDER
"""

from common import parse_options
from comparison import reproduce

if __name__ == "__main__":
    options = parse_options(__doc__, "CIFAR-10's binary batches")
    reproduce("figure7", "cifar10", options, lut_seeds=(3, 3, 3, 8))
