"""DIR/records: what each step found. Digests bind a record to what its step was run on."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .cache import digest
from .exporting import JSON_MARK
from .files import FileSet, is_ours, require_writable
from .model import Model

PAGE = "report.html"
PAGE_MARK = b'<meta name="generator" content="bayesrtl">'
EVALUATION = "evaluation"

_BANNER = b'<p id="outdated"%b>'


def record_path(folder: Path | str, name: str) -> Path:
    return Path(folder) / "records" / f"{name}.json"


def require_recordable(folder: Path | str, name: str) -> None:
    """Raise `InputError` now if `record_file` would."""
    require_writable(record_path(folder, name), JSON_MARK)


def record_file(folder: Path | str, name: str, fields: Mapping[str, Any]) -> FileSet:
    require_recordable(folder, name)
    plain = json.loads(json.dumps(fields, default=str))
    record = {"generator": "bayesrtl", "checksum": digest({}, plain), **plain}
    path = record_path(folder, name)
    return FileSet({path: json.dumps(record).encode() + b"\n"}, {path})


def read_record(folder: Path | str, name: str) -> dict[str, Any] | None:
    """Its fields. One that was damaged or edited counts as none."""
    try:
        fields = dict(json.loads(record_path(folder, name).read_bytes()))
        _, checksum = fields.pop("generator"), fields.pop("checksum")
    except (OSError, KeyError, TypeError, ValueError):
        return None
    return fields if checksum == digest({}, fields) else None


def weights_digest(model: Model) -> str:
    """Of what decides the predictions' distribution. Other lanes and spare classes keep it."""
    scaling, targets, network = model.preprocessing, model.targets, model.network
    arrays = [scaling.offset, scaling.scale, np.array(scaling.step)]
    arrays += [targets.offset, targets.scale, targets.noise_std] if targets else []
    formats = []
    for layer, real in zip(network.layers, model.posterior, strict=True):
        live = network.live if layer is network.layers[-1] else layer.spec.outputs
        for name in ("mu", "sigma", "bias_mu", "bias_sigma"):
            arrays += [getattr(layer, name)[..., :live]]
            arrays += [getattr(real, name)[..., :live].astype(np.float32)]  # as it is saved
        arrays.append(np.array([layer.bias_gain, layer.shift, layer.scale]))
        formats.append(asdict(layer.spec) | {"outputs": live})
    names = targets.names if targets else model.classes
    contents = {str(k): array.astype(np.float64).tobytes() for k, array in enumerate(arrays)}
    return digest(contents, json.dumps([formats, names]))


def outdated_page(folder: Path | str) -> FileSet:
    """The folder's report, if it has one, with its banner shown: the page is out of date."""
    path = Path(folder) / PAGE
    if not is_ours(path, PAGE_MARK):
        return FileSet({}, set())
    return FileSet({path: path.read_bytes().replace(_BANNER % b" hidden", _BANNER % b"")}, {path})


def outdating(files: FileSet, folder: Path | str) -> FileSet:
    """`files`, and if they change anything, `outdated_page`."""
    if all(path.is_file() and path.read_bytes() == data for path, data in files.contents.items()):
        return files
    return files | outdated_page(folder)


def with_evaluation(files: FileSet, model: Model, folder: Path | str) -> FileSet:
    """A model's `files`, with the evaluation that training gave it, and `outdating`."""
    if model.evaluation and model.evaluation["weights"] == weights_digest(model):
        files |= record_file(folder, EVALUATION, model.evaluation)
    return outdating(files, folder)
