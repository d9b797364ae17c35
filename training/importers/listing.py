"""`--layers`: a state dict's steps in order, with what its tensors do not say of each."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from ...golden import InputError
from ..maps import Layout
from .steps import Activation, Affine, Dense, Kind, Step, unsupported
from .windows import PoolKind, Shape, adaptive, channels_to_front, convolution, pooling, shape_after

_ACTIVATIONS: tuple[Kind, ...] = ("relu", "softmax", "log_softmax", "sigmoid")
_POOLS: dict[str, PoolKind] = {"maxpool": "max", "avgpool": "average"}
_SIZES = r"\d{1,6}(x\d{1,6})?"


def as_listed(
    layers: Mapping[str, Dense | Affine],
    kernels: Mapping[str, Shape],
    entries: Sequence[str],
    shape: Shape,
) -> list[Step]:
    """The steps for raw rows of `shape`. `kernels` are the windows of the convolutions."""
    parts = [[entry] if entry in layers else entry.split(":") for entry in entries]
    names = [name for name, *_ in parts]
    for name in names:
        if name not in layers and name.lower() not in (*_ACTIVATIONS, *_POOLS, "flatten"):
            raise InputError(
                f"--layers names {name}, which is neither a layer of the checkpoint "
                f"({', '.join(layers)}) nor a supported activation ({', '.join(_ACTIVATIONS)}), "
                f"{', '.join(_POOLS)} or flatten"
            )
    if missing := [name for name in layers if name not in names]:
        raise InputError(
            f"--layers leaves out {', '.join(missing)}. "
            "If the network does not use a layer, name it with --ignore"
        )
    _require_stated(parts, kernels)
    steps, shape = _start(next((k for k in names if k in kernels), None), layers, kernels, shape)
    for name, *options in parts:
        layer = layers.get(name)
        if isinstance(layer, Dense) and name in kernels:
            found = convolution(layer, kernels[name], shape, **_options(name, options))
        elif not layer and name.lower() in _POOLS:
            found = _pool(name, options, shape)
        elif options:
            raise InputError(f"in --layers, {name} takes no options")
        else:
            step, shape = _flat_step(name, layer, shape)
            steps.append(step)
            continue
        steps, shape = [*steps, *found], shape_after(found, shape)
    return steps


def _require_stated(parts: Sequence[Sequence[str]], kernels: Mapping[str, Shape]) -> None:
    """A forgotten padding shows in the dense layer's size, unless a global pool hides it."""
    bare = [name for name, *options in parts if name in kernels and not options]
    if bare and any("global" in options for _, *options in parts):
        raise InputError(
            "before a global pool, any stride and padding would fit. State each convolution's "
            f"in --layers, as in {bare[0]}:stride=1:padding=0"
        )


def _start(
    first: str | None,
    layers: Mapping[str, Dense | Affine],
    kernels: Mapping[str, Shape],
    shape: Shape,
) -> tuple[list[Step], Shape]:
    """What brings a raw row to the `first` convolution, and its shape there."""
    if not first:
        return [], (prod(shape),)
    layer, kernel = layers[first], kernels[first]
    assert isinstance(layer, Dense)
    if len(kernel) > 2:
        raise unsupported(f"{first}, which slides along {len(kernel)} axes,")
    layout = Layout.taken_by(shape, layer.inputs // prod(kernel), len(kernel), first)
    moves: list[Step] = [channels_to_front(shape)] if layout.axis == "last" else []
    return moves, (layout.channels, *layout.sides)


def _flat_step(name: str, layer: Dense | Affine | None, shape: Shape) -> tuple[Step, Shape]:
    if isinstance(layer, Dense):
        return layer, (layer.outputs,)
    if layer:
        if len(layer.scale) == shape[0]:  # a batch norm of a map's channels
            positions = prod(shape[1:])
            layer = Affine(name, layer.scale.repeat(positions), layer.shift.repeat(positions))
        return layer, shape
    kind = next((kind for kind in _ACTIVATIONS if kind == name.lower()), None)
    return Activation(name, kind or "identity"), shape if kind else (prod(shape),)


def _pool(name: str, options: Sequence[str], shape: Shape) -> tuple[Step, ...]:
    kind, dims = _POOLS[name.lower()], len(shape) - 1
    if not dims:
        raise unsupported(f"{name}, which does not pool a convolution's map,")
    if list(options) == ["global"]:
        return adaptive(name, kind, dims, shape)
    if not options or not re.fullmatch(_SIZES, options[0]):
        raise InputError(
            f"in --layers, give {name} its size: {name}:2, {name}:2x1 or {name}:global"
        )
    return pooling(name, kind, dims, shape, _sizes(options[0]), **_options(name, options[1:]))


def _options(name: str, options: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for option in options:
        key, _, value = option.partition("=")
        if key in ("dilation", "groups"):
            raise unsupported(f"{name}, with {option},")
        if key not in ("stride", "padding") or key in found or not re.fullmatch(_SIZES, value):
            raise InputError(
                f"in --layers, {name} takes a stride and a padding, as in stride=2 or padding=1x0, "
                f"and not {option!r}"
            )
        found[key] = _sizes(value)
    return found


def _sizes(text: str) -> list[int]:
    return [int(size) for size in text.split("x")]
