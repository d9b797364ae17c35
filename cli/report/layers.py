"""Each layer's weights as the memories hold them, in the float network's units."""

from dataclasses import dataclass

import numpy as np

from ...golden import LayerSpec, Model
from ...golden.aliases import Ints

_MOST_BARS = 32


@dataclass(frozen=True)
class Spread:
    """Of one field of a layer's weights."""

    bars: list[float]
    """From the format's lowest code to its highest, as shares of the tallest."""
    ends: tuple[float, float]
    rms: float
    float_rms: float
    at_limit: float
    """The share of the weights that have the largest code, or for mu either extreme."""


@dataclass(frozen=True)
class LayerView:
    spec: LayerSpec
    weights: int
    mu: Spread
    sigma: Spread | None


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def _spread(codes: Ints, levels: np.ndarray, real: np.ndarray) -> Spread:
    """`codes` index `levels`."""
    counts = np.bincount(codes.ravel(), minlength=len(levels))
    bars = counts.reshape(min(len(levels), _MOST_BARS), -1).sum(axis=1)
    extreme = counts[-1] + counts[0] * (levels[0] < 0)
    rms = float(np.sqrt(counts @ levels**2 / codes.size))
    ends = float(levels[0]), float(levels[-1])
    return Spread((bars / bars.max()).tolist(), ends, rms, _rms(real), extreme / codes.size)


def layer_views(model: Model) -> list[LayerView]:
    views, network = [], model.network
    for layer, real, step in zip(network.layers, model.posterior, model.steps, strict=True):
        weight, unit = layer.spec.weight, layer.scale / step
        live = np.s_[:, : network.live if layer is network.layers[-1] else None]
        means = (np.arange(weight.mu.min, weight.mu.max + 1) << weight.mu_shift) * unit
        mu = _spread(layer.mu[live].astype(np.int64) - weight.mu.min, means, real.mu[live])
        sigma = None
        if weight.bayesian:
            sigma = _spread(layer.sigma[live], weight.sigma_levels * unit, real.sigma[live])
        views.append(LayerView(layer.spec, layer.mu[live].size, mu, sigma))
    return views
