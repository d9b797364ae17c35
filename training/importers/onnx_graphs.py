"""The steps of an ONNX file, each checked against ONNX's reference evaluator."""

from collections.abc import Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...golden import InputError
from ...golden.aliases import Floats
from ..maps import Layout
from .flows import Flow, follow
from .steps import Activation, Affine, Dense, Kind, Reorder, Step, Steps, finite, unsupported
from .windows import (
    PoolKind,
    Shape,
    adaptive,
    channels_to_front,
    convolution,
    plain_kernels,
    pooling,
    reduction,
)

try:
    import onnx
    from google.protobuf.message import DecodeError
    from onnx.reference import ReferenceEvaluator
    from onnx.reference.op_run import OpRun
except ImportError as error:
    raise InputError("ONNX files need an extra: pip install '.[onnx]'") from error

_ROWS, _MAPS = 64, 2  # the evaluator pools in Python loops
_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/"}
_ACTIVATIONS: dict[str, Kind] = {
    "Relu": "relu",
    "Softmax": "softmax",
    "LogSoftmax": "log_softmax",
    "Sigmoid": "sigmoid",
    **dict.fromkeys(
        ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Cast", "Dropout"), "identity"
    ),
}
_POOLS: dict[str, PoolKind] = {
    **dict.fromkeys(("MaxPool", "GlobalMaxPool", "ReduceMax"), "max"),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "ReduceMean"), "average"),
}
_LAYERS = "Gemm", "MatMul", "Conv", "BatchNormalization"
_ON_DATA = {*_SIGNS, *_ACTIVATIONS, *_POOLS, *_LAYERS, "Transpose", "Shape"}
# Exporters compute shapes and transposed weights with these.
_ON_CONSTANTS = {*_ON_DATA, "Constant", "Gather", "Slice", "Concat", "Sqrt"}


class BatchNormalization(OpRun):
    """With its stored statistics. Up to opset 13, ONNX's evaluator mixes in the batch's own."""

    def _run(self, x: np.ndarray, *tensors: np.ndarray, **options: Any) -> tuple[np.ndarray]:
        gain, shift, mean, variance = (k.reshape(-1, *[1] * (x.ndim - 2)) for k in tensors)
        return (gain * (x - mean) / np.sqrt(variance + options["epsilon"]) + shift,)


def read_onnx(path: Path, rows: Floats) -> tuple[Step, ...]:
    """What the graph does to scaled `rows`."""
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError, ValueError) as error:
        raise InputError(f"{path} is truncated or damaged, or is not ONNX ({error})") from error
    graph = model.graph
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for name, weight in weights.items():
        if weight.dtype.kind == "f":
            finite(name, weight)
    inputs = [each for each in graph.input if each.name not in weights]
    if (len(inputs), len(graph.output)) != (1, 1):
        names = [[each.name for each in side] for side in (inputs, graph.output)]
        raise InputError(
            f"the graph must have one input and one output, not {names[0]}, {names[1]}"
        )
    source, nodes = inputs[0].name, _data_nodes(graph, inputs[0].name)

    moves, x = _feed(inputs[0], rows, maps=any(node.op_type == "Conv" for node in nodes))
    try:
        with np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(model, new_ops=[BatchNormalization])
            values: Any = evaluator.run(None, {source: x}, intermediate=True)
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"the graph fails on an input of shape {x.shape}: {error}") from error
    flows, precision = {source: Flow(x.astype(np.float64))}, float(np.finfo(x.dtype).eps)
    for node in nodes:
        sources = [flows[name] for name in node.input if name in flows]
        arguments = [values[name] if name else None for name in node.input]
        read = partial(_step, node, arguments, swapped=node.input[0] not in flows)
        got = np.asarray(values[node.output[0]], np.float64)
        flows[node.output[0]] = follow(sources, _name(node), read, got, precision)
    if graph.output[0].name not in flows:
        raise InputError("the graph's output does not follow from its input")
    flow = flows[graph.output[0].name]
    if flow.fault:
        raise flow.fault
    return *moves, *flow.steps


def _name(node: onnx.NodeProto) -> str:
    return f"{node.name or node.output[0]} ({node.op_type})"


def _data_nodes(graph: onnx.GraphProto, source: str) -> list[onnx.NodeProto]:
    """Those that take the input's values. No graph is run that has an operator unknown here."""
    data, nodes = {source}, []
    for node in graph.node:
        on_data = not data.isdisjoint(node.input)
        if node.op_type.startswith("Random"):
            raise InputError(
                f"{_name(node)} draws noise. Import a Bayesian network from its checkpoint, "
                "or as a live module"
            )
        if node.op_type == "BatchNormalization" and len(node.output) > 1:
            raise unsupported(f"{_name(node)}, in training mode,")
        known = _ON_DATA if on_data else _ON_CONSTANTS
        if node.op_type not in known or node.domain not in ("", "ai.onnx"):
            raise unsupported(_name(node))
        if on_data and node.op_type != "Shape":
            data.add(node.output[0])
            nodes.append(node)
    return nodes


