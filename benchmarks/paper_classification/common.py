"""The cache, the options and the tables that the scripts share."""

import argparse
from pathlib import Path

from joblib import Memory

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


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*header):
    print()
    row(*header)
    print("|---" * len(header) + "|")
