"""What the manifest says: how to read the memories, feed the core and scale its outputs."""

from dataclasses import asdict
from typing import Any

from .model import Model
from .summary import NATS
from .summary_formats import ABSTAIN_BIT, UNIT_BITS, ClassFormat, ClassWords


def _output(model: Model) -> dict[str, Any]:
    scale, targets = model.network.layers[-1].output_scale, model.targets
    if targets is None:
        return {"formula": "logit = word * scale", "classes": model.classes, "scale": scale}
    return {
        "formula": "target = word * scale + offset",
        "targets": targets.names,
        "scale": (targets.scale * scale).tolist(),
        "offset": targets.offset.tolist(),
        "noise_std": targets.noise_std.tolist(),
    }


def _summary(model: Model) -> dict[str, Any]:
    decision = {"abstain_bit": ABSTAIN_BIT}
    if isinstance(fmt := model.network.summary, ClassFormat):
        words = ["probability, for each class", *ClassWords._fields]
        return {"words": words, "probability_scale": 2**-UNIT_BITS, "nats_scale": NATS, **decision}
    assert model.targets
    scale = model.targets.scale * model.network.layers[-1].output_scale / (1 << fmt.fraction_bits)
    return {
        "words": ["mean, variance_low, variance_high, for each target", "samples", "decision"],
        "formula": "target = mean * scale + offset; model_std = sqrt(variance) * scale",
        "scale": scale.tolist(),
        **decision,
    }


def _order(model: Model) -> dict[str, Any]:
    if not model.preprocessing.channels_first:
        return {}
    return {
        "order": "a raw input has its channels first, as offset and scale do; send them last",
        "axes": [*range(1, len(model.preprocessing.shape)), 0],
    }


def _sources(model: Model) -> dict[str, Any]:
    """What firmware needs to make raw inputs, and to flag them. A version 1 model has none."""
    fields: dict[str, Any] = {}
    if model.preprocessing.trusted is not None:
        fields["trusted_min"], fields["trusted_max"] = model.trusted.tolist()
    if columns := model.columns:
        fields["raw"] = [
            {"column": column.name, **meaning}
            for column in columns.used
            for meaning in columns.meanings(column)
        ]
    return fields | ({"encoder": model.encoder.name} if model.encoder else {})


def describe(model: Model, memories: list[dict[str, Any]]) -> dict[str, Any]:
    preprocessing, layers = model.preprocessing, model.network.layers
    return {
        "generator": "bayesrtl",
        "memories": memories,
        "layers": [
            {
                **asdict(layer.spec),
                "mapping": asdict(layer.mapping),
                "sigma_levels": layer.spec.weight.sigma_levels.tolist(),
                "weight_scale": layer.scale / step,
                "sum_scale": layer.scale,
                "output_scale": layer.output_scale,
            }
            for layer, step in zip(layers, model.steps, strict=True)
        ],
        "output": _output(model),
        "summary": _summary(model),
        "input": {
            "formula": "clip(floor((raw - offset) / scale / step + 0.5), min, max)",
            "shape": preprocessing.shape,
            **_order(model),
            "min": layers[0].spec.x.min,
            "max": layers[0].spec.x.max,
            "step": preprocessing.step,
            "offset": preprocessing.offset.tolist(),
            "scale": preprocessing.scale.tolist(),
            **_sources(model),
        },
    }
