"""A posterior for a plain network, from a short variational fine-tune.

The prior is centred on the trained weights, and the data is the network's own predictions. So the
sigmas grow where the rows do not mind them, and a few labels cannot undo what many have taught.
"""

from collections.abc import Sequence
from math import log

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...golden import CheckError
from ...golden.aliases import Progress
from ..adam import Adam, one_cycle
from ..layers import BayesLinear
from ..priors import GaussianPrior
from ..quality import SAMPLES
from ..randomness import NormalPool, batches
from ..task import Task
from ..twin import sample_logits, seeded_logits
from .steps import Dense

_STEPS = 600
_BATCH = 128
_KL_WEIGHT = 0.02
_FIRST_SHARE = 0.2  # of the prior's sigma
_MU_RATE, _SIGMA_RATE = 0.01, 0.05  # mu's is in the prior's sigmas
_PREDICTIONS = 4000
_SHARPNESS = tuple(1 << power for power in range(9))
_NARROWINGS, _NARROWING = 40, 2**-0.25


def as_module(layer: Dense) -> BayesLinear:
    """Its prior, which only `give_posterior` uses, is as wide as its weights are large."""
    prior = GaussianPrior(float(np.sqrt(np.mean(layer.mu**2))) or 1.0)
    module = BayesLinear(layer.inputs, layer.outputs, prior=prior, generator=torch.Generator())
    values = layer.mu.T, layer.sigma.T, layer.bias_mu, layer.bias_sigma
    mu, sigma, bias_mu, bias_sigma = map(torch.tensor, values)
    module.load_state_dict(
        {"mu": mu, "log_sigma": sigma.log(), "bias_mu": bias_mu, "bias_log_sigma": bias_sigma.log()}
    )
    return module


def give_posterior(
    plain: Sequence[Dense],
    x: Tensor,
    held: Tensor,
    task: Task,
    tolerance: float,
    *,
    labels: np.ndarray | None,
    seed: int,
    progress: Progress,
) -> list[BayesLinear]:
    """The widest posterior, fitted on the rows `x`, that loses at most `tolerance` on `held`.

    `labels` are the classes of `held`, if it is a classifier's and they are known.
    """
    generator = torch.Generator().manual_seed(seed)
    teacher, layers = ([as_module(layer) for layer in plain] for _ in range(2))
    for layer in layers:
        for parameter in (layer.log_sigma, layer.bias_log_sigma):
            torch.nn.init.constant_(parameter, log(_FIRST_SHARE * layer.prior.sigma))
    rates = {Adam([k.mu, k.bias_mu]): _MU_RATE * k.prior.sigma for k in layers}
    rates[Adam(p for k in layers for p in (k.log_sigma, k.bias_log_sigma))] = _SIGMA_RATE

    normal = NormalPool(generator)
    wanted = seeded_logits(teacher, x, samples=1, seed=0)[:, 0]
    for step, batch in zip(range(_STEPS), batches(len(x), _BATCH, generator), strict=False):
        noise = [normal(*layer.noise_shape(len(batch))) for layer in layers]
        with torch.enable_grad():
            kl = sum(map(_kl, layers, teacher), torch.zeros(()))
            misfit = task.divergence(wanted[batch], sample_logits(layers, x[batch], noise))
            torch.autograd.backward(misfit + _KL_WEIGHT * kl / len(x))
        for optimizer, rate in rates.items():
            optimizer.step(rate * one_cycle(step, _STEPS))
        progress("Fitting a posterior", step + 1, _STEPS)

    sharpness = 1 if labels is None else _sharpness(teacher, held, labels)
    held = held[torch.arange(_PREDICTIONS) % len(held)]
    reference = seeded_logits(teacher, held, samples=1, seed=0).expand(-1, SAMPLES, -1).numpy()
    for _ in range(_NARROWINGS):
        outputs = seeded_logits(layers, held, samples=SAMPLES, seed=seed).numpy()
        if task.expected_loss(outputs, sharpness * reference) <= tolerance:
            return layers
        for layer, trained in zip(layers, teacher, strict=True):
            _narrow(layer, trained)
    raise CheckError(
        f"even the narrowest posterior loses more than {tolerance:.1%} of {task.metric}"
    )


def _sharpness(network: Sequence[BayesLinear], x: Tensor, labels: np.ndarray) -> int:
    """The factor that an underconfident network's logits lack.

    Squared error, a margin or smoothed labels leave one. By its own probabilities, a changed
    answer would cost it almost nothing.
    """
    logits, y = seeded_logits(network, x, samples=1, seed=0)[:, 0], torch.from_numpy(labels)
    doubt = 1 / (len(y) + 2)  # rows that all come out right do not prove certainty
    return min(_SHARPNESS, key=lambda k: float(cross_entropy(k * logits, y, label_smoothing=doubt)))


def _kl(layer: BayesLinear, trained: BayesLinear) -> Tensor:
    weights = layer.prior.kl(layer.mu - trained.mu.detach(), layer.log_sigma)
    return weights + layer.prior.kl(layer.bias_mu - trained.bias_mu.detach(), layer.bias_log_sigma)


@torch.no_grad()
def _narrow(layer: BayesLinear, trained: BayesLinear) -> None:
    """Shrink the posterior toward the trained weights."""
    layer.mu.lerp_(trained.mu, 1 - _NARROWING)
    layer.bias_mu.lerp_(trained.bias_mu, 1 - _NARROWING)
    layer.log_sigma.add_(log(_NARROWING))
    layer.bias_log_sigma.add_(log(_NARROWING))
