"""Predictions for data as the user has it. Only preparing a text encoder loads torch."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import Backend, GoldenBackend, InputError, Model, Prediction, Regression, Summary
from ..golden.aliases import Progress, no_progress
from ..golden.network import check_run
from ..golden.table import table_writer
from .inputs import Piece, Reader


@dataclass(frozen=True)
class Written:
    inputs: int
    flagged: dict[str, Sequence[int]]
    """For each reason, the numbers of its rows, from 0."""
    skipped: int = 0
    """Empty rows and repeated headers between the inputs, which have no line in the table."""
    passes: int = 0
    """The samples of all the inputs together."""
    abstained: int = 0


def _results(
    backend: Backend, source: Any, reader: Reader, samples: int, seed: int, summary: Summary | None
) -> Iterator[tuple[Any, Piece]]:
    check_run(1, samples, seed, 0)
    if summary:
        summary.rule(backend.model, samples)  # refuses it before anything is read
    first = 0

    def progress(task: str, done: int, total: int) -> None:
        reader.progress(task, first + done, first + total)  # the rows to come are not known

    for piece in reader.pieces(source, backend.rows_at_once(samples)):
        result = backend.predict(
            piece.raw,
            samples=samples,
            seed=seed,
            first=first,
            summary=summary,
            flags=piece.flags,
            progress=progress,
        )
        first += len(result)
        yield result, piece
    if not first:
        raise InputError("there are no inputs to predict")


def predict(
    model: Model | Backend,
    source: Any,
    *,
    samples: int = 10,
    seed: int = 0,
    summary: Summary | None = None,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> Prediction | Regression:
    """Predictions for a file, a folder of images, a data frame, a dict of columns, a list of
    dicts, a list of texts or an array. A model alone runs on `GoldenBackend`.

    `summary` is as for `Backend.predict`. `encoder` is where the model's text encoder now lies,
    and `encoding` is a CSV file's.
    """
    backend = GoldenBackend(model) if isinstance(model, Model) else model
    reader = Reader.of(backend.model, encoder, encoding, progress)
    parts = [result for result, _ in _results(backend, source, reader, samples, seed, summary)]
    return (Regression if backend.model.targets else Prediction).join(parts)


def write_predictions(
    model: Model | Backend,
    source: Any,
    out: Path | str,
    *,
    samples: int = 10,
    seed: int = 0,
    summary: Summary | None = None,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> Written:
    """As `predict`, but straight to the table `out`, holding only a piece of the rows at a time."""
    backend = GoldenBackend(model) if isinstance(model, Model) else model
    reader, count = Reader.of(backend.model, encoder, encoding, progress), 0
    flagged: dict[str, array[int]] = defaultdict(lambda: array("I"))
    if isinstance(source, str | Path) and Path(source).resolve() == Path(out).resolve():
        raise InputError(f"{out} is the input: write the predictions elsewhere")
    span, passes, abstained = range(0), 0, 0
    with table_writer(out) as write:
        for result, piece in _results(backend, source, reader, samples, seed, summary):
            write(result, piece.files)
            if piece.numbers:
                span = range(span.start if span else piece.numbers[0], piece.numbers[-1] + 1)
            for row in np.flatnonzero(result.flagged).tolist():
                for reason in result.flags[row].split("; "):
                    flagged[reason].append(count + row)
            count += len(result)
            passes += int(result.decisions.samples.sum()) if summary else samples * len(result)
            abstained += int(result.decisions.abstained.sum()) if summary else 0
    return Written(count, dict(flagged), max(len(span) - count, 0), passes, abstained)
