"""A foreign network as a chain of steps on flat rows. Every reader gives one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from ...golden import FloatLayer, InputError, Pool
from ...golden.aliases import Floats, Ints
from ...golden.geometry import Pair
from ..sliding import flat, planes, pooled, slide

SUPPORTED = (
    "the core runs one chain of convolutions, pools and dense layers with ReLUs between them, "
    "and batch norm is folded in"
)


def unsupported(what: str) -> InputError:
    return InputError(f"{what} is not supported: {SUPPORTED}")


@contextmanager
def named(name: str) -> Iterator[None]:
    """Puts a step's name before what golden refuses."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def finite(name: str, values: ArrayLike) -> Floats:
    """`values` in double precision. Raises `InputError` unless single precision holds them all."""
    array = np.asarray(values, np.float64)
    if len(bad := np.flatnonzero(~(np.abs(array) <= np.finfo(np.float32).max))):
        where = [int(i) for i in np.unravel_index(bad[0], array.shape)]
        raise InputError(
            f"{name} holds NaN or infinite values: {len(bad):,} of {array.size:,}, "
            f"the first of them {array.flat[bad[0]]} at {where}"
        )
    return array


def _tensor(values: Floats) -> torch.Tensor:
    """In single precision, which torch convolves many times faster."""
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def _array(values: torch.Tensor) -> Floats:
    return values.numpy().astype(np.float64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dense(FloatLayer):
    """A foreign layer in double precision. A plain one's sigmas are 0, and its ReLU is a step."""

    name: str
    library: str = "plain"
    relu: bool = False

    def __post_init__(self) -> None:
        if not self.mu.size:
            raise InputError(f"{self.name} has no weights")
        with named(self.name):
            super().__post_init__()

    @classmethod
    def plain(cls, name: str, weight: ArrayLike, bias: ArrayLike | None = None) -> Self:
        """`weight` is `[input, output]`."""
        mu = finite(f"the weight of layer {name}", weight)
        if mu.ndim != 2:
            raise unsupported(f"{name}, with a weight of shape {mu.shape},")
        zeros = np.zeros(mu.shape[1])
        bias_mu = zeros if bias is None else finite(f"the bias of layer {name}", bias)
        return cls(mu, np.zeros_like(mu), bias_mu, zeros, name=name)

    def __call__(self, x: Floats, eps: float = 0.0) -> Floats:
        """The sums, when every weight lies `eps` sigmas above its mean."""
        weights, bias = self.mu + eps * self.sigma, self.bias_mu + eps * self.bias_sigma
        if not self.conv:
            return x @ weights + bias
        return _array(flat(slide(self.conv, *map(_tensor, (x, weights, bias)))))

    def pool(self, y: Floats) -> Floats:
        """Its activations, pooled."""
        if conv := self.conv:
            for size, pool in zip(conv.sizes, conv.pools, strict=False):
                y = Pooling(self.name, size, pool)(y)
        return y

    def to_golden(self, *, relu: bool) -> FloatLayer:
        arrays = self.mu, self.sigma, self.bias_mu, self.bias_sigma
        mu, sigma, bias_mu, bias_sigma = (np.ascontiguousarray(k, np.float32) for k in arrays)
        return FloatLayer(mu, sigma, bias_mu, bias_sigma, relu, self.conv)

    def std(self, x: Floats) -> Floats:
        return np.asarray(np.sqrt(x**2 @ self.sigma**2 + self.bias_sigma**2))


@dataclass(frozen=True, eq=False)
class Affine:
    """`x * scale + shift`, with one of each for every value: batch norm, or a constant."""

    name: str
    scale: Floats
    shift: Floats

    @property
    def takes(self) -> int:
        return len(self.scale)

    @classmethod
    def scaling(cls, offset: Floats, scale: Floats) -> Self:
        return cls("the input's scaling", 1 / scale, -offset / scale)

    @classmethod
    def over(cls, shape: tuple[int, ...], name: str, scale: ArrayLike, shift: ArrayLike) -> Self:
        """The step that broadcasts `scale` and `shift` over a batch of this `shape`."""
        try:
            a, c = (np.broadcast_to(v, (1, *shape[1:])).ravel() for v in (scale, shift))
        except ValueError:
            raise unsupported(f"{name}, whose constant does not fit a row of {shape},") from None
        return cls(name, finite(name, a), finite(name, c))

    @classmethod
    def arithmetic(
        cls, shape: tuple[int, ...], name: str, sign: str, constant: ArrayLike, *, swapped: bool
    ) -> Self:
        """`x <sign> constant` for a sign of `+-*/`, or `constant <sign> x` if `swapped`."""
        k = finite(name, constant)
        if sign == "/" and (swapped or not k.all()):
            raise unsupported(f"{name}, which divides by the data or by zero,")
        if sign in "*/":
            return cls.over(shape, name, k if sign == "*" else 1 / k, 0)
        if sign == "-":
            return cls.over(shape, name, -1, k) if swapped else cls.over(shape, name, 1, -k)
        return cls.over(shape, name, 1, k)

    @classmethod
    def batch_norm(
        cls,
        shape: tuple[int, ...],
        name: str,
        statistics: tuple[ArrayLike, ArrayLike],
        weight: ArrayLike | None,
        bias: ArrayLike | None,
        eps: float,
    ) -> Self:
        """`statistics` are the running mean and variance of each channel, which is axis 1."""
        given = *statistics, 1 if weight is None else weight, 0 if bias is None else bias
        mean, variance, gain, shift = (
            finite(f"the {part} of {name}", v).reshape(-1, *[1] * (len(shape) - 2))
            for part, v in zip(("mean", "variance", "weight", "bias"), given, strict=True)
        )
        if not {len(variance), len(gain), len(shift)} <= {1, len(mean)}:
            raise InputError(f"the statistics, weight and bias of {name} differ in size")
        if (variance + eps <= 0).any():
            raise InputError(f"the variance of {name} is not positive: {variance.min():g}")
        scale = gain / np.sqrt(variance + eps)
        return cls.over(shape, name, scale, shift - mean * scale)

    def __call__(self, x: Floats) -> Floats:
        return x * self.scale + self.shift

    def then(self, other: "Affine") -> "Affine":
        return Affine(other.name, self.scale * other.scale, other(self.shift))


Kind = Literal["identity", "relu", "softmax", "log_softmax", "sigmoid"]


@dataclass(frozen=True)
class Activation:
    """`identity` stands for whatever leaves a flat row as it is, such as a reshape."""

    name: str
    kind: Kind

    def __call__(self, x: Floats) -> Floats:
        if self.kind in ("identity", "relu"):
            return np.maximum(x, 0) if self.kind == "relu" else x
        total = np.logaddexp(x, 0) if self.kind == "sigmoid" else np.logaddexp.reduce(x, 1)[:, None]
        return np.asarray(x - total if self.kind == "log_softmax" else np.exp(x - total))


@dataclass(frozen=True)
class Pooling:
    """Of a map of `size`, whose channels are last."""

    name: str
    size: Pair
    pool: Pool

    def __call__(self, x: Floats) -> Floats:
        return _array(flat(pooled(planes(_tensor(x), self.size), self.pool)))


@dataclass(frozen=True, eq=False)
class Reorder:
    """Value i becomes the one that was at `index[i]`."""

    name: str
    index: Ints

    @classmethod
    def moving(cls, name: str, shape: tuple[int, ...], source: int, destination: int) -> Self:
        """One axis of a row of `shape`."""
        places = np.arange(prod(shape)).reshape(shape)
        return cls(name, np.moveaxis(places, source, destination).ravel())

    def __call__(self, x: Floats) -> Floats:
        return x.take(self.index, axis=1)


Step = Dense | Affine | Activation | Pooling | Reorder
Steps = Step | tuple[Step, ...]
"""What one operation does."""
