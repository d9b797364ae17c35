"""The whole of importing: a network from elsewhere in, a golden model out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from ...golden import InputError, Model
from ...golden.aliases import Floats, Progress, no_progress
from ...golden.errors import require_range
from ...golden.network import MAX_LAYERS
from ..budget import DEFAULT_MEMORY_BITS, require_layers_fit
from ..recipe import Quantization
from ..splits import Split
from ..streams import require_size
from ..threads import one_thread
from .checkpoints import read_checkpoint, state_dict
from .cross_check import cross_check
from .deployment import Imported, deploy, deterministic
from .folding import fold, rows_to_check
from .outputs import Outputs, read_outputs
from .rows import Data, Rows, read_rows
from .stages import Stage, posterior_of, stages_of, with_two_logits
from .state_dicts import read_state_dict
from .stated import Stated
from .steps import Affine, Dense, Step
from .tracing import TRACED_ROWS, trace

Source = nn.Module | Mapping[str, Any] | Path | str

_LEAST_ROWS, _MOST_ROWS = 20, 25_000
_OF_A_STATE_DICT = ("activation", "layers", "no_bias", "ignore", "key")


def import_model(
    source: Source,
    calibration: Data,
    *,
    test: Data | None = None,
    settings: Quantization | None = None,
    memory_bits: int = DEFAULT_MEMORY_BITS,
    seed: int = 0,
    place: Callable[[Model], Model] | None = None,
    progress: Progress = no_progress,
    **statements: Any,
) -> Model:
    """A golden model of a live module, a state dict, a checkpoint or an ONNX file.

    `calibration` and `test` are raw rows: a file, `x`, or `(x, y)`. `statements` are the fields
    of `Stated`: what the weights do not say. The rest is as for `quantize`. `source` is left as
    it was, and the model's `notes` say what was found in it.

    Raises `InputError` for whatever is damaged, unsupported, unstated or contradicted by the
    labels, and `CheckError` if no formats that fit keep the network's accuracy and uncertainty.
    """
    stated = Stated(**statements)
    require_range("the seed", seed, 0, (1 << 32) - 1)
    rows = _shuffled(read_rows(calibration, "calibration", stated), seed)
    with one_thread():
        stages, outputs, traced = read_network(source, rows, stated)
        settings, layers = settings or Quantization(), [stage.layer for stage in stages]
        formats = settings.formats(len(layers), deterministic(layers))
        require_layers_fit(posterior_of(layers), formats, memory_bits)

        raw = rows.x[: rows_to_check(stages)]
        y = None if rows.y is None else outputs.truth(rows.y, "the calibration y")
        tests = None if test is None else _test_split(test, rows, outputs, stated)
        if y is not None and stated.check:
            cross_check(stages, _flat(raw), y[: len(raw)], outputs, traced=traced)
        preprocessing, layers, notes = fold(stages, raw)
        imported = Imported(layers, preprocessing, outputs, replace(rows, y=y), tests)
        model = deploy(imported, settings, memory_bits, seed, place, progress)
    return replace(model, notes=(_summary(layers), *rows.notes, *notes, *model.notes))


def read_network(source: Source, rows: Rows, stated: Stated) -> tuple[list[Stage], Outputs, bool]:
    """The network on raw rows, what its outputs are, and whether it was found by running it."""
    scaling, raw = _scaling(rows.x, stated), rows.x[: 2 * TRACED_ROWS]
    steps, traced = _read(source, scaling(_flat(raw)).reshape(raw.shape), stated)
    stages, ending = stages_of(steps, scaling)
    # A ReLU network stays accurate on inputs that are 255 times too large, and sure of everything.
    if raw.dtype == np.uint8 and stated.input_scale is None:
        raise InputError(
            "the calibration rows are bytes, which few networks take as they are. "
            "Give --input-scale 255 if they were scaled to 0..1, or 1 if they were not scaled"
        )
    require_range("the number of layers", len(stages), 1, MAX_LAYERS)
    count = stages[-1].layer.outputs
    targets = rows.columns.targets if rows.columns and rows.y is not None else ()
    outputs = read_outputs(count, ending, rows.y, targets or stated.names("target"), stated)
    if outputs.classes and count == 1:
        stages[-1] = with_two_logits(stages[-1])
    return stages, outputs, traced


def _flat(raw: np.ndarray) -> Floats:
    return raw.reshape(len(raw), -1).astype(np.float64)


def _shuffled(rows: Rows, seed: int) -> Rows:
    if len(rows.x) < _LEAST_ROWS:
        raise InputError(f"calibration needs {_LEAST_ROWS} rows or more, not {len(rows.x)}")
    order = np.random.default_rng(seed).permutation(len(rows.x))[:_MOST_ROWS]
    x = rows.x[order]
    if (x == x[0]).all():
        raise InputError("all the calibration rows are the same")
    y, origins = (None if each is None else each[order] for each in (rows.y, rows.origins))
    return replace(rows, x=x, y=y, origins=origins)


def _scaling(x: np.ndarray, stated: Stated) -> Affine:
    offset = stated.numbers("input_offset", x.shape[1:], 0)
    scale = stated.numbers("input_scale", x.shape[1:], 1)
    return Affine.scaling(offset, scale)


def _read(source: Source, x: Floats, stated: Stated) -> tuple[Sequence[Step], bool]:
    """The network's steps, and whether they were found by running it on the scaled rows `x`."""
    contents: object = source
    if isinstance(source, nn.Module):
        _refuse_structure(stated, "a live module")
        return trace(source, x), True
    if isinstance(source, Path | str):
        path = Path(source)
        if not path.is_file() or not path.stat().st_size:
            raise InputError(f"{path} is empty" if path.is_file() else f"{path} is not a file")
        require_size(path, path.stat().st_size)
        if path.suffix.lower() == ".onnx":
            from .onnx_graphs import read_onnx

            _refuse_structure(stated, "an ONNX file")
            return read_onnx(path, x), True
        contents = read_checkpoint(path)
    return read_state_dict(state_dict(contents, stated.key), x.shape[1:], stated), False


def _refuse_structure(stated: Stated, source: str) -> None:
    for field in _OF_A_STATE_DICT:
        if getattr(stated, field) is not None:
            option = "--" + field.replace("_", "-")
            raise InputError(f"{option} is for state dicts: {source} shows its own structure")


def _test_split(test: Data, calibration: Rows, outputs: Outputs, stated: Stated) -> Split:
    rows, inputs = read_rows(test, "test", stated, calibration.columns), calibration.x[0].size
    if rows.y is None or rows.x[0].size != inputs:
        raise InputError(f"the test rows must have labels, and {inputs:,} values each")
    shapes = [np.squeeze(each.x[0]).shape for each in (calibration, rows)]
    if min(map(len, shapes)) > 1 and shapes[0] != shapes[1]:
        raise InputError(f"a calibration row has shape {shapes[0]}, but a test row has {shapes[1]}")
    return Split(rows.x.reshape(len(rows.x), -1), outputs.truth(rows.y, "the test y"), rows.origins)


def _summary(layers: Sequence[Dense]) -> str:
    libraries = dict.fromkeys(layer.library for layer in layers)
    sizes = [layers[0].takes, *(layer.gives for layer in layers)]
    steps = []
    for layer in layers:
        pools = layer.conv.pools if layer.conv else ()
        steps += [repr(layer.name), "ReLU"]
        steps += [f"{k.kind} pool {k.kernel[0]}x{k.kernel[1]}" for k in pools]
    return (
        f"It is a {'-'.join(map(str, sizes))} network of {' and '.join(libraries)} layers: "
        f"{', '.join(steps[:-1])}."
    )
