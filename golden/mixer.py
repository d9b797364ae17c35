"""The non-linear mix that starts the noise afresh for each seed, input, sample and layer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .aliases import Ints

WORD_BITS = 32
SEED_BITS = 32
NUMBER_BITS = 32
SAMPLE_BITS = 16

INITIAL_STATE = (0x243F6A88, 0x85A308D3, 0x13198A2E)  # the first fraction bits of pi
NEWEST_ROTATIONS = (3, 14, 23)
MIDDLE_ROTATION = 9
WARM_UP = 12
"""Rounds whose words are dropped: three take in the key, and the rest spread it."""


@dataclass(frozen=True)
class Keys:
    """What tells passes apart: for each one, a seed, its input's number and its sample's."""

    seed: Ints
    number: Ints
    sample: Ints

    def __len__(self) -> int:
        return len(self.number)

    @classmethod
    def grid(cls, seed: int, numbers: Ints, samples: int) -> "Keys":
        """Every sample of each input, in the order that a core runs them."""
        number = np.repeat(numbers, samples)
        return cls(np.full(len(number), seed), number, np.tile(np.arange(samples), len(numbers)))

    def take(self, passes: Ints | slice) -> "Keys":
        return Keys(self.seed[passes], self.number[passes], self.sample[passes])


def _rotate(words: NDArray[np.uint32], left: int) -> NDArray[np.uint32]:
    return (words << np.uint32(left)) | (words >> np.uint32(WORD_BITS - left))


def mix(keys: Keys, layer: int, count: int) -> NDArray[np.uint32]:
    """`count` random words for each pass, as `[pass, word]`.

    The state is the last three words. Each round adds to the oldest an XOR of rotations of the
    other two and of that round's input: first the key's three words, then the round's number.
    That is one LUT a bit on a carry chain. A round is invertible, so no two keys share a state.
    """
    key = [keys.seed, keys.number, keys.sample.astype(np.int64) | layer << SAMPLE_BITS]
    oldest, middle, newest = (np.full(len(keys), word, np.uint32) for word in INITIAL_STATE)
    words = np.empty((WARM_UP + count, len(keys)), np.uint32)
    for index in range(len(words)):
        stirred = _rotate(middle, MIDDLE_ROTATION)
        stirred ^= key[index].astype(np.uint32) if index < len(key) else np.uint32(index)
        for left in NEWEST_ROTATIONS:
            stirred ^= _rotate(newest, left)
        words[index] = oldest + stirred
        oldest, middle, newest = middle, newest, words[index]
    return np.ascontiguousarray(words[WARM_UP:].T)
