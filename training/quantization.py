"""A trained float network to a golden model, with its cost measured."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ..golden import InputError, Model, Preprocessing
from ..golden.aliases import Progress, no_progress
from .budget import DEFAULT_MEMORY_BITS, require_fit
from .datasets import Dataset
from .finetune import fine_tune
from .judge import Judge, blends
from .layers import dense_layers
from .quality import measure, std_error
from .quantizer import Quantized, Quantizer
from .recipe import Quantization
from .scaling import normalized
from .search import FormatSearch

_CALIBRATION_ROWS = 4000
_ACTIVITY_ROWS = 1000


def quantize(
    network: nn.Module,
    dataset: Dataset,
    *,
    preprocessing: Preprocessing | None = None,
    settings: Quantization | None = None,
    memory_bits: int = DEFAULT_MEMORY_BITS,
    seed: int = 0,
    place: Callable[[Model], Model] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Choose formats for `network`, fine-tune within them, and measure the result.

    `network` is a `BayesLinear`, or a `Sequential` of them with a ReLU between each two, and is
    left unchanged. It takes `dataset`'s rows as `preprocessing` scales them, or else as they are.
    `place` may remap the model before it is measured.

    Raises `InputError` if the network cannot fit `memory_bits`, and `CheckError`, naming a
    layer, if no formats that fit keep its accuracy and its uncertainty.
    """
    settings = settings or Quantization()
    layers = dense_layers(network)
    sizes = [layers[0].in_features, *(layer.out_features for layer in layers)]
    if (sizes[0], sizes[-1]) != (dataset.inputs, len(dataset.classes)):
        raise InputError(
            f"the network has {sizes[0]} inputs and {sizes[-1]} outputs, "
            f"but the data has {dataset.inputs} values a row and {len(dataset.classes)} classes"
        )
    formats = settings.formats(len(layers))
    require_fit(sizes, formats, memory_bits)
    posterior = tuple(layer.to_golden(relu=layer is not layers[-1]) for layer in layers)
    preprocessing = preprocessing or Preprocessing(
        dataset.train.x.shape[1:], np.zeros(sizes[0]), np.ones(sizes[0]), step=1.0
    )

    generator = torch.Generator().manual_seed(seed)
    x = torch.from_numpy(normalized(preprocessing, dataset.train.x))
    held = torch.from_numpy(normalized(preprocessing, dataset.validation.x))
    sample = torch.randperm(len(x), generator=generator)[:_CALIBRATION_ROWS]
    signed = bool(x.min() < 0)
    quantizer = Quantizer(posterior, formats, x[sample], signed=signed, generator=generator)
    judge = Judge(quantizer.float_layers, held, dataset.validation.y, x, generator)
    typical = dataset.train.x[sample[:_ACTIVITY_ROWS].numpy()]
    steps = int(np.clip(len(x) // 30, 200, 2000)) if settings.steps is None else settings.steps
    # Blends show fine-tuning where the float network is unsure, which its own rows hardly do.
    x = torch.cat([x, blends(x, max(_CALIBRATION_ROWS - len(x), len(x) // 4), generator)])

    def tune(candidate: Quantized) -> None:
        teacher = quantizer.float_layers
        fine_tune(candidate.layers, teacher, x, steps=steps, generator=generator, progress=progress)

    def deploy(candidate: Quantized) -> tuple[Model, float]:
        integers = candidate.to_golden()
        scaling = replace(preprocessing, step=candidate.layers[0].step)
        activity = integers.activity(scaling.quantize(typical, integers.layers[0].spec.x))
        model = Model(integers, posterior, scaling, dataset.classes, activity)
        model = place(model) if place else model
        quality = measure(model, dataset.validation, progress)
        error = std_error(quality.deployed.std, quality.reference.std)
        return replace(model, quality={"validation": quality.as_dict()}), error

    model = FormatSearch(quantizer, judge, settings, memory_bits).run(tune, deploy)
    if dataset.test:
        test = measure(model, dataset.test, progress).as_dict()
        model = replace(model, quality=model.quality | {"test": test})
    return model
