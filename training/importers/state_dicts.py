"""The steps of a state dict. It has neither activations nor an order, so those are stated."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import prod

from torch import Tensor

from ...golden import InputError
from ...golden.errors import require_range
from ...golden.network import MAX_LAYERS
from .libraries import BLITZ, LIBRARIES, array, library_of
from .listing import as_listed
from .stated import Stated
from .steps import SUPPORTED, Activation, Affine, Dense, Step, unsupported
from .windows import Shape, plain_kernels

_BATCH_NORM = ("running_mean", "running_var", "weight", "bias", "num_batches_tracked")
_NESTED = [key for k in LIBRARIES for key in (*k.weight, *k.bias, *k.unused) if "." in key]
_ROOT = "network"


def read_state_dict(tensors: Mapping[str, Tensor], shape: Shape, stated: Stated) -> Sequence[Step]:
    """The steps for rows of `shape`. Every tensor is used, ignored by name, or refused."""
    groups = _groups(tensors, stated.names("ignore"))
    layers = {name: _layer(name, group, stated) for name, group in groups.items()}
    dense = [layer for layer in layers.values() if isinstance(layer, Dense)]
    require_range("the number of layers", len(dense), 1, MAX_LAYERS)
    kernels = {name: kernel for name, group in groups.items() if (kernel := _kernel(group))}
    norms = [name for name, layer in layers.items() if isinstance(layer, Affine)]
    inputs = prod(shape)
    _require_biases_stated(dense, stated)
    if stated.layers is not None:
        if stated.activation is not None:
            raise InputError("give --activation or --layers, which names the activations too")
        return as_listed(layers, kernels, stated.names("layers"), shape)
    if kernels:
        front = "".join(f"{name}:padding=0,relu,maxpool:2," for name in kernels)
        example = front + ",relu,".join(k.name for k in dense if k.name not in kernels)
        raise InputError(
            "a state dict holds neither its convolutions' strides and paddings nor its pools. "
            f"List every step in order, as in --layers {example.rstrip(',')}"
            + (f", with {', '.join(norms)} before or after a relu" if norms else "")
        )

    if stated.activation is not None and stated.activation.lower() != "relu":
        raise unsupported(f"the activation {stated.activation}")
    orders = list(islice(_orders(dense, inputs, set()), 2))
    if not orders:
        sizes = ", ".join(f"{k.name} {k.inputs}x{k.outputs}" for k in dense)
        raise InputError(
            f"the layers ({sizes}) make no chain from the calibration rows' {inputs:,} values. "
            "If the network does not use one of them, name it with --ignore"
        )
    order = orders[0]
    example = "--layers " + ",relu,".join(layer.name for layer in order)
    if norms:
        raise InputError(
            f"a state dict does not say where a batch norm stands. List every step in order, "
            f"as in {example}, with {', '.join(norms)} before or after a relu"
        )
    if len(orders) > 1 and not (order == dense and _is_sequential(dense)):
        raise InputError(
            "the layers' sizes allow several orders, and a state dict does not say which is "
            f"used. List every step in order, as in {example}"
        )
    if len(order) > 1 and stated.activation is None:
        raise InputError(
            "a state dict does not say which activations stand between its layers. "
            f"If it is a ReLU each time, give --activation relu. Or list every step: {example}"
        )
    return [step for layer in order for step in (Activation("relu", "relu"), layer)][1:]


def _groups(tensors: Mapping[str, Tensor], ignore: Sequence[str]) -> dict[str, dict[str, Tensor]]:
    """Each module's tensors. Modules are in the order of their names, with 10 after 9."""
    kept = dict(tensors)
    for name in ignore:
        if not (keys := [key for key in tensors if f"{key}.".startswith(f"{name}.")]):
            raise InputError(f"--ignore names {name}, which the checkpoint does not have")
        kept = {key: tensor for key, tensor in kept.items() if key not in keys}
    groups: dict[str, dict[str, Tensor]] = {}
    for key in sorted(kept, key=lambda key: re.sub(r"\d+", lambda n: n[0].zfill(9), key)):
        own = next((end for end in _NESTED if f".{key}".endswith(f".{end}")), key.split(".")[-1])
        groups.setdefault(key.removesuffix(own).rstrip(".") or _ROOT, {})[own] = kept[key]
    return groups


def _layer(name: str, tensors: dict[str, Tensor], stated: Stated) -> Dense | Affine:
    layer: Dense | Affine | None = None
    used: tuple[str, ...] = ()
    weight, bias = (array(tensors[key]) if key in tensors else None for key in ("weight", "bias"))
    if library := library_of(tensors):
        layer = library.layer(name, tensors, bias=name not in stated.names("no_bias"))
        used = (*library.weight, *library.bias, *library.unused)
    elif "running_mean" in tensors and "running_var" in tensors:
        mean, variance = array(tensors["running_mean"]), array(tensors["running_var"])
        shape, eps = (1, mean.size), stated.batch_norm_eps
        layer = Affine.batch_norm(shape, name, (mean, variance), weight, bias, eps)
        used = _BATCH_NORM
    elif weight is not None and weight.ndim > 1:
        layer, used = plain_kernels(name, weight, bias), ("weight", "bias")
    elif weight is not None:
        raise unsupported(f"{name}, a layer norm, PReLU or other layer with one weight a value,")
    others = [key if name == _ROOT else f"{name}.{key}" for key in tensors if key not in used]
    if others or layer is None:
        raise InputError(
            f"no supported layer has tensors such as {', '.join(others[:6])}: {SUPPORTED}. "
            "If predictions do not use them, name them with --ignore"
        )
    return layer


def _kernel(tensors: Mapping[str, Tensor]) -> Shape:
    """The sides of the window, if the layer is a convolution."""
    if library := library_of(tensors):
        return library.kernel(tensors)
    return tuple(tensors["weight"].shape[2:]) if "weight" in tensors else ()


def _require_biases_stated(dense: Sequence[Dense], stated: Stated) -> None:
    """Only the memory of an unused draw tells the two cases apart, and it can hold anything."""
    blitz = [layer.name for layer in dense if layer.library == BLITZ.name]
    if blitz and stated.no_bias is None:
        raise InputError(
            "blitz saves random biases even for a layer that was made with bias=False. Name such "
            f"layers with --no-bias (of {', '.join(blitz)}), or give --no-bias none"
        )
    if unknown := [name for name in stated.names("no_bias") if name not in (*blitz, "none")]:
        raise InputError(f"--no-bias names {unknown[0]}, which is no blitz layer of the checkpoint")


def _orders(
    layers: list[Dense], width: int, dead_ends: set[tuple[object, ...]]
) -> Iterator[list[Dense]]:
    """Each chain of all the `layers` that starts from `width` values."""
    if not layers:
        yield []
    # Without this memory, a stack of equal layers that leads nowhere takes factorial time.
    state, found = (width, *sorted(layer.mu.shape for layer in layers)), False
    for layer in layers if state not in dead_ends else ():
        if layer.inputs == width:
            for rest in _orders([k for k in layers if k is not layer], layer.outputs, dead_ends):
                found = True
                yield [layer, *rest]
    if not found:
        dead_ends.add(state)


def _is_sequential(layers: Sequence[Dense]) -> bool:
    """Whether they are the numbered members of one container, which runs them in order."""
    parents, numbers = zip(*(layer.name.rpartition(".")[::2] for layer in layers), strict=True)
    return len(set(parents)) == 1 and all(map(str.isdigit, numbers))
