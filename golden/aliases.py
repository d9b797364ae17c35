"""Type aliases that every package shares."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
