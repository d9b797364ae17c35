"""When a core stops sampling and when it abstains, in the integers of its ports."""

from dataclasses import dataclass

import numpy as np

from .aliases import Ints
from .errors import require_range
from .mixer import SAMPLE_BITS
from .summary_formats import MARGIN_BITS, THRESHOLD_BITS

RULE_BITS = {"least": SAMPLE_BITS, "margin": MARGIN_BITS, "threshold": THRESHOLD_BITS}


def lead(votes: Ints) -> Ints:
    """How far the largest along the last axis lies above the second, or a lone one above 0."""
    rivals = np.partition(np.pad(votes, [(0, 0)] * (votes.ndim - 1) + [(1, 0)]), -2, axis=-1)
    return np.asarray(rivals[..., -1] - rivals[..., -2])


@dataclass(frozen=True)
class Rule:
    """With all three at 0, every sample is taken and nothing abstains."""

    least: int = 0
    """The first count at which a classifier may stop. 0 never stops early."""
    margin: int = 0
    """It stops once one class's summed probability leads all others by so many sixteenths."""
    threshold: int = 0
    """As `ClassFormat.words` and `SpreadFormat.words` take it."""

    def __post_init__(self) -> None:
        for name, bits in RULE_BITS.items():
            require_range(name, getattr(self, name), 0, (1 << bits) - 1)

    def settles(self, votes: Ints, counts: Ints) -> np.ndarray:
        """Whether `votes[..., class]`, the sums of `counts` samples, are enough to stop."""
        return np.asarray((lead(votes) >= self.margin) & (counts >= self.least) & (self.least > 0))
