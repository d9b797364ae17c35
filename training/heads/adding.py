"""New classes for a saved model, from a few examples and without its training data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...golden import FloatLayer, Keys, Layer, Model, with_spare_classes
from ...golden.aliases import Floats, Progress, no_progress
from ...golden.spares import require_head
from ..calibration import calibrate_weights
from ..classification import ClassificationTask
from ..finetune import fine_tune
from ..judge import blends
from ..maps import Layout
from ..quality import SAMPLES, measure
from ..recipe import LayerFormat
from ..splits import Split
from ..threads import one_thread
from ..twin import FloatTwin, QuantizedTwin
from .choice import input_layout, new_classes
from .extending import extend_head
from .fitting import as_layer, log_priors
from .statistics import Statistics, class_means
from .uncertainty import posterior_sigma

_MADE_UP_ROWS = 4000
_MOST_PASSES, _MEASURED_ROWS = 2000, 500
_FINE_TUNING_STEPS = 300
_TAIL = 0.025


def add_classes(
    model: Model, raw: ArrayLike, labels: Sequence[str], *, progress: Progress = no_progress
) -> Model:
    """`model` with the classes of the examples that it does not know, after its own.

    Only the last layer changes, and it keeps its formats and its lanes. So the model suits the
    same Verilog, unless it has too few spare classes: then the layer grows.
    """
    names, rows, y = new_classes(model, raw, labels)
    record, network = require_head(model), model.network
    generator, last = torch.Generator().manual_seed(0), network.layers[-1]
    with one_thread():
        statistics = Statistics(
            torch.cat([torch.tensor(record.counts), torch.tensor(y).bincount()]),
            torch.cat([torch.tensor(record.means), _means(model, rows, y)]),
            # Left as it is: the change in it would give the new examples away.
            torch.tensor(record.covariance),
        )
        residuals = statistics.residuals(_MADE_UP_ROWS, generator)
        classes = torch.arange(len(residuals)) % len(statistics.counts)
        made_up = residuals + statistics.means[classes]
        if not last.spec.x.signed:
            made_up = made_up.relu()
        head = _head(model.posterior[-1], network.live)
        head[-1] -= log_priors(statistics.counts[: network.live], record.settings)
        head = extend_head(head, record, statistics, residuals)
        repeats = (statistics.counts / classes.bincount())[classes, None]
        kl_weight, far = record.settings["kl_weight"], bool(statistics.far_apart.any())
        sigma = posterior_sigma(head, made_up, statistics.counts, kl_weight, repeats, far_apart=far)
        head[-1] += log_priors(statistics.counts, record.settings)
        real = as_layer(head, sigma).to_golden(relu=False)
        layer = _requantized(model, real, made_up, generator, progress)

    layout = input_layout(model)
    spread = np.concatenate([_extent(rows[y == number], layout) for number in range(len(names))])
    grown = replace(
        model,
        network=replace(network, layers=(*network.layers[:-1], layer), live=layer.spec.outputs),
        posterior=(*model.posterior[:-1], real),
        preprocessing=model.preprocessing.trusting(spread),
        classes=model.classes + names,
        head=replace(record, counts=statistics.counts.numpy(), means=statistics.means.numpy()),
    )
    grown = with_spare_classes(grown, max(last.spec.outputs - grown.network.live, 0))
    some = np.random.default_rng(0).permutation(len(y))[:_MEASURED_ROWS]
    examples = Split(rows[some], y[some] + network.live)
    task = ClassificationTask()
    task.least_passes = 0  # their accuracy is all that so few rows can show
    quality = measure(grown, examples, task, progress)
    return quality.kept(replace(grown, quality={}), "new examples", examples)


def _extent(rows: np.ndarray, layout: Layout) -> Floats:
    """`[2, input]`: where a class's later examples will lie. An outlier has no say."""
    peaks = layout.peaks(rows)
    low = np.quantile(peaks, _TAIL, axis=1, method="higher")
    high = np.quantile(peaks, 1 - _TAIL, axis=1, method="lower")
    return layout.spread(np.stack([2 * low[0] - high[0], 2 * high[1] - low[1]]))


def _means(model: Model, rows: Floats, y: np.ndarray) -> Tensor:
    """Of each new class, as the core's last layer will see it, clipping included."""
    body = model.network.layers[:-1]
    samples = int(np.clip(_MOST_PASSES // len(y), 1, SAMPLES)) if body else 1
    x, keys = model.quantize(rows).repeat(samples, axis=0), Keys.grid(0, np.arange(len(y)), samples)
    for index, layer in enumerate(body):
        x = layer.activate(layer.sums(x, keys, index))
    features = torch.tensor(x * model.steps[-1], dtype=torch.float32)
    return class_means(features, torch.tensor(y.repeat(samples)))


def _head(layer: FloatLayer, live: int) -> Tensor:
    return torch.tensor(np.vstack([layer.mu, layer.bias_mu])[:, :live], dtype=torch.float32)


def _requantized(
    model: Model, real: FloatLayer, x: Tensor, generator: torch.Generator, progress: Progress
) -> Layer:
    """`real` in the last layer's formats. Its scale is only a number on the host, and may move."""
    last = model.network.layers[-1]
    spec = replace(last.spec, outputs=len(real.bias_mu))
    weight, energy = spec.weight, x.square().mean(0).numpy()
    fixed = LayerFormat(
        coding=weight.coding,
        mu_shift=weight.mu_shift,
        sigma_shift=weight.sigma_shift,
        probit_in_bits=weight.probit.in_bits,
        probit_out_bits=weight.probit.out_bits,
    )
    codes = calibrate_weights(real, energy, fixed, weight.mu_bits, weight.sigma_bits)
    twin = QuantizedTwin(real, spec, codes, model.steps[-1])
    twin.shift = last.shift
    fine_tune(
        [twin],
        [FloatTwin(real)],
        torch.cat([x, blends(x, len(x) // 4, generator)]),
        ClassificationTask(),
        steps=_FINE_TUNING_STEPS,
        generator=generator,
        progress=progress,
    )
    return replace(twin.to_golden(), mapping=last.mapping)
