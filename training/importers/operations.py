"""The torch functions that are supported, each as a step. Arguments are named as torch's are."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...golden import InputError
from .libraries import array
from .steps import Activation, Affine, Dense, Kind, Reorder, Step, Steps, unsupported
from .windows import PoolKind, Sizes, adaptive, convolution, plain_kernels, pooling, reduction

_RESHAPES = ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "contiguous")
_COPIES = ("clone", "detach", "data", "to", "cpu", "cuda")
_CASTS = ("type", "type_as", "float", "double", "half", "bfloat16")
_ACTIVATIONS: dict[str, Kind] = {
    "relu": "relu",
    "softmax": "softmax",
    "log_softmax": "log_softmax",
    "sigmoid": "sigmoid",
    **dict.fromkeys(_RESHAPES + _COPIES + _CASTS, "identity"),
}


def _value(constant: Any) -> Any:
    return array(constant) if isinstance(constant, Tensor) else constant


def _linear(name: str, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Step:
    return Dense.plain(name, array(weight).T, _value(bias))


def _matmul(name: str, input: Tensor, other: Tensor) -> Step:
    return Dense.plain(name, array(other))


def _batch_norm(
    name: str,
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Step:
    if training or running_mean is None or running_var is None:
        raise InputError(f"{name} normalizes by each batch's own statistics: it cannot be folded")
    statistics = array(running_mean), array(running_var)
    return Affine.batch_norm(input.shape, name, statistics, _value(weight), _value(bias), eps)


def _dropout(
    name: str, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Step:
    if training and p:
        raise unsupported(f"{name}, which drops values in evaluation mode too,")
    return Activation(name, "identity")


def _convolution(
    name: str,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Steps:
    layer, kernel = plain_kernels(name, array(weight), _value(bias)), tuple(weight.shape[2:])
    return convolution(layer, kernel, _row(input), stride, padding, dilation, groups)


def _max_pool(
    dims: int,
    name: str,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Steps:
    return pooling(
        name, "max", dims, _row(input), kernel_size, stride, padding, dilation, ceil_mode
    )


def _avg_pool(
    dims: int,
    name: str,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Steps:
    if divisor_override:
        raise unsupported(f"{name}, with a divisor_override,")
    window = kernel_size, stride, padding, 1
    return pooling(name, "average", dims, _row(input), *window, ceil_mode, count_include_pad)


def _adaptive_pool(
    kind: PoolKind,
    dims: int,
    name: str,
    input: Tensor,
    output_size: Sizes,
    return_indices: bool = False,
) -> Steps:
    return adaptive(name, kind, dims, _row(input), output_size)


def _reduction(
    kind: PoolKind, name: str, input: Tensor, dim: Sizes | None = None, keepdim: bool = False
) -> Steps:
    return reduction(name, kind, _row(input), dim)


def _moved(function: str, name: str, input: Tensor, *args: Any, **kwargs: Any) -> Step:
    places = torch.arange(input.numel()).view(input.shape)
    first = getattr(places, function)(*args, **kwargs)[0].flatten().numpy()
    if not np.array_equal(np.sort(first), np.arange(input[0].numel())):
        raise unsupported(f"{name}, which mixes rows,")
    return Reorder(name, first)


def _row(input: Tensor) -> tuple[int, ...]:
    return tuple(input.shape[1:])


def _clamp(name: str, input: Tensor, min: Any = None, max: Any = None) -> Step:
    if isinstance(min, Tensor) or min != 0 or max is not None:
        raise unsupported(name)
    return Activation(name, "relu")


def _arithmetic(sign: str, swapped: bool, name: str, input: Tensor, other: Any) -> Step:
    return Affine.arithmetic(input.shape, name, sign, _value(other), swapped=swapped)


_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "truediv": "/"}
_POOLS: dict[str, PoolKind] = {"max": "max", "avg": "average"}
_READERS: dict[str, Callable[..., Steps]] = {
    "linear": _linear,
    "matmul": _matmul,
    "mm": _matmul,
    "batch_norm": _batch_norm,
    **dict.fromkeys(("dropout", "dropout1d", "dropout2d"), _dropout),
    **dict.fromkeys(("conv1d", "conv2d"), _convolution),
    **{f"max_pool{dims}d": partial(_max_pool, dims) for dims in (1, 2)},
    **{f"avg_pool{dims}d": partial(_avg_pool, dims) for dims in (1, 2)},
    **{
        f"adaptive_{short}_pool{dims}d": partial(_adaptive_pool, kind, dims)
        for short, kind in _POOLS.items()
        for dims in (1, 2)
    },
    "mean": partial(_reduction, "average"),
    **dict.fromkeys(("max", "amax"), partial(_reduction, "max")),
    **{name: partial(_moved, name) for name in ("permute", "transpose", "movedim", "swapaxes")},
    "clamp": _clamp,
    "clamp_min": _clamp,
    **{
        prefix + function: partial(_arithmetic, sign, prefix == "r")
        for function, sign in _SIGNS.items()
        for prefix in ("", "i", "r")
    },
}


def read_call(
    name: str, function: str, data: Tensor, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Steps:
    """The steps for a call of the torch `function` in which only `data` follows from the input."""
    if function in _SIGNS and len(args) == 2 and args[1] is data:
        function, args = f"r{function}", args[::-1]
    if (args[0] if args else kwargs.get("input")) is not data:
        raise unsupported(f"{name}, with the data in place of a weight,")
    if function in _ACTIVATIONS:
        return Activation(name, _ACTIVATIONS[function])
    if function not in _READERS:
        raise unsupported(name)
    try:
        signature(_READERS[function]).bind(name, *args, **kwargs)
    except TypeError:
        raise unsupported(f"{name}, with these arguments,") from None
    return _READERS[function](name, *args, **kwargs)
