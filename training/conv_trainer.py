"""A recipe's network as torch modules, trained by autograd: convolutions, and layers with no sigma.

The loss is that of `ElboGradients`. A deterministic layer's weights feel the prior as a decay.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..golden import Pool
from ..golden.aliases import Progress
from .adam import Adam, one_cycle
from .architecture import ConvLayer, Kernels, leading_max, torch_sizes
from .conv_layers import BayesConv1d, BayesConv2d
from .layers import BayesLayer, BayesLinear
from .likelihoods import Likelihood
from .priors import Prior, default_prior
from .recipe import Training

_SIGMA_RATE = 0.01
_BETAS = 0.9, 0.99
_SETTLED = 0.9  # of the steps: the rest train the network as it is once batch norm is folded in

_ByDims = dict[int, Callable[..., nn.Module]]
_BAYESIAN: _ByDims = {1: BayesConv1d, 2: BayesConv2d}
_PLAIN: _ByDims = {1: nn.Conv1d, 2: nn.Conv2d}
_NORMS = {1: nn.BatchNorm1d, 2: nn.BatchNorm2d}
_POOLS: dict[str, _ByDims] = {
    "max": {1: nn.MaxPool1d, 2: nn.MaxPool2d},
    "average": {1: nn.AvgPool1d, 2: nn.AvgPool2d},
}


def build(
    convolutions: Sequence[tuple[ConvLayer, Kernels]],
    dims: int,
    dense: Sequence[int],
    deterministic: Collection[int],
    prior: Prior | None,
    initial_sigma: float,
) -> nn.Sequential:
    """Convolutions along so many axes, and then layers between the `dense` sizes."""
    modules: list[nn.Module] = []
    for index, (layer, kernels) in enumerate(convolutions):
        pools = kernels.conv.pools
        arguments = kernels.channels, kernels.outputs, *torch_sizes(kernels.conv.window, dims)
        if index in deterministic:
            modules.append(_PLAIN[dims](*arguments))
        else:
            modules.append(_BAYESIAN[dims](*arguments, prior=prior, initial_sigma=initial_sigma))
        early = len(leading_max(pools))  # they spare the batch norm and the ReLU most work
        modules += [_pool(pool, dims) for pool in pools[:early]]
        if layer.batch_norm:
            norm = _NORMS[dims](kernels.outputs)
            norm.weight.requires_grad_(False)  # so it stays positive
            modules.append(norm)
        modules += [nn.ReLU(), *(_pool(pool, dims) for pool in pools[early:])]
    modules.append(nn.Flatten())
    for index, sizes in enumerate(pairwise(dense), len(convolutions)):
        if index in deterministic:
            modules += [nn.Linear(*sizes), nn.ReLU()]
        else:
            modules += [BayesLinear(*sizes, prior=prior, initial_sigma=initial_sigma), nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def _pool(pool: Pool, dims: int) -> nn.Module:
    return _POOLS[pool.kind][dims](*torch_sizes(pool, dims))


def train_module(
    network: nn.Sequential,
    batches: Iterable[tuple[Tensor, Tensor]],
    likelihood: Likelihood,
    settings: Training,
    steps: int,
    kl_scale: float,
    haste: float,
    progress: Progress,
) -> None:
    """Train what `build` made, in place, and leave it in evaluation mode."""
    named = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    means = Adam((p for name, p in named if "log_sigma" not in name), _BETAS)
    sigmas = Adam(p for name, p in named if "log_sigma" in name)
    for step, (x, y) in enumerate(batches):
        if step == max(int(_SETTLED * steps), 1):
            for module in network:
                module.train(isinstance(module, BayesLayer))
        with torch.enable_grad():
            outputs, activity = _forward(network, x)
            loss = (outputs * likelihood.gradient(outputs.detach(), y)).sum()
            torch.autograd.backward(loss + settings.sparsity * activity / len(x))
        for module in network:
            _add_prior(module, kl_scale)
        means.step(one_cycle(step, steps) * settings.learning_rate)
        sigmas.step(one_cycle(step, steps) * _SIGMA_RATE * haste)
        progress("Training", step + 1, steps)
    network.eval()


def _forward(network: nn.Sequential, x: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs, and the sum of the hidden activations that dense layers take."""
    activity = torch.zeros(())
    for module in network:
        if x.requires_grad and isinstance(module, BayesLinear | nn.Linear):
            activity = activity + x.sum()
        x = module(x)
    return x, activity


@torch.no_grad()
def _add_prior(module: nn.Module, scale: float) -> None:
    if isinstance(module, BayesLayer):
        for mu, log_sigma in (module.mu, module.log_sigma), (module.bias_mu, module.bias_log_sigma):
            assert mu.grad is not None and log_sigma.grad is not None
            sigma = log_sigma.exp()
            module.prior.add_mu_gradient(mu.grad, mu, sigma, scale)
            module.prior.add_log_sigma_gradient(log_sigma.grad, mu, sigma * sigma, scale)
    elif isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d):
        weight = module.weight
        assert weight.grad is not None
        weight.grad.add_(weight, alpha=scale / default_prior(weight[0].numel()).sigma ** 2)
