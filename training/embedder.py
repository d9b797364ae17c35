"""What an encoder does with a text, whichever library runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ..golden import InputError
from ..golden.aliases import Floats

MAX_TEXT_CHARACTERS = 100_000

_ADDED_TOKENS = 4


class Embedder(ABC):
    """An encoder in memory."""

    longest: int
    """The most tokens that it takes."""

    @abstractmethod
    def vectors(self, texts: Sequence[str]) -> Floats:
        """Of texts that fit."""

    @abstractmethod
    def tokens(self, text: str) -> list[int]:
        """All of them, without those that mark a text's ends."""

    @abstractmethod
    def text(self, tokens: list[int]) -> str: ...

    def encode(self, texts: Sequence[str]) -> Floats:
        """A text too long for the encoder gets the mean of its parts, at their mean length."""
        parts = [self._parts(text) for text in texts]
        vectors = self.vectors([part for each in parts for part in each])
        rows = []
        for each in np.split(vectors, np.cumsum([len(each) for each in parts])[:-1]):
            mean = each.mean(axis=0)
            rows.append(mean * np.linalg.norm(each, axis=1).mean() / (np.linalg.norm(mean) or 1))
        return np.stack(rows)

    def _parts(self, text: str) -> list[str]:
        room = self.longest - _ADDED_TOKENS
        if len(text.encode()) <= room or len(tokens := self.tokens(text)) <= room:
            return [text]
        return [self.text(k.tolist()) for k in np.array_split(tokens, -(-len(tokens) // room))]


@contextmanager
def loading(name: object, remedy: str = "") -> Iterator[None]:
    """Whatever goes wrong in the block is an `InputError` that names the encoder."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"text needs an encoder ({error}): run `pip install '.[text]'` in bayesrtl's folder"
        ) from error
    except Exception as error:  # the hub, its HTTP client and each file format raise their own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the encoder {name}: {cause}{remedy}") from error
