"""An encoder as sentence-transformers runs it, and its conversion to a graph."""

import errno
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from ..golden.aliases import Floats
from .embedder import MAX_TEXT_CHARACTERS, Embedder, loading
from .encoder_graph import TOKENIZER, TOKENS, Graph, runtime, write_graph

_TRIALS = (
    "",
    "a",
    "Ten Samples, of one WEIGHT: don't they say 3.5% (or so)?",
    "naïve Ünïcode, 東京 and 🙂 [SEP] </s> <mask>",
    "play the song now",
    "now the song play",
)
_LONG_TRIAL_WORDS = 250
_COPIES = 3  # of the weights that a conversion writes, with room to spare
_TOLERANCE = 1e-4  # of an embedding's length: less than rounding it to 16 bits moves it


class Original(Embedder):
    def __init__(self, name: str, *, offline: bool = False) -> None:
        with loading(name):
            from sentence_transformers import SentenceTransformer
            from transformers.utils import logging

            logging.set_verbosity_error()
            logging.disable_progress_bar()
            self.name, self.model = name, SentenceTransformer(name, local_files_only=offline).eval()
        self.longest = int(min(self.model.max_seq_length or np.inf, MAX_TEXT_CHARACTERS))

    @property
    def accelerated(self) -> bool:
        return bool(self.model.device.type != "cpu")

    def vectors(self, texts: Sequence[str]) -> Floats:
        return np.asarray(self.model.encode(list(texts), show_progress_bar=False), np.float32)

    def tokens(self, text: str) -> list[int]:
        return list(self.model.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def text(self, tokens: list[int]) -> str:
        return str(self.model.tokenizer.decode(tokens))

    def save(self, folder: Path) -> None:
        """All that decides an embedding: weights, sizes, tokenizer, pooling and prompts."""
        with loading(self.name):
            self.model.save(str(folder), create_model_card=False)

    def downloads(self) -> Path:
        """Where the hub's client keeps all versions of this model, or else of every model."""
        from huggingface_hub import constants, try_to_load_from_cache

        cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME") or constants.HF_HUB_CACHE
        for name in (self.name, f"sentence-transformers/{self.name}"):
            if isinstance(file := try_to_load_from_cache(name, "config.json", cache), str):
                return Path(file).absolute().parents[2]
        return Path(cache).absolute()

    def convert(self, folder: Path) -> bool:
        """Write a `Graph`'s files. False if there can be none that gives the same embeddings."""
        with loading(self.name):
            runtime()
            import onnx  # noqa: F401 (the exporter would miss it only at its end)
        words = " ".join(_TRIALS).split() * _LONG_TRIAL_WORDS
        trials = [*_TRIALS, " ".join(words[:_LONG_TRIAL_WORDS])]
        expected = self.encode(trials)
        try:
            self._export(folder)
            errors = np.linalg.norm(Graph(folder).encode(trials) - expected, axis=1)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # an operator or a kind of tokenizer that only the original has
            # ONNX Runtime's error for a full disk is the same, and its files are gone by now.
            size = sum(weights.nbytes for weights in self.model.parameters())
            if shutil.disk_usage(folder).free < _COPIES * size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder)) from error
            return False
        return bool((errors <= _TOLERANCE * np.linalg.norm(expected, axis=1)).all())

    def _export(self, folder: Path) -> None:
        tokenizer, prompts = self.model.tokenizer, self.model.prompts
        tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
        example = torch.tensor([tokenizer.encode(_TRIALS[-1])] * 2, device=self.model.device)
        with (
            TemporaryDirectory(dir=folder) as scratch,
            warnings.catch_warnings(action="ignore"),
            # On a failure it would print the whole graph, in the midst of a command's output.
            patch.object(torch._C, "_jit_onnx_log", create=True),
        ):
            exported = Path(scratch, "exported.onnx")
            torch.onnx.export(
                _Unpadded(self.model).eval(),
                (example,),
                str(exported),
                input_names=[TOKENS],
                dynamic_axes={TOKENS: {0: "text", 1: "token"}},
                dynamo=False,  # tracing needs no further package, and `convert` checks its result
            )
            prompt = prompts.get(self.model.default_prompt_name) or ""
            write_graph(exported, folder, self.longest, prompt)


class _Unpadded(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        features = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        embedding: Tensor = self.model(features)["sentence_embedding"]
        return embedding
