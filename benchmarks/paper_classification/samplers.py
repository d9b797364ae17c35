"""Three ways to sample one model: float, quantized with ideal noise, and bit-exact."""

from dataclasses import astuple

import joblib
import numpy as np
from common import SAMPLES, cached
from scores import Runs, Scores

from bayesrtl import golden

_ROWS_AT_ONCE = 500


class IdealBackend(golden.Backend):
    """The quantized network with true Gaussian draws in place of the LFSRs and the tables.

    Given a layer's input, its sums are independent Gaussians, so drawing each sum is exactly the
    same as drawing each weight. Rounding and saturation are the layer's own.
    """

    def outputs(self, raw, *, samples, seed, first=0):
        model, rng = self.model, np.random.default_rng([seed, first])
        x = model.quantize(raw)
        rows = len(x)
        for layer in model.network.layers:
            mean, std = (v.reshape(rows, -1, layer.spec.outputs) for v in _moments(layer, x))
            eps = rng.standard_normal((rows, samples, layer.spec.outputs), np.float32)
            x = layer.activate(np.rint(mean + std * eps).astype(np.int64))
            x = x.reshape(rows * samples, -1)
        return model.decode(x.reshape(rows, samples, -1))


def _moments(layer, x):
    """The mean and the standard deviation of the layer's sums."""
    weight, x = layer.spec.weight, x.astype(np.float32)
    levels = weight.sigma_levels.astype(np.float32)
    mean = x @ (layer.mu.astype(np.float32) * 2**weight.mu_shift) + layer.bias_mu
    variance = x**2 @ levels[layer.sigma] ** 2 + (layer.bias_gain * levels[layer.bias_sigma]) ** 2
    return mean, np.sqrt(variance)


BACKENDS = {"float": golden.FloatBackend, "ideal": IdealBackend, "lut": golden.GoldenBackend}


def on_test_set(model, subset, sampler, seeds):
    key = joblib.hash(astuple(model))  # of its fields alone: a layer also caches tables as it runs
    return Runs([_test_scores(key, model, subset, sampler, seed) for seed in range(seeds)])


@cached(ignore=["model"])
def _test_scores(key, model, subset, sampler, seed):
    backend, test = BACKENDS[sampler](model), subset.data.test
    logits = [
        backend.outputs(test.x[first:][:_ROWS_AT_ONCE], samples=SAMPLES, seed=seed, first=first)
        for first in range(0, len(test.y), _ROWS_AT_ONCE)
    ]
    return Scores.of(np.concatenate(logits), test.y)
