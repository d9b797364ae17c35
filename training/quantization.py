"""A trained float network to a golden model, with its cost measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from ..golden import CheckError, FloatLayer, InputError, Model, Preprocessing, Targets
from ..golden.aliases import Floats, Progress, no_progress
from .budget import DEFAULT_MEMORY_BITS, require_layers_fit
from .classification import ClassificationTask
from .finetune import fine_tune
from .intervals import calibrate_noise, held_outputs
from .judge import Judge, blends
from .maps import Layout
from .modules import read_module
from .quality import draws_kernels, measure
from .quantizer import Quantized, Quantizer, stretched
from .recipe import Quantization
from .regression import RegressionTask
from .scaling import extents, normalized, trusted_range
from .search import FormatSearch
from .splits import Dataset
from .task import Task
from .twin import FloatTwin

_CALIBRATION_ROWS = 4000
_ACTIVITY_ROWS = 1000
_MOST_ROWS = 100_000  # fine-tuning would hardly come back to a row of these
_RMSE_TOLERANCE = 0.01
# A row costs a convolution as much as hundreds cost a dense layer, and shows it as many windows.
_CALIBRATION_VALUES, _FEWEST_ROWS = 1 << 23, 64
_TUNING_MULTIPLIES = 200_000_000  # of one row of each step
_CONVOLUTION_BITS = 5


def quantize(
    network: nn.Module,
    dataset: Dataset,
    *,
    preprocessing: Preprocessing | None = None,
    targets: Targets | None = None,
    settings: Quantization | None = None,
    memory_bits: int = DEFAULT_MEMORY_BITS,
    seed: int = 0,
    place: Callable[[Model], Model] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Choose formats for `network`, fine-tune within them, and measure the result.

    `network` is any module with a Bayesian layer that `import_model` can follow, and is left
    unchanged. It takes `dataset`'s rows as `preprocessing` scales them, or else as they are.
    A regression's outputs are the targets as `targets` scales them, or else as they are; their
    noise is calibrated on the validation rows unless `targets` has one. `place` may remap the model
    before it is measured.

    Raises `InputError` if the network cannot fit `memory_bits`, and `CheckError`, naming a
    layer, if no formats that fit keep its accuracy and its uncertainty.
    """
    preprocessing = preprocessing or Preprocessing(
        dataset.train.x.shape[1:], np.zeros(dataset.inputs), np.ones(dataset.inputs), step=1.0
    )
    posterior, preprocessing, notes = read_module(
        network, preprocessing, dataset.train.x, regression=bool(dataset.targets)
    )
    return quantize_posterior(
        posterior,
        replace(dataset, notes=(*dataset.notes, *notes)),
        preprocessing,
        targets=targets,
        settings=settings or Quantization(),
        memory_bits=memory_bits,
        seed=seed,
        place=place,
        progress=progress,
    )


