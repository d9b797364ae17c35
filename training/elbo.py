"""Gradients of the negative evidence lower bound, written out to spare autograd's overhead.

The loss is `mean(-log likelihood + sparsity * sum of hidden activations) + kl_scale * KL`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .layers import BayesLinear
from .likelihoods import Likelihood
from .priors import Prior


class _Layer(NamedTuple):
    """A `BayesLinear`'s parts, without a module's slow look-up."""

    mu: Tensor
    log_sigma: Tensor
    bias_mu: Tensor
    bias_log_sigma: Tensor
    prior: Prior

    @classmethod
    def of(cls, layer: BayesLinear) -> "_Layer":
        return cls(*(getattr(layer, name) for name in cls._fields))


class ElboGradients:
    """Two unbiased estimates of the loss's gradient, which they write to the layers' `.grad`.

    `full` has a draw for each example and gives every gradient. `means` has one draw of the
    weights for the batch and gives those of mu alone, for half the matrix products.
    Call them with autograd off.
    """

    def __init__(
        self,
        layers: Sequence[BayesLinear],
        likelihood: Likelihood,
        *,
        kl_scale: float,
        sparsity: float,
        normal: Callable[..., Tensor],
    ) -> None:
        self._layers = list(map(_Layer.of, layers))
        self._likelihood, self._normal = likelihood, normal
        self._kl_scale, self._sparsity = kl_scale, sparsity
        self.deltas = [torch.empty(0)] * len(layers)
        """The last estimate's gradient in each layer's outputs."""
        self.sigma_changed()

    @torch.no_grad()
    def sigma_changed(self) -> None:
        """Call this after each update of sigma."""
        self._sigmas = [(k.log_sigma.exp(), k.bias_log_sigma.exp()) for k in self._layers]

    def means(self, x: Tensor, y: Tensor) -> list[Tensor]:
        """Set the gradients of mu. Returns each layer's input."""
        inputs: list[Tensor] = []
        weights = []
        for layer, (sigma, bias_sigma) in zip(self._layers, self._sigmas, strict=True):
            inputs.append(x.relu_() if inputs else x)
            weights.append(layer.mu.addcmul(sigma, self._normal(*sigma.shape)))
            bias = layer.bias_mu.addcmul(bias_sigma, self._normal(*bias_sigma.shape))
            x = bias.addmm(x, weights[-1].T)
        gradient = self._likelihood.gradient(x, y)
        for index in reversed(range(len(inputs))):
            self._set_mu_gradients(index, inputs[index], gradient)
            if index:
                gradient = self._through_relu(gradient @ weights[index], inputs[index])
        return inputs

    def full(self, x: Tensor, y: Tensor) -> list[Tensor]:
        """Set the gradients of mu and of log sigma. Returns each layer's input."""
        inputs: list[Tensor] = []
        saved = []
        for layer, (sigma, bias_sigma) in zip(self._layers, self._sigmas, strict=True):
            inputs.append(x.relu_() if inputs else x)
            squares, variance, bias_variance = x * x, sigma * sigma, bias_sigma * bias_sigma
            std = bias_variance.addmm(squares, variance.T).sqrt_()
            eps = self._normal(*std.shape)
            x = layer.bias_mu.addmm(x, layer.mu.T).addcmul_(std, eps)
            saved.append((squares, variance, bias_variance, eps / std))
        gradient = self._likelihood.gradient(x, y)
        for index in reversed(range(len(inputs))):
            layer, x = self._layers[index], inputs[index]
            squares, variance, bias_variance, slope = saved[index]
            self._set_mu_gradients(index, x, gradient)
            # Twice the gradient in the outputs' variance; the 2 returns in each chain rule below.
            spread = slope.mul_(gradient)
            for parameter, mu, of_variance, own in (
                (layer.log_sigma, layer.mu, spread.T @ squares, variance),
                (layer.bias_log_sigma, layer.bias_mu, spread.sum(0), bias_variance),
            ):
                parameter.grad = of_variance.mul_(own)
                layer.prior.add_log_sigma_gradient(parameter.grad, mu, own, self._kl_scale)
            if index:
                gradient = (gradient @ layer.mu).addcmul_(spread @ variance, x)
                gradient = self._through_relu(gradient, x)
        return inputs

    def _set_mu_gradients(self, index: int, x: Tensor, gradient: Tensor) -> None:
        layer, (sigma, bias_sigma) = self._layers[index], self._sigmas[index]
        self.deltas[index] = gradient
        for parameter, own, value in (
            (layer.mu, sigma, gradient.T @ x),
            (layer.bias_mu, bias_sigma, gradient.sum(0)),
        ):
            layer.prior.add_mu_gradient(value, parameter, own, self._kl_scale)
            parameter.grad = value

    def _through_relu(self, gradient: Tensor, activations: Tensor) -> Tensor:
        if self._sparsity:
            gradient.add_(self._sparsity / len(gradient))
        return gradient.mul_(activations.sign())
