"""golden's convolutions and pools in torch. Its flat maps are torch's channels-last planes."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, conv2d, max_pool2d, pad

from ..golden import Convolution, Pool
from ..golden.geometry import Pair


def planes(x: Tensor, size: Pair) -> Tensor:
    """Flat maps, seen as `[row, channel, height, width]`."""
    return torch.unflatten(x, 1, (*size, -1)).permute(0, 3, 1, 2)


def flat(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1)


def slide(conv: Convolution, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """The planes of sums for flat maps `x` and `weights[window value, channel]`."""
    window = conv.window
    kernel = planes(weights.T, window.kernel).to(memory_format=torch.channels_last)
    return conv2d(planes(x, conv.size), kernel, bias, window.stride, window.padding)


def pooled(maps: Tensor, pool: Pool) -> Tensor:
    rows, columns = pool.padding
    if rows or columns:  # torch's own padding may be half of the window at most
        fill = -torch.inf if pool.kind == "max" else 0.0
        maps = pad(maps, [columns, columns, rows, rows], value=fill)
    reduced: Tensor = (max_pool2d if pool.kind == "max" else avg_pool2d)(
        maps, pool.kernel, pool.stride
    )
    return reduced