def quantize_posterior(
    posterior: Sequence[FloatLayer],
    dataset: Dataset,
    preprocessing: Preprocessing,
    *,
    targets: Targets | None = None,
    settings: Quantization,
    memory_bits: int,
    seed: int,
    place: Callable[[Model], Model] | None,
    progress: Progress,
) -> Model:
    """As `quantize`, for layers that take what `preprocessing` gives."""
    posterior = tuple(posterior)
    sizes = posterior[0].takes, posterior[-1].outputs
    if sizes != (dataset.inputs, dataset.outputs):
        raise InputError(
            f"the network has {sizes[0]} inputs and {sizes[1]} outputs, "
            f"but the data has {dataset.inputs} values a row and {dataset.outputs} "
            + ("classes" if dataset.classes else "targets")
        )
    if targets and len(targets.names) != len(dataset.targets):
        raise InputError(f"the data has {len(dataset.targets)} targets, not {len(targets.names)}")
    deterministic = [index for index, layer in enumerate(posterior) if not layer.bayesian]
    formats = settings.formats(len(posterior), deterministic)
    require_layers_fit(posterior, formats, memory_bits)
    layout = Layout.of_input(posterior[0], preprocessing)
    if layout:
        settings = settings.with_defaults(least_bits=_CONVOLUTION_BITS)
    usual = extents(dataset, layout)
    trusted = trusted_range(usual, preprocessing, regression=bool(dataset.targets))
    preprocessing = replace(preprocessing, trusted=trusted)

    generator = torch.Generator().manual_seed(seed)
    raw = dataset.train.x
    if len(raw) > _MOST_ROWS:
        raw = raw[torch.randperm(len(raw), generator=generator)[:_MOST_ROWS].numpy()]
    # An outlier comes out flagged, so the formats spend no bits on it.
    x = _within(usual[:2], raw, preprocessing)
    held = _within(trusted, dataset.validation.x, preprocessing)
    rows, steps = _effort(posterior, len(x))
    steps = steps if settings.steps is None else settings.steps
    sample = torch.randperm(len(x), generator=generator)[:rows]
    task: Task = ClassificationTask()
    if dataset.targets:
        settings = settings.with_defaults(accuracy_tolerance=_RMSE_TOLERANCE)
        outputs = held_outputs(list(map(FloatTwin, posterior)), held.numpy())
        zeros = np.zeros(dataset.outputs)
        targets = targets or Targets(dataset.targets, zeros, zeros + 1, zeros)
        if not targets.noise_std.any():
            targets = calibrate_noise(targets, outputs, dataset.validation.y)
        task = RegressionTask(targets, outputs)
    signed = bool(task.headroom or x.min() < 0)
    if signed and formats[0].signed is False:
        raise InputError("the first layer's input must be signed: its values can be negative")
    signed |= bool(formats[0].signed)
    if task.headroom and len(sample) < len(x):  # the extremes set the formats' range
        values = x.view(len(x), -1, layout.channels if layout else x.shape[1])
        sample = torch.cat([sample, values.amin(1).argmin(0), values.amax(1).argmax(0)])
    quantizer_of = partial(
        Quantizer,
        posterior,
        x=x[sample],
        signed=signed,
        headroom=task.headroom,
        generator=generator,
    )
    quantizer = quantizer_of(formats)
    floor = settings.negligible_std
    truth, kernels = dataset.validation.y, draws_kernels(posterior)
    judge = Judge(
        quantizer.float_layers, held, truth, x, task, generator, floor, draws_kernels=kernels
    )
    typical = raw[sample[:_ACTIVITY_ROWS].numpy()]
    # Blends show fine-tuning where the float network is unsure, which its own rows hardly do.
    x = torch.cat([x, blends(x, max(_CALIBRATION_ROWS - len(x), len(x) // 4), generator)])
    if task.headroom:
        far = x[torch.randint(len(x), (len(x) // 4,), generator=generator)]
        factors = 1 + (task.headroom - 1) * torch.rand(len(far), 1, generator=generator)
        x = torch.cat([x, stretched(far, factors)])
    split = "training" if dataset.validation is dataset.train else "validation"

    def tune(candidate: Quantized) -> None:
        twins, teacher = candidate.layers, quantizer.float_layers
        fine_tune(twins, teacher, x, task, steps=steps, generator=generator, progress=progress)

    def deploy(candidate: Quantized) -> tuple[Model, list[float]]:
        integers = candidate.to_golden()
        scaling = replace(preprocessing, step=candidate.layers[0].step)
        activity = integers.activity(scaling.quantize(typical, integers.layers[0].spec.x))
        model = Model(integers, posterior, scaling, dataset.classes, activity, targets=targets)
        model = replace(model, columns=dataset.columns, notes=dataset.notes)
        model = place(model) if place else model
        quality = measure(model, dataset.validation, task, progress, settings)
        return quality.kept(model, split, dataset.validation), quality.std_errors(floor)

    try:
        model = FormatSearch(quantizer, judge, settings, memory_bits).run(tune, deploy)
    except CheckError:
        # Sigmas that are few or all alike are rounded the same way, so the errors do not cancel.
        linear = tuple(fixed.as_linear() for fixed in formats)
        if linear == formats:
            raise
        model = FormatSearch(quantizer_of(linear), judge, settings, memory_bits).run(tune, deploy)
    if dataset.test:
        quality = measure(model, dataset.test, task, progress, settings)
        model = quality.kept(model, "test", dataset.test)
    return model


def _effort(posterior: Sequence[FloatLayer], rows: int) -> tuple[int, int]:
    """The rows to calibrate on, and the steps to fine-tune for."""
    most, steps = _CALIBRATION_ROWS, min(rows // 30, 2000)
    if posterior[0].conv:
        widest = max(max(k.takes, k.positions * k.outputs) for k in posterior)
        most = int(np.clip(_CALIBRATION_VALUES // widest, _FEWEST_ROWS, most))
        steps = min(steps, _TUNING_MULTIPLIES // sum(k.positions * k.mu.size for k in posterior))
    return most, max(steps, 200)


def _within(ends: Floats, raw: np.ndarray, preprocessing: Preprocessing) -> torch.Tensor:
    """Scaled rows, held to the raw `ends`."""
    low, high = torch.from_numpy(normalized(preprocessing, ends))
    return torch.from_numpy(normalized(preprocessing, raw)).clamp_(low, high)
