"""How each library names a Bayesian layer's tensors, in a module and in a checkpoint alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from ...golden import InputError
from ...golden.aliases import Floats
from .steps import Dense, finite
from .windows import as_rows


def array(tensor: Tensor) -> Floats:
    """A copy in double precision, which numpy has and bfloat16 converts to."""
    return np.array(tensor.detach().cpu().double().numpy())


def untracked(values: ArrayLike) -> ArrayLike:
    """numpy takes no tensor that has a gradient, lies on a GPU or is of bfloat16."""
    if not isinstance(values, Tensor):
        return values
    return array(values) if values.is_floating_point() else values.numpy(force=True)


def _softplus(rho: Floats) -> Floats:
    return np.asarray(np.logaddexp(rho, 0))


@dataclass(frozen=True)
class Library:
    name: str
    weight: tuple[str, str]
    """The keys of mu and of sigma's parameter."""
    bias: tuple[str, str]
    sigma: Callable[[Floats], Floats]
    unused: tuple[str, ...] = ()
    """Keys that say nothing of the posterior: draws, priors and stale copies."""

    def kernel(self, tensors: Mapping[str, Tensor]) -> tuple[int, ...]:
        """The sides of a convolution's window. A dense layer has none."""
        return tuple(tensors[self.weight[0]].shape[2:])

    def layer(self, name: str, tensors: Mapping[str, Tensor], *, bias: bool = True) -> Dense:
        """The layer whose `tensors` have keys relative to it. A convolution has yet to slide."""
        shape = tuple(tensors[self.weight[0]].shape)
        if len(shape) < 2:
            raise InputError(
                f"{name} is a Bayesian batch norm, which cannot be folded: its random scale makes "
                "a neuron's weights depend on each other. Train with an ordinary batch norm"
            )

        def moments(keys: tuple[str, str]) -> tuple[Floats, Floats]:
            if missing := [key for key in keys if key not in tensors]:
                raise InputError(f"{name}, a layer of {self.name}, has no {missing[0]}")
            mu, parameter = (finite(f"{key} of layer {name}", array(tensors[key])) for key in keys)
            with np.errstate(over="ignore"):
                sigma = finite(f"the sigma from {keys[1]} of layer {name}", self.sigma(parameter))
            return (as_rows(mu), as_rows(sigma)) if min(mu.ndim, sigma.ndim) > 1 else (mu, sigma)

        has_bias = bias and any(key in tensors for key in self.bias)
        bias_mu, bias_sigma = moments(self.bias) if has_bias else np.zeros((2, shape[0]))
        return Dense(*moments(self.weight), bias_mu, bias_sigma, name=name, library=self.name)


# Its `weight_mu` and the like go stale when the module is copied or cast: the samplers' are used.
BLITZ = Library(
    "blitz",
    ("weight_sampler.mu", "weight_sampler.rho"),
    ("bias_sampler.mu", "bias_sampler.rho"),
    _softplus,
    (
        *(f"{part}_{key}" for part in ("weight", "bias") for key in ("mu", "rho")),
        *(f"{part}_sampler.eps_w" for part in ("weight", "bias")),
    ),
)
OURS = Library("bayesrtl", ("mu", "log_sigma"), ("bias_mu", "bias_log_sigma"), np.exp)

_BAYESIAN_TORCH = "bayesian-torch"
_BAYESIAN_TORCH_UNUSED = tuple(
    key
    for part in ("weight", "bias")
    for key in (f"eps_{part}", f"prior_{part}_mu", f"prior_{part}_sigma")
)
LIBRARIES = (
    BLITZ,
    OURS,
    *(
        Library(
            _BAYESIAN_TORCH,
            (f"mu_{part}", f"rho_{part}"),
            ("mu_bias", "rho_bias"),
            _softplus,
            _BAYESIAN_TORCH_UNUSED,
        )
        for part in ("weight", "kernel")
    ),
    Library(
        "torchbnn",
        ("weight_mu", "weight_log_sigma"),
        ("bias_mu", "bias_log_sigma"),
        np.exp,
        ("weight_eps", "bias_eps"),
    ),
)


def flipout_notes(layers: Sequence[Dense]) -> list[str]:
    """Only a live layer's name has its class: both kinds of convolution save the same keys."""
    names = [
        layer.name
        for layer in layers
        if layer.conv and layer.library == _BAYESIAN_TORCH and "Reparameteriz" not in layer.name
    ]
    note = (
        f"One draw of a kernel serves every position in {', '.join(names)}. If that is Flipout, "
        "whose noise differs between positions, the model may be less sure than the library was."
    )
    return [note] if names else []


def library_of(tensors: Mapping[str, Tensor]) -> Library | None:
    """The library of the layer that has these `tensors`, if it is a Bayesian one."""
    return next((k for k in LIBRARIES if all(key in tensors for key in k.weight)), None)