def _feed(
    declared: onnx.ValueInfoProto, rows: Floats, *, maps: bool
) -> tuple[tuple[Step, ...], np.ndarray]:
    """Rows in the input's type and shape, and what moved them. Its batch size may be fixed."""
    kind = declared.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type or onnx.TensorProto.FLOAT)
    if dtype.kind != "f":
        raise InputError(f"the graph's input must hold floats, not {dtype}")
    batch, *shape = [axis.dim_value for axis in kind.shape.dim] or [0]
    if not all(shape):
        shape = _with_sides(shape, rows.shape[1:]) if maps else list(rows.shape[1:])
    moves: tuple[Step, ...] = ()
    fits = prod(shape) == rows[0].size
    if maps and (own := _sides(rows.shape[1:]))[1:] and _sides(shape)[1:] and own != _sides(shape):
        fits = own[-1:] + own[:-1] == _sides(shape)
        moves = (channels_to_front(tuple(own)),)
    if not fits:
        raise InputError(
            f"the graph takes a batch of rows of shape {tuple(shape)}, "
            f"but a calibration row has {rows.shape[1:]}"
        )
    x = rows.reshape(len(rows), -1)
    x = moves[0](x) if moves else x
    return moves, np.resize(x, (batch or (_MAPS if maps else _ROWS), *shape)).astype(dtype)


def _sides(shape: Sequence[int]) -> list[int]:
    return [side for side in shape if side != 1]


def _with_sides(declared: Sequence[int], row: tuple[int, ...]) -> list[int]:
    """The shape of a graph's input whose channels may be fixed, and whose sides are not."""
    if len(declared) < 2 or not declared[0]:
        return list(row)
    layout = Layout.taken_by(row, declared[0], len(declared) - 1, "the graph")
    return [layout.channels, *layout.sides]


def _window(name: str, options: dict[str, Any], shape: Shape, kernel: Shape) -> dict[str, Any]:
    """The stride, padding and dilation of a convolution or a pool."""
    dims, mode = len(kernel), options.get("auto_pad", b"NOTSET")
    stride, pads = options.get("strides", [1] * dims), options.get("pads", [0] * 2 * dims)
    if mode.startswith(b"SAME"):
        axes = zip(shape[1:], kernel, stride, strict=False)
        totals = [max(k - (side % step or step), 0) for side, k, step in axes]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    if pads[:dims] != pads[dims:]:
        raise unsupported(f"{name}, whose padding of {pads} is not the same on both sides,")
    return {"stride": stride, "padding": pads[:dims], "dilation": options.get("dilations", 1)}


def _pool(name: str, kind: str, arguments: list[Any], options: dict[str, Any]) -> Steps:
    shape = arguments[0].shape[1:]
    if kind.startswith("Global"):
        return adaptive(name, _POOLS[kind], len(shape) - 1, shape)
    if kind.startswith("Reduce"):
        axes = arguments[1] if arguments[1:] else options.get("axes")
        return reduction(name, _POOLS[kind], shape, axes)
    kernel = tuple(options["kernel_shape"])
    return pooling(
        name,
        _POOLS[kind],
        len(kernel),
        shape,
        kernel,
        **_window(name, options, shape, kernel),
        ceil_mode=bool(options.get("ceil_mode")),
        count_padding=bool(options.get("count_include_pad")),
    )


def _transposed(name: str, shape: Shape, axes: Sequence[int] | None) -> Step:
    if not axes or axes[0]:
        raise unsupported(f"{name}, which mixes rows,")
    return Reorder(name, np.arange(prod(shape[1:])).reshape(1, *shape[1:]).transpose(axes).ravel())


def _step(node: onnx.NodeProto, arguments: list[Any], *, swapped: bool) -> Steps:
    name, kind = _name(node), node.op_type
    options = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    if kind in _SIGNS:
        x, constant = arguments[::-1] if swapped else arguments
        return Affine.arithmetic(x.shape, name, _SIGNS[kind], constant, swapped=swapped)
    training = options.get("training_mode") or (kind == "Dropout" and any(arguments[2:]))
    if swapped or training or options.get("transA"):
        raise unsupported(f"{name}, in training mode or with the data in place of a weight,")
    if kind in _ACTIVATIONS:
        return Activation(name, _ACTIVATIONS[kind])
    if kind in _POOLS:
        return _pool(name, kind, arguments, options)
    if kind == "Transpose":
        return _transposed(name, arguments[0].shape, options.get("perm"))
    x, weight, *rest = arguments
    bias = rest[0] if rest else None
    if kind == "Conv":
        shape, kernel, layer = x.shape[1:], weight.shape[2:], plain_kernels(name, weight, bias)
        window = _window(name, options, shape, kernel)
        return convolution(layer, kernel, shape, **window, groups=options.get("group", 1))
    if kind == "BatchNormalization":
        eps = options.get("epsilon", 1e-5)
        return Affine.batch_norm(x.shape, name, (rest[1], rest[2]), weight, bias, eps)
    weight = options.get("alpha", 1) * (weight.T if options.get("transB") else weight)
    if bias is not None:
        bias = options.get("beta", 1) * np.resize(bias, weight.shape[1])
    return Dense.plain(name, weight, bias)
