"""An encoder as an ONNX graph and a tokenizer, which start in a fraction of torch's time."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..golden.aliases import Floats
from .embedder import Embedder, loading

GRAPH, WEIGHTS, TOKENIZER, SETTINGS = "graph.onnx", "weights.bin", "tokenizer.json", "graph.json"
FILES = GRAPH, WEIGHTS, TOKENIZER, SETTINGS
TOKENS = "tokens"
"""The graph's input, `[text, token]`."""

_TOKENS_AT_ONCE = 512


def runtime() -> Any:
    """ONNX Runtime, which would report its use to its maker unless told otherwise."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _session(graph: Path, level: str, entries: dict[str, str], saved_as: Path | str = "") -> Any:
    library, threads = runtime(), os.environ.get("OMP_NUM_THREADS", "")
    options = library.SessionOptions()
    options.graph_optimization_level = getattr(library.GraphOptimizationLevel, level)
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    options.log_severity_level = 4  # its errors are raised as well
    options.optimized_model_filepath = str(saved_as)
    for key, value in (entries | {"intra_op.allow_spinning": "0"}).items():
        options.add_session_config_entry(f"session.{key}", value)
    return library.InferenceSession(graph, options, ["CPUExecutionProvider"])


def write_graph(exported: Path, folder: Path, longest: int, prompt: str) -> None:
    """Optimized once, and with its weights in a file that can be mapped into memory."""
    weights = {"optimized_model_external_initializers_file_name": WEIGHTS}
    # Any higher level would suit only this processor.
    _session(exported, "ORT_ENABLE_EXTENDED", weights, folder / GRAPH)
    (folder / SETTINGS).write_text(json.dumps({"longest": longest, "prompt": prompt}))


class Graph(Embedder):
    """From a folder with `FILES`."""

    def __init__(self, folder: Path, remedy: str = "") -> None:
        with loading(folder, remedy):
            from tokenizers import Tokenizer

            settings = json.loads((folder / SETTINGS).read_bytes())
            self.longest, self._prompt = int(settings["longest"]), str(settings["prompt"])
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._session = _session(folder / GRAPH, "ORT_DISABLE_ALL", {})
        self._tokenizer.no_padding()

    def vectors(self, texts: Sequence[str]) -> Floats:
        """Only texts of one length share a batch, so no work is spent on padding."""
        self._tokenizer.enable_truncation(self.longest)
        tokens = [self._tokenizer.encode(self._prompt + text).ids for text in texts]
        by_length = defaultdict(list)
        found: dict[int, Floats] = {}
        for row, each in enumerate(tokens):
            by_length[len(each)].append(row)
        for length, rows in by_length.items():
            size = max(_TOKENS_AT_ONCE // (length or 1), 1)
            for start in range(0, len(rows), size):
                some = rows[start : start + size]
                batch = np.array([tokens[row] for row in some], np.int64)
                found |= dict(zip(some, self._session.run(None, {TOKENS: batch})[0], strict=True))
        return np.stack([found[row] for row in range(len(texts))], dtype=np.float32)

    def tokens(self, text: str) -> list[int]:
        self._tokenizer.no_truncation()
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def text(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False))
