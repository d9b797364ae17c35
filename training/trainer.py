"""Variational training of the float network."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import islice, pairwise
from math import ceil, inf

import numpy as np
import torch
from torch import Tensor, nn

from ..golden import InputError
from ..golden.aliases import Floats, Progress, no_progress
from .adam import Adam, one_cycle
from .architecture import ConvLayer, kernels_of
from .conv_trainer import build, train_module
from .elbo import ElboGradients
from .layers import BayesLinear, stack
from .likelihoods import Likelihood, likelihood_of
from .optimizer import MeanOptimizer
from .priors import GaussianPrior, Prior, ScaleMixturePrior
from .randomness import Jitter, NormalPool, batches
from .recipe import ScaleMixture, Training, require_layers
from .twin import seeded_logits

_KL_WEIGHT = 0.1
_EPOCHS = 20
_FEWEST_STEPS, _CLASS_STEPS, _REGRESSION_STEPS, _MOST_STEPS = 500, 2000, 1200, 20_000
_SIGMA_EVERY = 8  # sigma moves slowly, and its gradient doubles a step's matrix products
_SIGMA_RATE = 0.03
_CHECKED_ROWS = 1000

Taker = Callable[[Tensor], Tensor]
"""Row numbers to a batch."""


def fit(
    x: Floats,
    y: np.ndarray,
    *,
    hidden: tuple[int, ...],
    convolutions: Sequence[ConvLayer] = (),
    deterministic: Collection[int] = (),
    settings: Training | None = None,
    noise_std: Floats | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> nn.Sequential:
    """Train `BayesLinear` layers, with ReLUs between, on scaled rows `x`.

    `y` holds class numbers `[row]`, and every class from 0 to `y.max()` gets an output. Or it
    holds scaled float targets `[row, target]`, whose noise is learned unless `noise_std` gives it
    for each. `convolutions` come first, and take `x` as torch does: `[row, channel, *sides]`.
    Layers whose numbers are in `deterministic` have no sigma.

    Raises `InputError` if training diverges.
    """
    settings = settings or Training()
    if x.ndim < 2 or not x.size or y.shape[:1] != x.shape[:1]:
        raise InputError(f"x and y must have the same rows, not shapes {x.shape} and {y.shape}")
    require_layers(len(convolutions) + len(hidden) + 1, deterministic)
    likelihood, labels = likelihood_of(y, noise_std)
    if convolutions and x.ndim not in (3, 4):
        raise InputError(
            "convolutions need rows of shape (channels, length) or (channels, height, width), "
            f"not {x.shape[1:]}"
        )
    kernels = kernels_of(convolutions, x.shape[1], x.shape[2:]) if convolutions else []
    inputs = kernels[-1].gives if kernels else x[0].size
    widest = max((inputs, *hidden, *(each.shape[0] for each in kernels)))
    if convolutions or deterministic:
        settings = _for_modules(settings, len(x), widest)
    defaults = _for_regression if y.ndim > 1 else _for_classes
    settings, haste = defaults(settings, len(x), widest)
    generator = torch.Generator().manual_seed(seed)
    examples = torch.as_tensor(x, dtype=torch.float32)
    take = (_map_taker if convolutions else _row_taker)(examples, settings, generator)
    prior, sizes = _prior(settings.prior_sigma), (inputs, *hidden, likelihood.outputs)

    assert settings.batch_size and settings.epochs
    size = min(settings.batch_size, len(x))
    if size == 1 and any(layer.batch_norm for layer in convolutions):
        raise InputError("batch norm needs batches of two rows or more")
    steps = ceil(settings.epochs * len(x) / size)
    rows = islice(batches(len(x), size, generator), steps)
    data = ((take(k), labels.index_select(0, k)) for k in rows)
    kl_scale = (settings.kl_weight or _KL_WEIGHT) / len(x)
    checked = torch.arange(0, len(x), -(-len(x) // _CHECKED_ROWS))
    if convolutions or deterministic:
        with torch.random.fork_rng(devices=[]):  # modules draw from torch's own generator
            torch.default_generator.manual_seed(seed)
            front = list(zip(convolutions, kernels, strict=True))
            network = build(front, x.ndim - 2, sizes, deterministic, prior, settings.initial_sigma)
            train_module(network, data, likelihood, settings, steps, kl_scale, haste, progress)
            with torch.no_grad():
                loss = likelihood.loss(network(examples[checked]), labels[checked])
        _require_converged(loss, likelihood, settings)
        return network

    layers = [
        BayesLinear(i, o, prior=prior, initial_sigma=settings.initial_sigma, generator=generator)
        for i, o in pairwise(sizes)
    ]
    gradients = ElboGradients(
        layers,
        likelihood,
        kl_scale=kl_scale,
        sparsity=settings.sparsity,
        normal=NormalPool(generator),
    )
    means = MeanOptimizer(layers, settings.optimizer, generator)
    sigmas = Adam(p for k in layers for p in (k.log_sigma, k.bias_log_sigma))
    with torch.inference_mode():
        for step, batch in enumerate(data):
            rate = one_cycle(step, steps)
            learn_sigma = step % _SIGMA_EVERY == 0
            inputs = (gradients.full if learn_sigma else gradients.means)(*batch)
            means.step(rate * settings.learning_rate, inputs, gradients.deltas)
            if learn_sigma:
                sigmas.step(rate * _SIGMA_RATE * haste)
                gradients.sigma_changed()
            progress("Training", step + 1, steps)

    loss = _dense_loss(layers, likelihood, examples[checked].flatten(1), labels[checked])
    _require_converged(loss, likelihood, settings)
    return stack(layers)


def _row_taker(x: Tensor, settings: Training, generator: torch.Generator) -> Taker:
    if not (settings.jitter or settings.flip):
        return partial(x.flatten(1).index_select, 0)
    if x.ndim != 3:
        raise InputError(
            f"jitter and flip need images of shape (height, width), not {tuple(x.shape[1:])}"
        )
    return Jitter(x, settings.jitter, generator, flip=settings.flip)


def _map_taker(x: Tensor, settings: Training, generator: torch.Generator) -> Taker:
    """Its batches have their channels last in memory."""
    maps = x.movedim(1, -1)
    images = maps if x.ndim == 4 else maps[:, None]
    jitter = Jitter(images, settings.jitter, generator, flip=settings.flip)
    return lambda batch: jitter(batch).view(-1, *maps.shape[1:]).movedim(-1, 1)


def _for_modules(settings: Training, rows: int, widest: int) -> Training:
    """Steps are short where many inputs add up. Sigmas start small, as rows share their noise."""
    if settings.optimizer != "steady":
        raise InputError(f"the optimizer {settings.optimizer} takes only Bayesian dense layers")
    size, rate = int(np.clip(rows // 64, 64, 128)), float(np.clip(2 / widest, 0.003, 0.015))
    return settings.with_defaults(batch_size=size, learning_rate=rate, initial_sigma=0.05)


def _for_classes(settings: Training, rows: int, widest: int) -> tuple[Training, float]:
    size = settings.batch_size or int(np.clip(rows // 16, 64, 256))
    settings, haste = _scheduled(settings, rows, size, 2 * rows, _CLASS_STEPS)
    rate = settings.learning_rate
    rate = float(np.clip(2 / widest, rate, rate * haste ** (2 / 3)))
    return settings.with_defaults(learning_rate=rate), haste


def _for_regression(settings: Training, rows: int, widest: int) -> tuple[Training, float]:
    """A regression must fit far more closely than a classifier.

    So its sigmas start small, lest their noise be taken for the data's and stall the fit. Its
    batches are large, and its steps long where few inputs add up.
    """
    rate = float(np.clip(2 / widest, 0.002, 0.03))
    settings = settings.with_defaults(learning_rate=rate, initial_sigma=0.03)
    return _scheduled(settings, rows, settings.batch_size or 256, 6 * rows, _REGRESSION_STEPS)


def _scheduled(
    settings: Training, rows: int, size: int, enough: int, usual: int
) -> tuple[Training, float]:
    """With a batch size and epochs, and how many times faster than usual sigma has to move.

    Small sets need many epochs, and large ones few. The smallest have `enough` steps before the
    `usual` least.
    """
    size, epochs, haste = min(size, rows), settings.epochs, 1.0
    if not epochs:
        least = min(max(enough, _FEWEST_STEPS), usual)
        steps = min(max(_EPOCHS * rows // size, least), _MOST_STEPS)
        epochs, haste = (steps - 0.5) * size / rows, max(usual / steps, 1.0)
    return settings.model_copy(update={"batch_size": size, "epochs": epochs}), haste


def _prior(sigma: float | ScaleMixture | None) -> Prior | None:
    if isinstance(sigma, ScaleMixture):
        return ScaleMixturePrior(sigma.wide, sigma.narrow, sigma.wide_share)
    return GaussianPrior(sigma) if sigma else None


@torch.no_grad()
def _dense_loss(layers: list[BayesLinear], likelihood: Likelihood, x: Tensor, y: Tensor) -> float:
    values = x
    for index, layer in enumerate(layers):
        values, std = layer.moments(values.relu() if index else values)
    loss = likelihood.loss(values, y)
    if not loss < 2 * likelihood.guessing:  # wide sigmas move a ReLU's mean: draws must settle it
        loss = likelihood.loss(seeded_logits(layers, x, samples=16, seed=0).mean(1), y)
    return loss if std.isfinite().all() else inf


def _require_converged(loss: float, likelihood: Likelihood, settings: Training) -> None:
    """A network that has diverged is not finite, or does far worse than guessing."""
    if not loss < 2 * (guessing := likelihood.guessing):
        raise InputError(
            f"training diverged: its loss is {loss:.3g}, and guessing gives {guessing:.3g}. "
            f"Try a learning_rate below {settings.learning_rate:g}"
        )
