"""Training runs on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def one_thread() -> Iterator[None]:
    """A step of a network that fits an FPGA is too short to share. On a busy machine, threads
    that wait for each other make it many times slower, and their number would change the model."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
