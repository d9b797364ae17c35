"""The whole of training: a recipe in, a golden model out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..golden import InputError, Model
from ..golden.aliases import Progress, no_progress
from .budget import DEFAULT_MEMORY_BITS, require_fit
from .datasets import load_dataset
from .defaults import convolutions_of, layout_of, with_sizes
from .evaluation import with_folds
from .heads.choice import wants_head
from .held_out import with_rows
from .recipe import Recipe
from .recipe_files import load_recipe
from .scaling import is_byte_image
from .splits import Dataset


def train(
    source: Recipe | Path | str,
    *,
    data: Path | str | None = None,
    test: Path | str | None = None,
    memory_bits: int = DEFAULT_MEMORY_BITS,
    place: Callable[[Model], Model] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train a float network on the recipe's data, and quantize it.

    `source` is as for `load_recipe`, `data` and `test` as for `load_dataset`, and the rest as
    for `quantize`. Bad data, and a network that cannot fit, are refused before training starts.
    The same seed gives the same model, and torch's global generator is not used.
    """
    recipe = load_recipe(source)
    dataset = load_dataset(recipe, data=data, test=test, progress=progress)
    return train_on(dataset, recipe, memory_bits=memory_bits, place=place, progress=progress)


def train_on(
    dataset: Dataset,
    recipe: Recipe,
    *,
    memory_bits: int = DEFAULT_MEMORY_BITS,
    place: Callable[[Model], Model] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """As `train`, for data that is already loaded."""
    recipe = with_sizes(recipe, dataset, memory_bits)
    kernels, inputs = convolutions_of(recipe, dataset)
    formats = recipe.quantization.formats(recipe.layers, recipe.deterministic)
    sizes = [inputs, *recipe.hidden, dataset.outputs]
    require_fit(sizes, formats, memory_bits, [each.shape for each in kernels])

    if layout := layout_of(recipe, dataset):
        dataset = replace(dataset, notes=(*dataset.notes, f"The convolutions take {layout}."))
    for name in ("jitter", "flip"):
        if getattr(recipe.training, name) and not (layout or is_byte_image(dataset.train.x)):
            raise InputError(
                f"{name} needs uint8 images, whose pixels all share one scale, or convolutions"
            )

    if wants_head(recipe, dataset):
        from .heads.training import train_with_head

        model = train_with_head(
            recipe, dataset, memory_bits=memory_bits, place=place, progress=progress
        )
        return with_rows(model, dataset)
    # torch takes seconds to import, which a refusal should not wait for.
    from .fitting import fit_classifier, fit_regression
    from .quantization import quantize_posterior
    from .threads import one_thread

    with one_thread():
        fitted = (fit_classifier if dataset.classes else fit_regression)(recipe, dataset, progress)
        model = quantize_posterior(
            fitted.trained.posterior,
            fitted.dataset,
            fitted.preprocessing,
            targets=fitted.targets,
            settings=recipe.quantization,
            memory_bits=memory_bits,
            seed=recipe.seed,
            place=place,
            progress=progress,
        )
    model = with_folds(replace(model, quality=fitted.quality | model.quality), fitted.curves)
    return with_rows(model, dataset)
