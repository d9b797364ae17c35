"""What a recipe leaves out, chosen from the data and the part."""

from itertools import pairwise

from ..golden import InputError
from .architecture import Kernels, kernels_of
from .budget import memory_needed
from .maps import Layout
from .recipe import Recipe
from .spelling import listed
from .splits import Dataset

_TYPICAL_BITS = 9  # of a weight's mu and sigma, with room for the search to widen them
_NARROWEST = 8


def layout_of(recipe: Recipe, dataset: Dataset) -> Layout | None:
    """How the recipe's convolutions take a row, if it has any."""
    if not recipe.convolutions:
        return None
    used = dataset.columns.used if dataset.columns else ()
    if others := [k.name for k in used if k.kind not in ("number", "boolean") or k.missing]:
        raise InputError(
            "convolutions take a table's row as one signal, so each of its cells must be a "
            f"number. Some are missing, or no numbers, in {listed(others)}. "
            "`columns: {'*': number}` takes every column as numbers"
        )
    x, axis = dataset.train.x, recipe.data.channel_axis
    if recipe.data.images:
        axis = "last" if x.ndim == 4 else "none"
    return Layout(x.shape[1:], axis) if axis else Layout.guess(x)


def convolutions_of(recipe: Recipe, dataset: Dataset) -> tuple[list[Kernels], int]:
    """The convolutions, and how many values the first dense layer takes."""
    if not (layout := layout_of(recipe, dataset)):
        return [], dataset.inputs
    kernels = kernels_of(recipe.convolutions, layout.channels, layout.sides)
    return kernels, kernels[-1].gives


def with_sizes(recipe: Recipe, dataset: Dataset, memory_bits: int) -> Recipe:
    """With hidden sizes, unless it has them or names layers of the default ones."""
    if recipe.quantization.layers or recipe.deterministic:
        return recipe
    kernels, inputs = convolutions_of(recipe, dataset)
    hidden: tuple[int, ...] = ()
    if not dataset.encoder:
        hidden = (64,) if kernels or len(dataset.train.y) < 10_000 else (128, 64)
    while max(hidden, default=0) > _NARROWEST:
        shapes = [*(k.shape for k in kernels), *pairwise([inputs, *hidden, dataset.outputs])]
        if memory_needed(shapes, [_TYPICAL_BITS] * len(shapes)) <= memory_bits:
            break
        hidden = tuple(max(size * 3 // 4, _NARROWEST) for size in hidden)
    return recipe.with_defaults(hidden=hidden)
