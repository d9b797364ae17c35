"""A fixture for the conftest of each folder whose tests draw from torch's own generator."""

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield
