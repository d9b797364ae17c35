"""torch modules as golden's float layers."""

from collections.abc import Sequence

import numpy as np
from torch import nn

from ..golden import FloatLayer, InputError, Preprocessing
from ..golden.aliases import Floats
from .importers.folding import fold, rows_to_check
from .importers.stages import identity, posterior_of, stages_of
from .importers.steps import Affine, unsupported
from .importers.tracing import TRACED_ROWS, trace
from .layers import BayesLinear, dense_layers, is_dense_stack


def _of_dense(layers: Sequence[BayesLinear]) -> tuple[FloatLayer, ...]:
    return tuple(layer.to_golden(relu=layer is not layers[-1]) for layer in layers)


def read_fitted(network: nn.Module, x: Floats) -> tuple[FloatLayer, ...]:
    """Of what `fit` made from rows like `x`. They take a map's channels last."""
    if is_dense_stack(network):
        return _of_dense(dense_layers(network))
    stages, _ = stages_of(trace(network, x[: 2 * TRACED_ROWS]), identity(x[0].size))
    return posterior_of([stage.layer for stage in stages])


def read_module(
    network: nn.Module, preprocessing: Preprocessing, raw: np.ndarray, *, regression: bool
) -> tuple[tuple[FloatLayer, ...], Preprocessing, list[str]]:
    """Of a module that takes rows like `raw` as `preprocessing` scales them. As `fold` gives."""
    if is_dense_stack(network):
        return _of_dense(dense_layers(network)), preprocessing, []
    scaling = Affine.scaling(preprocessing.offset, preprocessing.scale)
    some = raw[: 2 * TRACED_ROWS]
    steps = trace(network, scaling(preprocessing.rows(some)).reshape(some.shape))
    stages, ending = stages_of(steps, scaling)
    if ending and (regression or ending.kind == "sigmoid"):
        task = "regression" if regression else "classifier"
        raise unsupported(f"{ending.name}, at the end of a {task},")
    if not any(stage.layer.bayesian for stage in stages):
        raise InputError(
            f"this {type(network).__name__} has no Bayesian layer: `import_model` gives it some"
        )
    preprocessing, layers, notes = fold(stages, raw[:: -(-len(raw) // rows_to_check(stages))])
    return posterior_of(layers), preprocessing, notes
