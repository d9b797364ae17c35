"""Calibrating the data's noise, so that a regression's intervals cover what they promise."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import torch

from ..golden import Regression, Targets
from ..golden.aliases import Floats
from ..golden.regression import COVERAGE, REACH
from .quality import SAMPLES
from .twin import Twin, seeded_logits

_LEAST_SHARE = 0.25  # of the RMSE: a model unsure enough to cover the rows proves no exact data
_RESOLUTION = 0.003  # of a target's standard deviation: 16-bit formats can promise no less
_REPEATS = 8


def held_outputs(layers: Sequence[Twin], x: Floats) -> Floats:
    """Outputs `[row, sample, target]`, with samples for several predictions of each row."""
    outputs = seeded_logits(layers, torch.from_numpy(x), samples=_REPEATS * SAMPLES, seed=0)
    return outputs.numpy().astype(np.float64)


def as_predictions(outputs: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """Each row's many samples as several rows of `SAMPLES`, which is what a user will draw."""
    repeats = outputs.shape[1] // SAMPLES
    return outputs.reshape(-1, SAMPLES, outputs.shape[2]), truth.repeat(repeats, axis=0)


def calibrate_noise(targets: Targets, outputs: Floats, truth: Floats) -> Targets:
    """`targets` with the least noise at which the intervals cover `COVERAGE` of held-out `truth`.

    `outputs` are `held_outputs`. A quantile is used, and not a variance, since real errors have
    heavier tails than a Gaussian's. It is conformal prediction's, which allows for few rows.
    """
    level = min(ceil(COVERAGE * (len(truth) + 1)) / len(truth), 1.0)
    outputs, truth = as_predictions(outputs, truth)
    silent = replace(targets, noise_std=np.zeros_like(targets.scale))
    result = Regression.from_outputs(silent, outputs)
    needed = ((result.prediction - truth) / REACH) ** 2 - result.std**2
    least = np.maximum(_LEAST_SHARE * result.rmse(truth), _RESOLUTION * truth.std(axis=0)) ** 2
    return replace(targets, noise_std=np.sqrt(np.quantile(needed, level, axis=0).clip(min=least)))
