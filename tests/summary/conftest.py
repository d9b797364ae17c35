from dataclasses import replace

import numpy as np
import pytest

from bayesrtl.golden import Targets


@pytest.fixture(scope="session")
def as_regression():
    def convert(model):
        ones = np.ones(model.network.live)
        targets = Targets(model.classes, 100 * ones, 3 * ones, 0.1 * ones)
        return replace(model, classes=(), targets=targets)

    return convert
