"""A board, real or virtual, against golden."""

import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from ..boards.host import BoardBackend
from ..golden.aliases import Progress, no_progress
from ..golden.errors import require_range
from ..golden.network import check_run
from .regression import MAX_INPUTS
from .rules import early_rule, frame_axes
from .stimuli import corner_inputs, dense_inputs, input_densities, sparse_inputs


@dataclass(frozen=True)
class BoardTest:
    port: str
    baud: int
    inputs: int
    outputs: int
    differing: int
    first_difference: str | None
    seconds: float
    """That the board took for the raw samples, on the wall clock."""
    lost: int
    """Requests that the link lost or damaged, and that were sent again."""

    @property
    def passed(self) -> bool:
        return not self.differing


def verify_board(
    folder: Path | str,
    port: str | None = None,
    *,
    baud: int | None = None,
    inputs: int = 100,
    samples: int = 10,
    seed: int = 0,
    progress: Progress = no_progress,
) -> BoardTest:
    """Compare every output bit, for `inputs` random inputs and the first layer's corner cases.

    Each is answered twice: with raw samples, and with a summary that may stop early.
    """
    require_range("inputs", inputs, 1, MAX_INPUTS)
    check_run(inputs, samples, seed, 0)
    with BoardBackend(folder, port, baud=baud) as backend:
        model, board = backend.model, backend.board
        first = model.network.layers[0]
        typical = sparse_inputs(first.spec, inputs, input_densities(model)[0])
        x = np.concatenate([corner_inputs(first), dense_inputs(first.spec)[0], typical])
        size, lost_before = backend.rows_at_once(samples), board.channel.lost
        differing, difference, seconds, outputs = 0, None, 0.0, 0
        rules = None, early_rule(model.network, typical, samples, seed)
        for start, rule in product(range(0, len(x), size), rules):
            progress("Testing the board", start, len(x))
            some, began = x[start : start + size], time.perf_counter()
            got = backend.run(some, rule, samples=samples, seed=seed, first=start)
            seconds += (time.perf_counter() - began) * (rule is None)
            expected = model.network.frames(some, rule, samples=samples, seed=seed, first=start)
            places = np.argwhere(got != expected)
            differing, outputs = differing + len(places), outputs + got.size
            for row, *rest in places[: int(difference is None)]:
                names = zip(frame_axes(rule), (start + row, *rest), strict=True)
                difference = (
                    f"{', '.join(f'{axis} {index}' for axis, index in names)}: the board gave "
                    f"{got[row, *rest]}, golden {expected[row, *rest]}"
                )
    lost = board.channel.lost - lost_before
    return BoardTest(board.port, board.baud, len(x), outputs, differing, difference, seconds, lost)
