"""Folded layers to a golden model: a posterior if they have none, the data's noise, and formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch

from ...golden import FloatLayer, Model, Preprocessing, Targets
from ...golden.aliases import Floats, Progress
from ..classification import ClassificationTask
from ..intervals import calibrate_noise, held_outputs
from ..quantization import quantize_posterior
from ..recipe import Quantization
from ..regression import RegressionTask
from ..scaling import normalized
from ..splits import Dataset, Split
from ..task import Task
from ..twin import FloatTwin, seeded_logits
from .outputs import Outputs
from .rows import Rows
from .stages import posterior_of
from .steps import Dense
from .variational import give_posterior

_MOST_HELD_ROWS, _ACTIVITY_ROWS = 5000, 1000
_STD_TOLERANCE = 0.05
_NEGLIGIBLE_STD = 1e-4  # a library's sigmas may hardly have left their tiny initial values
_ACCURACY_TOLERANCE = 0.001  # of a new posterior, and again of quantization
_POSTERIOR_RMSE_TOLERANCE, _RMSE_TOLERANCE = 0.01, 0.0025
_QUIET_SHARE, _STRANGE_SHARE = 0.1, 0.125


@dataclass(frozen=True, eq=False)
class Imported:
    """A float network that the core can run."""

    layers: Sequence[Dense]
    preprocessing: Preprocessing
    outputs: Outputs
    rows: Rows
    """To calibrate on: shuffled, and with `y` as `Outputs.truth` gives it."""
    test: Split | None

    def scaled(self, raw: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(normalized(self.preprocessing, raw))

    def sample(self, layers: Sequence[FloatLayer], raw: np.ndarray, samples: int) -> Floats:
        twins = list(map(FloatTwin, layers))
        return seeded_logits(twins, self.scaled(raw), samples=samples, seed=1).double().numpy()

    def features(self, front: Sequence[FloatLayer], raw: np.ndarray) -> torch.Tensor:
        """What a deterministic `front` hands to the layers behind it."""
        if not front:
            return self.scaled(raw)
        twins = list(map(FloatTwin, front))
        return seeded_logits(twins, self.scaled(raw), samples=1, seed=0)[:, 0].relu()


def deterministic(layers: Sequence[Dense]) -> list[int]:
    """The layers that get no sigma. In a plain network they are the convolutions."""
    mixed = any(layer.bayesian for layer in layers)
    return [index for index, k in enumerate(layers) if not k.bayesian and (mixed or k.conv)]


def deploy(
    imported: Imported,
    settings: Quantization,
    memory_bits: int,
    seed: int,
    place: Callable[[Model], Model] | None,
    progress: Progress,
) -> Model:
    """Half of the rows fit the formats, and the other half judge them."""
    x, y, targets = imported.rows.x, imported.rows.y, imported.outputs.targets
    held = min(len(x) // 2, _MOST_HELD_ROWS)
    layers = own = posterior_of(imported.layers)
    plain = not any(layer.bayesian for layer in imported.layers)
    task: Task = ClassificationTask()
    if plain:
        if targets:
            rows = x[:_MOST_HELD_ROWS]
            task = RegressionTask(
                _with_noise(imported, targets, own), imported.sample(own, rows, 2)
            )
        tolerance = _POSTERIOR_RMSE_TOLERANCE if targets else _ACCURACY_TOLERANCE
        front = own[: len(deterministic(imported.layers))]
        fitting, judging = imported.features(front, x[held:]), imported.features(front, x[:held])
        labels = None if targets or y is None else y[:held]
        dense = give_posterior(
            imported.layers[len(front) :],
            fitting,
            judging,
            task,
            tolerance,
            labels=labels,
            seed=seed,
            progress=progress,
        )
        layers = *front, *(layer.to_golden(relu=layer is not dense[-1]) for layer in dense)
    if targets:
        targets = _with_noise(imported, targets, layers)

    def finish(model: Model) -> Model:
        # These rows understate the training range, so only what the core clips is flagged.
        scaling = replace(model.preprocessing, trusted=None)
        activity = model.network.activity(model.quantize(x[:_ACTIVITY_ROWS]))  # of real rows only
        model = replace(model, preprocessing=scaling, activity=activity)
        return place(model) if place else model

    truth = _drawn_labels(imported, layers, targets, seed) if y is None else y
    fitted = _with_strange_rows(Split(x[held:], truth[held:]), imported.preprocessing, seed)
    judged = Split(x, truth, imported.rows.origins).take(np.arange(held))
    names, columns = targets.names if targets else (), imported.rows.columns
    settings = settings.with_defaults(
        std_tolerance=_STD_TOLERANCE,
        negligible_std=_NEGLIGIBLE_STD,
        accuracy_tolerance=_RMSE_TOLERANCE if targets else _ACCURACY_TOLERANCE,
    )
    model = quantize_posterior(
        layers,
        Dataset(imported.outputs.classes, fitted, judged, imported.test, names, columns),
        imported.preprocessing,
        targets=targets,
        settings=settings,
        memory_bits=memory_bits,
        seed=seed,
        place=finish,
        progress=progress,
    )

    if y is None:
        model = _without_accuracy(model)
    if not plain:
        return model
    labelled = {"validation": None if y is None else judged, "test": imported.test}
    outputs = {name: (imported.sample(own, k.x, 2), k.y) for name, k in labelled.items() if k}
    return _beside_plain(model, task, {name: task.figures(*k) for name, k in outputs.items()})


def _with_strange_rows(rows: Split, scaling: Preprocessing, seed: int) -> Split:
    """With copies whose quiet inputs, such as an image's margins, take the values of others.

    Their weights have the largest sigmas, which make a network unsure of what it has never seen.
    Formats that were fitted on ordinary rows alone would cut those off.
    """
    count = ceil(_STRANGE_SHARE * len(rows.y))
    x = (scaling.rows(rows.x[:count]) - scaling.offset) / scaling.scale
    quiet = np.mean(x != 0, axis=0) < _QUIET_SHARE
    if not quiet.any():
        return rows
    x = np.where(quiet, np.random.default_rng(seed).permuted(x, axis=1), x)
    raw = (x * scaling.scale + scaling.offset).reshape(-1, *rows.x.shape[1:])
    return Split(np.concatenate([rows.x, raw]), np.concatenate([rows.y, rows.y[:count]]))


def _without_accuracy(model: Model) -> Model:
    figures = model.quality["validation"].items()
    kept = {name: value for name, value in figures if name.startswith(("std_ratio", "rows"))}
    note = "The calibration rows have no labels, so nothing that you stated was checked on them."
    model = replace(model, quality=model.quality | {"validation": kept}, notes=(*model.notes, note))
    return model if "test" in model.quality else replace(model, evaluation=None)


def _beside_plain(model: Model, task: Task, plain: dict[str, dict[str, list[float]]]) -> Model:
    """With the `plain` network's own figures, by split."""
    label, spec = ("RMSE", ".4g") if model.targets else ("accuracy", ".2%")
    figure = label.lower()
    keys, quality = [f"plain_{figure}{suffix}" for suffix in task.suffixes], dict(model.quality)
    notes = [*model.notes, "It had no uncertainty, so a variational fine-tune gave it a posterior."]
    for split, figures in plain.items():
        quality[split] = quality[split] | dict(zip(keys, figures[figure], strict=True))
        shown = ", ".join(format(value, spec) for value in figures[figure])
        notes.append(f"Before that, its {split} {label} was {shown}.")
    return replace(model, quality=quality, notes=tuple(notes))


def _with_noise(imported: Imported, targets: Targets, layers: Sequence[FloatLayer]) -> Targets:
    """The stated noise, or else the one that all the rows call for: the network has seen none."""
    rows = imported.rows
    if targets.noise_std.any() or rows.y is None:
        return targets
    x, y = imported.scaled(rows.x[:_MOST_HELD_ROWS]), rows.y[:_MOST_HELD_ROWS]
    return calibrate_noise(targets, held_outputs(list(map(FloatTwin, layers)), x.numpy()), y)


def _drawn_labels(
    imported: Imported, layers: Sequence[FloatLayer], targets: Targets | None, seed: int
) -> np.ndarray:
    """Labels as the float network expects them, to judge quantization by where there are none."""
    outputs, random = imported.sample(layers, imported.rows.x, 1)[:, 0], np.random.default_rng(seed)
    if targets:
        return random.normal(outputs * targets.scale + targets.offset, targets.noise_std)
    return np.asarray((outputs + random.gumbel(size=outputs.shape)).argmax(axis=1))
