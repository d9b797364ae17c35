"""Random models and designs for the tests."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bayesrtl.boards import PARTS
from bayesrtl.golden import (
    FloatLayer,
    IntFormat,
    Keys,
    Layer,
    LayerSpec,
    Mapping,
    Model,
    Network,
    Preprocessing,
    WeightFormat,
)
from bayesrtl.rtl_gen import CoreDesign, stage_for, write_project

LOGITS = IntFormat(32, signed=True)


def draw(rng, fmt, shape):
    return rng.integers(fmt.min, fmt.max, shape, endpoint=True)


def sparse(rng, fmt, shape, density=0.5):
    return draw(rng, fmt, shape) * (rng.random(shape) < density)


def random_layer(rng, spec, mapping, x=None):
    """With `x`, the bias and shift suit those inputs, so that outputs vary and few saturate."""
    shape, weight = (spec.inputs, spec.outputs), spec.weight
    layer = Layer(
        spec,
        mapping,
        mu=draw(rng, weight.mu, shape),
        sigma=draw(rng, weight.sigma, shape) * weight.bayesian,
        bias_mu=np.zeros(spec.outputs, int),
        bias_sigma=draw(rng, weight.sigma, spec.outputs) * weight.bayesian,
        bias_gain=int(rng.integers(1, spec.x.max, endpoint=True)),
        shift=0,
        scale=0.001,
    )
    if x is None:
        return layer
    sums = layer.sums(x, Keys.grid(0, np.arange(len(x)), 1), 0)
    spread = int(sums.std(axis=0).max()) + 1
    bias = rng.integers(-spread, spread, spec.outputs) // 2 - sums.mean(axis=0).astype(int)
    shift = max(int(2 * spread).bit_length() - spec.y.max.bit_length(), 0)
    return replace(layer, bias_mu=spec.bias.saturate(bias), shift=shift, scale=1 / spread)


def random_model(
    sizes, mappings=None, *, weights=None, activations=None, live=None, density=0.5, seed=0
):
    rng, count = np.random.default_rng(seed), len(sizes) - 1
    formats = [*(activations or [IntFormat(5)] * count), LOGITS]
    x = values = sparse(rng, formats[0], (64, sizes[0]), density)
    layers = []
    for i, (inputs, outputs) in enumerate(pairwise(sizes)):
        weight = weights[i] if weights else WeightFormat()
        spec = LayerSpec(inputs, outputs, formats[i], weight, formats[i + 1])
        layers.append(
            random_layer(rng, spec, mappings[i] if mappings else Mapping.default(spec), values)
        )
        values = layers[-1].activate(layers[-1].sums(values, Keys.grid(0, np.arange(len(x)), 1), i))
    network = Network(tuple(layers), live or sizes[-1])
    posterior = tuple(
        FloatLayer(
            k.mu * 0.1, k.sigma * 0.1, k.bias_mu * 0.1, k.bias_sigma * 0.1, not k.spec.y.signed
        )
        for k in layers
    )
    preprocessing = Preprocessing((sizes[0],), np.zeros(sizes[0]), np.ones(sizes[0]), 1.0)
    classes = tuple(f"c{i}" for i in range(network.live))
    return Model(network, posterior, preprocessing, classes, network.activity(x))


def design_for(model, width=None, dsp_share=0.5, eager=False):
    layers = []
    for i, layer in enumerate(model.network.layers):
        taken = layers[-1].mapping.drain if layers else width or max(layer.mapping.stride, 2)
        design = stage_for(i, layer.spec, layer.mapping, taken, front=model.network.front)
        design = replace(design, eager=eager and layer.spec.weight.bayesian)
        layers.append(replace(design, dsps=round(design.dsp_steps[-1] * dsp_share)))
    return CoreDesign(tuple(layers), regression=model.network.regression)


def project_for(model, folder, **options):
    return write_project(model, design_for(model, **options), folder, PARTS["xc7a35t"])
