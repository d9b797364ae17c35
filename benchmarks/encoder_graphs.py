"""Text encoders as ONNX graphs against sentence-transformers: agreement, and speed on one thread.

    OMP_NUM_THREADS=1 python benchmarks/encoder_graphs.py TEXTS.csv [ENCODER ...]

The table needs a column `text`. Its first 200 texts are used, and all of those joined as one.
"""

import sys
import time
from pathlib import Path

import numpy as np
from pyarrow import csv
from tables import row, table

from bayesrtl.golden.aliases import no_progress
from bayesrtl.training import DEFAULT_ENCODER
from bayesrtl.training.encoder_graph import Graph
from bayesrtl.training.encoder_original import Original
from bayesrtl.training.encoder_store import stored

TEXTS = 200


def timed(embedder, texts):
    start = time.process_time()
    vectors = embedder.encode(texts)
    rate = len(texts) / (time.process_time() - start)
    return np.vstack([vectors, embedder.encode([" ".join(texts)])]), f"{rate:.0f}"


def main(path, *names):
    texts = [" ".join(k.split()) for k in csv.read_csv(path)["text"][:TEXTS].to_pylist()]
    table("Encoder", "Largest error, over the length", "Texts a second", "With torch")
    for name in names or [DEFAULT_ENCODER]:
        expected, before = timed(Original(name), texts)
        if not (graph := stored(name, no_progress).graph):
            row(f"`{name}`", "has no graph", "", before)
            continue
        got, after = timed(Graph(Path(graph)), texts)
        errors = np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)
        row(f"`{name}`", f"{errors.max():.0e}", after, before)


if __name__ == "__main__":
    main(*sys.argv[1:])
