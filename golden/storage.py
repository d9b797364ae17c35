"""The saved model: arrays in safetensors, the rest as JSON in its header. No pickle."""

import json
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .columns import Columns
from .errors import InputError
from .files import FileSet, require_writable
from .formats import LayerSpec
from .head import Head
from .layer import Layer
from .mapping import Mapping
from .model import Model
from .network import Network
from .posterior import FloatLayer
from .preprocessing import Preprocessing
from .records import EVALUATION, read_record, with_evaluation
from .regression import Targets

FORMAT_VERSION = 4
MODEL_FILE = "model.safetensors"
SEEN = "seen"
"""In an evaluation: hashes of training rows, on which no threshold may be picked."""

_KEY = "bayesrtl"
_MARK = rb'\{"__metadata__":\{"bayesrtl":'
_ARRAYS = ("mu", "sigma", "bias_mu", "bias_sigma")
_TARGETS = ("offset", "scale", "noise_std")
_STORED_AS = (np.int16, np.uint8, np.int64, np.uint8)
_DAMAGE = (
    *(SafetensorError, ArithmeticError, AttributeError, LookupError),
    *(RecursionError, TypeError, ValueError),
)


def check_model_folder(folder: Path | str) -> None:
    """Raise `InputError` now if `save_model` would."""
    require_writable(Path(folder) / MODEL_FILE, _MARK)


def save_model(model: Model, folder: Path | str) -> None:
    """Write `folder/model.safetensors`. The same model gives the same bytes."""
    model_file(model, folder).write(folder)


def model_file(model: Model, folder: Path | str) -> FileSet:
    """What `save_model` writes, for writing together with other files."""
    check_model_folder(folder)
    arrays: dict[str, np.ndarray] = {
        "offset": model.preprocessing.offset.astype(np.float64),
        "scale": model.preprocessing.scale.astype(np.float64),
        "activity": model.activity.astype(np.uint16),
    }
    if model.targets:
        arrays |= {f"targets.{k}": getattr(model.targets, k).astype(np.float64) for k in _TARGETS}
    if model.preprocessing.trusted is not None:
        arrays["trusted"] = model.preprocessing.trusted.astype(np.float64)
    layers = []
    for index, (layer, real) in enumerate(zip(model.network.layers, model.posterior, strict=True)):
        for name, dtype in zip(_ARRAYS, _STORED_AS, strict=True):
            arrays[f"layer{index}.{name}"] = getattr(layer, name).astype(dtype)
            arrays[f"float{index}.{name}"] = getattr(real, name).astype(np.float32)
        layers.append(
            {
                "spec": asdict(layer.spec),
                "mapping": asdict(layer.mapping),
                "bias_gain": int(layer.bias_gain),
                "shift": int(layer.shift),
                "scale": float(layer.scale),
                "relu": real.relu,
            }
        )
    header = {
        "version": FORMAT_VERSION,
        "layers": layers,
        "input_shape": model.preprocessing.shape,
        "channels_first": model.preprocessing.channels_first,
        "input_step": float(model.preprocessing.step),
        "classes": model.classes,
        "targets": model.targets and model.targets.names,
        "quality": model.quality,
        "columns": model.columns and asdict(model.columns),
        "notes": model.notes,
    }
    if model.head:
        header["head"], statistics = model.head.saved()
        arrays |= statistics
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    path = Path(folder) / MODEL_FILE
    text = json.dumps(header)
    data = save(contiguous | {"checksum": _checksum(text, contiguous)}, {_KEY: text})
    return with_evaluation(FileSet({path: data}, {path}), _remembering(model, folder), folder)


def _remembering(model: Model, folder: Path | str) -> Model:
    """A head with new classes has still seen its training rows, but those held out lack them."""
    if not model.head or not model.evaluation or SEEN in model.evaluation:
        return model
    seen = (read_record(folder, EVALUATION) or {}).get(SEEN)
    kept = {SEEN: seen | {"held": []}} if seen else {}
    return replace(model, evaluation=model.evaluation | kept)


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> np.ndarray:
    total = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes(), total)
    return np.array([total], np.uint32)


def load_model(folder: Path | str) -> Model:
    path = Path(folder) / MODEL_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no model ({MODEL_FILE}): run `bayesrtl train` first")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(text := file.metadata()[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"its format, version {header['version']}, needs a newer bayesrtl")
        stored = arrays.pop("checksum", None)  # formats 1 and 2 have none
        model = _assemble(header, arrays)
        if stored is not None and not np.array_equal(stored, _checksum(text, arrays)):
            raise ValueError("its checksum is wrong")
        return model
    except _DAMAGE as error:
        cause = error if isinstance(error, InputError) else f"it is damaged ({error})"
        raise InputError(f"cannot use {path}: {cause}") from error


def _assemble(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    layers, posterior = [], []
    for index, fields in enumerate(header["layers"]):
        layers.append(
            Layer(
                LayerSpec.from_dict(fields["spec"]),
                Mapping(**fields["mapping"]),
                **{name: arrays[f"layer{index}.{name}"] for name in _ARRAYS},
                bias_gain=fields["bias_gain"],
                shift=fields["shift"],
                scale=fields["scale"],
            )
        )
        real = {name: arrays[f"float{index}.{name}"] for name in _ARRAYS}
        posterior.append(FloatLayer(**real, relu=fields["relu"], conv=layers[-1].spec.conv))
    preprocessing = Preprocessing(
        tuple(header["input_shape"]),
        arrays["offset"],
        arrays["scale"],
        header["input_step"],
        arrays.get("trusted"),
        channels_first=header.get("channels_first", False),
    )
    classes, targets = tuple(header["classes"]), None
    if names := header.get("targets"):
        targets = Targets(tuple(names), *(arrays[f"targets.{name}"] for name in _TARGETS))
    network = Network(tuple(layers), len(names or classes))
    activity = arrays["activity"].astype(np.int64, casting="safe")
    return Model(
        network,
        tuple(posterior),
        preprocessing,
        classes,
        activity,
        header["quality"],
        targets,
        head=Head.restored(header["head"], arrays) if "head" in header else None,
        columns=Columns.from_dict(header["columns"]) if header.get("columns") else None,
        notes=tuple(header.get("notes", ())),
    )
