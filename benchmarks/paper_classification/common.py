"""The cache, the options and the tables that the scripts share."""

import argparse
import sys
from pathlib import Path

from joblib import Memory

sys.path.append(str(Path(__file__).parents[1]))

from tables import row, table

__all__ = ["SAMPLES", "WORK", "cached", "parse_options", "row", "table"]

WORK = Path("out/paper-classification")
SAMPLES = 10

cached = Memory(WORK, verbose=0).cache
"""Keeps results between runs and between scripts. It does not notice a change to bayesrtl."""


def parse_options(description, data_help, *, figure=True):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help=data_help)
    if figure:
        parser.add_argument("--figures", type=Path, default=Path("docs/figures"), metavar="FOLDER")
    return parser.parse_args()
