"""Convolutions and pools as torch and ONNX state them, on rows of shape `(channels, *sides)`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...golden import Convolution, InputError
from ...golden.aliases import Floats
from ...golden.geometry import Pair
from ..architecture import Kernels, as_pair, pool_of, window_of
from .steps import Dense, Pooling, Reorder, Step, finite, named, unsupported

Sizes = int | Sequence[int]
Shape = tuple[int, ...]
PoolKind = Literal["max", "average"]


def as_rows(kernel: Floats) -> Floats:
    """Weights `[output, channel, *window]` as `[window value, output]`. A dense layer's too."""
    return np.moveaxis(kernel, 1, -1).reshape(len(kernel), -1).T


def plain_kernels(name: str, weight: Floats, bias: ArrayLike | None) -> Dense:
    return Dense.plain(name, as_rows(finite(f"the weight of layer {name}", weight)), bias)


def convolution(
    layer: Dense,
    kernel: Shape,
    shape: Shape,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> tuple[Step, ...]:
    """`layer`, whose weights are `as_rows` of a window of `kernel`, sliding over a row."""
    name, dims = layer.name, len(kernel)
    size = _size(name, shape, dims, dilation)
    if groups != 1:
        raise unsupported(f"{name}, a convolution in {groups} groups,")
    with named(name):
        layer = replace(layer, conv=Convolution(size, window_of(dims, kernel, stride, padding)))
        assert layer.conv
        Kernels(layer.conv, layer.channels, layer.outputs)  # refuses one that is too large
    if layer.channels != shape[0]:
        raise InputError(
            f"{name} takes {layer.channels} channels, but gets {shape[0]}. "
            "A convolution in groups is not supported"
        )
    return _on_planes(layer, shape, (*layer.conv.pooled, layer.outputs))


def pooling(
    name: str,
    kind: PoolKind,
    dims: int,
    shape: Shape,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    count_padding: bool = True,
) -> tuple[Step, ...]:
    size = _size(name, shape, dims, dilation)
    with named(name):
        pool = pool_of(kind, window_of(dims, kernel, stride or kernel, padding))
        given = pool.over(size)
    axes = zip(size, given, pool.kernel, pool.stride, pool.padding, strict=True)
    if ceil_mode and any((s + 2 * p - k) % step and n * step < s + p for s, n, k, step, p in axes):
        raise unsupported(f"{name}, whose ceil_mode keeps a window that does not fit,")
    if kind == "average" and any(pool.padding) and not count_padding:
        raise unsupported(f"{name}, an average that does not count its padding,")
    return _on_planes(Pooling(name, size, pool), shape, (*given, shape[0]))


def adaptive(
    name: str, kind: PoolKind, dims: int, shape: Shape, wanted: int | Sequence[int | None] = 1
) -> tuple[Step, ...]:
    """The pool that leaves a map of the `wanted` sides. By default it is global."""
    sides = shape[1:]
    counts = [wanted] * len(sides) if isinstance(wanted, int) else wanted
    kernel = []
    for side, count in zip(sides, counts, strict=False):
        size, left = divmod(side, count or side)
        if left:
            raise unsupported(f"{name}, whose windows from {sides} to {wanted} are uneven,")
        kernel.append(size)
    return pooling(name, kind, dims, shape, kernel)


def reduction(name: str, kind: PoolKind, shape: Shape, axes: Sizes | None) -> tuple[Step, ...]:
    """A mean or a maximum over `axes` of the batch, which must lie in the map."""
    along = {int(axis) % (len(shape) + 1) for axis in np.ravel(() if axes is None else axes)}
    if not along or min(along) < 2:
        raise unsupported(f"{name}, which is not taken over a map's positions,")
    kernel = [side if axis in along else 1 for axis, side in enumerate(shape[1:], 2)]
    return pooling(name, kind, len(kernel), shape, kernel)


def channels_to_front(shape: Shape) -> Reorder:
    """What a loader such as torchvision's `ToTensor` does to rows with their channels last."""
    return Reorder.moving("the channels' move to the front", shape, -1, 0)


def shape_after(steps: Sequence[Step], shape: Shape) -> Shape:
    """Of a row of `shape`, after a `convolution` or a `pooling`."""
    step, dims = steps[1], len(shape) - 1
    if isinstance(step, Pooling):
        return shape[0], *step.pool.over(step.size)[-dims:]
    assert isinstance(step, Dense) and step.conv
    return step.outputs, *step.conv.pooled[-dims:]


def _size(name: str, shape: Shape, dims: int, dilation: Sizes) -> Pair:
    if dims not in (1, 2):
        raise unsupported(f"{name}, which slides along {dims} axes,")
    if len(shape) != dims + 1:
        raise unsupported(f"{name}, applied to rows of shape {shape},")
    if np.any(np.not_equal(dilation, 1)):
        raise unsupported(f"{name}, with a dilation of {dilation},")
    return as_pair(shape[1:], dims, 1)


def _on_planes(step: Dense | Pooling, takes: Shape, gives: Shape) -> tuple[Step, ...]:
    return Reorder.moving(step.name, takes, 0, -1), step, Reorder.moving(step.name, gives, -1, 0)
