"""Golden's convolution: against torch, its shared draw, and its memories."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import avg_pool2d, conv2d, max_pool2d

from bayesrtl.golden import (
    Convolution,
    InputError,
    IntFormat,
    Keys,
    LayerSpec,
    Mapping,
    Pool,
    WeightFormat,
    Window,
)
from bayesrtl.golden.convolution import draw_kernels
from bayesrtl.golden.memories import layer_images
from conv_factories import suited_layer
from factories import draw

DRAWS = 20_000
CONV = Convolution((4, 5), Window((3, 2), (1, 2), (1, 1)))
BITS = IntFormat(5)


def layer_and_inputs(conv=CONV, channels=2, fmt=BITS, weight=None, lanes=2):
    rng = np.random.default_rng(0)
    spec = LayerSpec(conv.window.area * channels, 3, fmt, weight or WeightFormat(), fmt, conv)
    x = draw(rng, fmt, (5, spec.takes))
    return suited_layer(rng, spec, Mapping(lanes, tiled=True), x), x


def keys(count):
    return Keys.grid(0, np.arange(count), 1)


def planes(values, *shape):
    return torch.tensor(values, dtype=torch.float64).reshape(shape).movedim(-1, 0)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("fmt", "weight"),
    [(BITS, WeightFormat()), (IntFormat(16, True), WeightFormat(16, 8, "linear", 6))],
)
def test_sums_are_torchs_for_the_drawn_kernels(channels, fmt, weight):
    layer, x = layer_and_inputs(CONV, channels, fmt, weight)
    sums, window = layer.sums(x, keys(len(x)), 0), CONV.window
    for row, kernel, bias, got in zip(x, *draw_kernels(layer, keys(len(x)), 0), sums, strict=True):
        kernel = planes(kernel, *window.kernel, channels, 3).movedim(-1, 1)
        image = planes(row, *CONV.size, channels)
        wanted = conv2d(image, kernel, planes(bias, 3), window.stride, window.padding)
        assert got.tolist() == wanted.movedim(0, -1).flatten().tolist()


@pytest.mark.parametrize("kind", ["max", "average"])
@pytest.mark.parametrize(
    "window", [((2, 2), (2, 2), (0, 0)), ((3, 2), (2, 1), (1, 1)), ((5, 7), (1, 1), (0, 0))]
)
def test_pools_are_torchs_with_halves_rounded_up(kind, window):
    maps = draw(np.random.default_rng(0), IntFormat(6, True), (1, 5, 7, 4))
    pooled = {"max": max_pool2d, "average": avg_pool2d}[kind](planes(maps, 5, 7, 4), *window)
    wanted = (pooled.movedim(0, -1) + 0.5).floor()
    assert Pool(*window, kind).apply(maps)[0].tolist() == wanted.tolist()


def worst_error(sums, layer, x):
    """Of channel 1's covariance between positions, in standard errors."""
    levels, windows = layer.spec.weight.sigma_levels.astype(float), CONV.unfold(x)[0]
    wanted = (windows * levels[layer.sigma[:, 1]] ** 2) @ windows.T
    wanted += (layer.bias_gain * levels[layer.bias_sigma[1]]) ** 2
    error = np.sqrt((np.outer(wanted.diagonal(), wanted.diagonal()) + wanted**2) / DRAWS)
    return abs(np.cov(sums.reshape(DRAWS, -1, 3)[:, :, 1].T) - wanted) / error


def test_positions_covary_as_under_one_kernel_and_fresh_noise_does_not():
    layer, x = layer_and_inputs()
    shared = layer.sums(x[:1], keys(DRAWS), 0, np.zeros(DRAWS, int))
    assert worst_error(shared, layer, x).max() < 5

    # The same weights and samplers, drawn again for each position.
    dense = replace(layer, spec=replace(layer.spec, conv=None), mapping=Mapping(3))
    of = np.tile(np.arange(CONV.positions), DRAWS)
    errors = worst_error(dense.sums(CONV.unfold(x)[0], keys(len(of)), 0, of), layer, x)
    assert errors.diagonal().max() < 5
    assert errors.max() > 50


def test_channels_and_passes_draw_apart():
    layer, x = layer_and_inputs()
    sums = layer.sums(x[:1], Keys.grid(0, np.arange(DRAWS), 2), 0, np.zeros(2 * DRAWS, int))
    at_one_position = sums.reshape(DRAWS, 2, -1, 3)[:, :, 4].reshape(DRAWS, 6)
    assert abs(np.corrcoef(at_one_position.T) - np.eye(6)).max() < 5 / DRAWS**0.5


def test_the_positions_of_a_tile_change_no_draw():
    layer, x = layer_and_inputs(lanes=3)
    tiled = replace(layer, mapping=Mapping(3, 7, 4, tiled=True))
    assert np.array_equal(tiled.sums(x, keys(5), 0), layer.sums(x, keys(5), 0))
    weights, biases, _ = layer_images(0, tiled)
    assert np.array_equal(weights.values["mu"][:-1], layer.mu)
    assert np.array_equal(biases.values["bias_mu"].ravel(), layer.bias_mu)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [(Mapping(3), "must be tiled"), (Mapping(2, 2, tiled=True), "a lane for each of 3")],
)
def test_a_mapping_that_no_hardware_has_is_refused(mapping, message):
    with pytest.raises(InputError, match=message):
        replace(layer_and_inputs()[0], mapping=mapping)
