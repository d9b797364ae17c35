"""Stages to what the core runs: scaled inputs, and layers with only ReLUs and pools between."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ...golden import InputError, Preprocessing
from ...golden.aliases import Floats
from ..maps import Layout
from ..scaling import fit_preprocessing
from ..twin import FloatTwin
from .libraries import flipout_notes
from .stages import Stage, by_channel, identity
from .steps import Affine, Dense

_PEAKS = 0.25, 4.0  # a column whose values reach between these needs no scale of its own
_STD_TOLERANCE = 0.02
_PASSES = 16_000
_LEAST_SAMPLES = 8
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 4000, 100, 1 << 23


def rows_to_check(stages: Sequence[Stage]) -> int:
    """As many as the largest map leaves room for."""
    maps = [k.layer.conv.positions * k.layer.outputs for k in stages if k.layer.conv]
    return int(np.clip(_MOST_VALUES // max(maps, default=1), _FEWEST_ROWS, _MOST_ROWS))


def fold(stages: Sequence[Stage], raw: np.ndarray) -> tuple[Preprocessing, list[Dense], list[str]]:
    """The preprocessing and the layers for rows like `raw`, and notes on what is not exact."""
    preprocessing = _preprocessing(stages[0], raw)
    to_raw = Affine("", preprocessing.scale, preprocessing.offset)
    before = to_raw.then(stages[0].before)
    scale, shift = preprocessing.arranged(np.stack([before.scale, before.shift]))
    stages = [Stage(Affine(before.name, scale, shift), stages[0].layer), *stages[1:]]
    x = preprocessing.normalize(raw)
    inputs = _sample(stages, x, np.random.default_rng(0))
    layers = [_absorb(stage, rows) for stage, rows in zip(stages, inputs, strict=False)]
    inexact = [k.before.name for k in stages[1:] if k.layer.bayesian and k.before.shift.any()]
    notes = flipout_notes(layers)
    if not inexact:
        return preprocessing, layers, notes

    exact, folded = _stds(stages, x), _stds([Stage(identity(k.takes), k) for k in layers], x)
    error, by_row = folded.mean() / exact.mean() - 1, np.median(np.abs(folded / exact - 1))
    note = (
        f"folding {', '.join(inexact)} into the Bayesian layer that follows moves the outputs' "
        f"standard deviation by {error:+.1%} on average, and by {by_row:.1%} in a typical row"
    )
    if abs(error) > _STD_TOLERANCE:
        raise InputError(f"{note}. A batch norm that stands before its ReLU is folded exactly")
    return preprocessing, layers, [*notes, f"{note[0].upper()}{note[1:]}."]


def _preprocessing(first: Stage, raw: np.ndarray) -> Preprocessing:
    """A plain layer can take any offset. A Bayesian one's noise depends on where its zero is.

    So does a convolution's padding.
    """
    gain = np.where(first.before.scale, first.before.scale, 1)
    own = -first.before.shift / gain + 0.0  # never a negative zero
    shape, conv, channels = raw.shape[1:], first.layer.conv, first.layer.channels
    offset = own if first.layer.bayesian or conv else fit_preprocessing(raw).offset
    sizes = np.abs((raw.reshape(len(raw), -1) - offset) * gain)
    # A network may have been trained on columns of any sizes, and the core has one input format.
    if raw.dtype == np.uint8:
        peak, dense = np.full(len(gain), sizes.max() or 1.0), np.ones(len(gain), bool)
    else:
        whole = (channels, len(gain) // channels)
        layout = Layout(whole, "first") if first.channels_first else Layout(whole[::-1], "last")
        # Each input of a dense layer is a channel of its own.
        peak = layout.spread(np.array([_peak(column) for column in layout.peaks(sizes)[1].T]))
        dense = layout.spread(np.median(layout.by_channel(sizes), 0) > 0)
    excess = peak / peak.clip(_PEAKS[0] * dense, _PEAKS[1])  # a rare value says little of the next
    if conv and first.channels_first and shape[0] != channels:  # the network reshapes flat rows
        shape = channels, *conv.size
    scale = excess / np.abs(gain)
    return Preprocessing(shape, offset, scale, step=1.0, channels_first=first.channels_first)


def _peak(sizes: Floats) -> float:
    """The largest, outliers aside."""
    sizes = sizes[sizes > 0]
    return min(sizes.max(), 4 * float(np.quantile(sizes, 0.95))) if len(sizes) else 1.0


def _absorb(stage: Stage, x: Floats) -> Dense:
    """The layer that takes `x` itself.

    Its means are exact. A weight's noise grew with `(a x + c)^2`, and can now grow only with
    `x^2`, beside the bias's. That is fitted on `x`: exactly if a or c is 0, and else in the mean.
    """
    (a, c), layer = (stage.before.scale, stage.before.shift), stage.layer
    if layer.conv:
        return _absorb_in_kernels(stage.before, layer)
    have, want = x**2, stage.before(x) ** 2
    mean, spread = have.mean(0), have - have.mean(0)
    varies = np.ptp(have, axis=0) > 1e-9 * mean
    slope = np.divide((spread * want).sum(0), (spread**2).sum(0), out=a**2, where=varies)
    most = np.divide(want.mean(0), mean, out=a**2, where=mean > 0)
    slope = slope.clip(0, most)
    rest = np.maximum(want.mean(0) - slope * mean, 0)
    mu, sigma = layer.mu * a[:, None], layer.sigma * np.sqrt(slope)[:, None]
    bias_sigma = np.sqrt(layer.bias_sigma**2 + rest @ layer.sigma**2)
    return replace(layer, mu=mu, sigma=sigma, bias_mu=layer(c), bias_sigma=bias_sigma)


def _absorb_in_kernels(before: Affine, layer: Dense) -> Dense:
    """A shift would have to reach the padding too, and its noise is shared with the weights'."""
    assert layer.conv
    a, c = (np.tile(each, layer.conv.window.area) for each in by_channel(before, layer.channels))
    if not np.allclose(c, 0) and (layer.bayesian or any(layer.conv.window.padding)):
        raise InputError(
            f"{before.name} shifts the input of {layer.name}, and cannot be folded into a "
            "convolution that is padded or Bayesian. A batch norm before its ReLU is folded exactly"
        )
    mu, sigma = layer.mu * a[:, None], layer.sigma * np.abs(a)[:, None]
    return replace(layer, mu=mu, sigma=sigma, bias_mu=layer.bias_mu + c @ layer.mu)


def _sample(stages: Sequence[Stage], x: Floats, random: np.random.Generator) -> list[Floats]:
    """Each stage's input, and then the output, in one pass for each row."""
    values = [x]
    for stage in stages:
        x, layer = stage.before(values[-1]), stage.layer
        if layer.conv:
            twin = FloatTwin(layer.to_golden(relu=True))
            eps = random.normal(size=twin.noise_shape(len(x)))
            x = twin.draw(torch.tensor(x).float(), torch.tensor(eps).float()).double().numpy()
        else:
            x = layer(x) + layer.std(x) * random.normal(size=(len(x), layer.outputs))
        values.append(x if stage is stages[-1] else np.maximum(x, 0))
    return values


def _stds(stages: Sequence[Stage], x: Floats) -> Floats:
    """Each row's standard deviation over samples, under the same noise for any network."""
    random, x = np.random.default_rng(0), x[: _PASSES // _LEAST_SAMPLES]
    draws = [_sample(stages, x, random)[-1] for _ in range(_PASSES // len(x))]
    return np.asarray(np.std(draws, axis=0).mean(axis=1))
