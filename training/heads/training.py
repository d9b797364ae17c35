"""A recipe's model whose last layer is a head: on the inputs, or on hidden layers of its own."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from ...golden import FloatLayer, Model
from ...golden.aliases import Progress
from ..defaults import layout_of
from ..evaluation import with_folds
from ..quantization import quantize_posterior
from ..recipe import Recipe
from ..scaling import normalized
from ..selection import Fitter
from ..splits import Dataset, Split
from ..threads import one_thread
from ..twin import seeded_logits
from .balance import balanced_rows
from .choice import head_rows
from .fitting import KL_WEIGHT, Featurizer, fit_head
from .scaling import ClassScaling, without_outliers

_BALANCED_ROWS, _JUDGED_ROWS = 12_000, 1000
_LEAST_BITS = 6  # training rows understate what rounding loses, and new classes need room


def train_with_head(
    recipe: Recipe,
    dataset: Dataset,
    *,
    memory_bits: int,
    place: Callable[[Model], Model] | None,
    progress: Progress,
) -> Model:
    """A rare class has no rows to spare, so the head cross-validates and then takes them all."""
    rows, layout = head_rows(recipe, dataset), layout_of(recipe, dataset)
    if not layout:  # a peak at one position of a signal is no outlier
        rows = without_outliers(rows)
    classes = ClassScaling.fit(_balanced(rows, _BALANCED_ROWS).x, rows.x, layout)
    rows, scaling = classes.clip(rows), classes.preprocessing
    kl_weight = recipe.training.kl_weight or KL_WEIGHT
    fitter, learned = Fitter(recipe, layout or scaling.shape, progress), recipe.layers > 1
    body: list[FloatLayer] = []

    def learn_features(x: Tensor, y: Tensor) -> Featurizer:
        # Ignored, a rare class gets no features. Repeated in full, it is learned by heart.
        counts = y.bincount()
        repeated = torch.repeat_interleave((counts.max() / counts).sqrt().round().long()[y])
        # Repeats are no evidence, so they must not outweigh the prior.
        weight = kl_weight * len(repeated) / len(y)
        trained = fitter(x[repeated].numpy(), y[repeated].numpy(), weight)
        body[:], layers = trained.posterior[:-1], trained.twins[:-1]

        def features(x: Tensor, samples: int) -> Tensor:
            outputs = seeded_logits(layers, x, samples=samples, seed=recipe.seed)
            return outputs.relu().transpose(0, 1)

        return features

    with one_thread():
        head = fit_head(
            normalized(scaling, rows.x),
            rows.y,
            recipe.head,
            kl_weight=kl_weight,
            units=1.0 if learned else 1 / scaling.scale,
            learn_features=learn_features if learned else None,
            seed=recipe.seed,
            progress=progress,
        )
        held, settings = bool(recipe.data.validation), recipe.quantization
        if not body:
            settings = settings.with_defaults(least_bits=_LEAST_BITS)
        judged = dataset.validation if held else _balanced(rows, _JUDGED_ROWS)
        model = quantize_posterior(
            [*body, head.layer.to_golden(relu=False)],
            replace(
                dataset,
                train=_balanced(rows, _BALANCED_ROWS),  # the formats must suit every class
                validation=classes.clip(judged),
                test=dataset.test and classes.clip(dataset.test),
            ),
            scaling,
            settings=settings,
            memory_bits=memory_bits,
            seed=recipe.seed,
            place=place,
            progress=progress,
        )
    quality = {"cross-validation": head.quality}
    for split, figures in model.quality.items():
        quality["training" if split == "validation" and not held else split] = figures
    scaling = model.preprocessing.trusting(classes.reached)
    model = replace(model, preprocessing=scaling, head=head.record, quality=quality)
    return with_folds(model, head.curves)


def _balanced(rows: Split, most: int) -> Split:
    return rows.take(balanced_rows(rows.y, most))
