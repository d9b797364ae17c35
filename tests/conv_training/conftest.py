import numpy as np
import pytest
from seeding import seeded  # noqa: F401


@pytest.fixture
def bars():
    """Bytes `[row, 3, 8, 10]` with one bar anywhere. A class is its direction and its colour."""

    def make(rows, classes=4, seed=0):
        random, y = np.random.default_rng(seed), np.arange(rows) % classes
        x = random.integers(0, 60, (rows, 3, 8, 10), np.uint8)
        for image, label in zip(x, y, strict=True):
            top, left = random.integers(0, 4, 2)
            height, width = (5, 1) if label % 2 else (1, 5)
            image[label // 2, top : top + height, left : left + width] = 255
        return x, y

    return make
