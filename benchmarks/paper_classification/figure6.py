"""Figure 6: ideal Gaussian against LUT sampling on MNIST.

python benchmarks/paper_classification/figure6.py --data FOLDER
"""

from common import parse_options
from comparison import reproduce

if __name__ == "__main__":
    reproduce(
        "figure6", "mnist", parse_options(__doc__, "MNIST's four IDX files"), lut_seeds=(3, 3, 3, 3)
    )
