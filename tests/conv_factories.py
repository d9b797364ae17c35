"""Random convolutional models for the tests. `factories.project_for` builds them."""

from dataclasses import replace

import numpy as np

from bayesrtl.golden import (
    Convolution,
    FloatLayer,
    IntFormat,
    Keys,
    LayerSpec,
    Mapping,
    Model,
    Network,
    Pool,
    Preprocessing,
    WeightFormat,
    Window,
)
from factories import LOGITS, random_layer, sparse

HALVE = Pool((2, 2), (2, 2))
SMALL = ((2, Window((3, 3), padding=(1, 1)), HALVE), (3, Window((2, 2))))


def suited_layer(rng, spec, mapping, x):
    """A random layer whose bias and shift suit the inputs `x`."""
    if not spec.conv:
        return random_layer(rng, spec, mapping, x)
    windows = spec.conv.unfold(x).reshape(-1, spec.inputs)
    dense = replace(spec, conv=None)
    windows = windows[rng.choice(len(windows), 64)]
    layer = random_layer(rng, dense, Mapping.default(dense), windows)
    return replace(layer, spec=spec, mapping=mapping)


def random_conv_model(
    shape=(6, 6, 1),
    convolutions=SMALL,
    dense=(3,),
    mappings=None,
    *,
    weights=None,
    activations=None,
    density=0.7,
    seed=0,
):
    """`shape` is rows, columns and channels. A convolution is its channels, window and pools."""
    rng, count = np.random.default_rng(seed), len(convolutions) + len(dense)
    formats = [*(activations or [IntFormat(5)] * count), LOGITS]
    x = values = sparse(rng, formats[0], (16, np.prod(shape)), density)
    size, channels, layers = shape[:2], shape[2], []
    for i, wanted in enumerate([*convolutions, *dense]):
        conv, inputs, outputs = None, values.shape[1], wanted
        if i < len(convolutions):
            outputs, window, *pools = wanted
            conv, inputs = Convolution(size, window, tuple(pools)), window.area * channels
            size, channels = conv.pooled, outputs
        weight = weights[i] if weights else WeightFormat()
        spec = LayerSpec(inputs, outputs, formats[i], weight, formats[i + 1], conv)
        layers.append(
            suited_layer(rng, spec, mappings[i] if mappings else Mapping.default(spec), values)
        )
        values = layers[-1].activate(layers[-1].sums(values, Keys.grid(0, np.arange(len(x)), 1), i))
    network = Network(tuple(layers), dense[-1])
    posterior = tuple(
        FloatLayer(
            *(0.1 * each for each in (k.mu, k.sigma, k.bias_mu, k.bias_sigma)),
            not k.spec.y.signed,
            k.spec.conv,
        )
        for k in layers
    )
    preprocessing = Preprocessing(shape, np.zeros(x.shape[1]), np.ones(x.shape[1]), 1.0)
    classes = tuple(f"c{i}" for i in range(network.live))
    return Model(network, posterior, preprocessing, classes, network.activity(x))
