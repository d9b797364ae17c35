"""The kinds of layer: for each one's design, the block that builds it and the bench for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..golden import LayerSpec, Mapping
from .base import Block
from .conv.design import ConvDesign
from .conv.layer import ConvLayer
from .dense import LayerDesign
from .layer import DenseLayer
from .shared.design import SharedDesign
from .shared.layer import SharedLayer
from .stage import Stage


class Kind(NamedTuple):
    block: Callable[[Any], Block]
    bench: str
    """A module of `sim.benches`."""


KINDS: dict[type[Stage], Kind] = {
    LayerDesign: Kind(DenseLayer, "layer"),
    SharedDesign: Kind(SharedLayer, "layer"),
    ConvDesign: Kind(ConvLayer, "conv"),
}


def kind_for(spec: LayerSpec, mapping: Mapping) -> type[Stage]:
    """A later kind takes over from an earlier one, for the layers that both build."""
    return next(kind for kind in reversed(KINDS) if kind.builds(spec, mapping))


def stage_for(index: int, spec: LayerSpec, mapping: Mapping, width: int, **others: Any) -> Stage:
    """A layer's design, of the kind that its `spec` and `mapping` call for.

    `others` are the further fields of a `Stage`.
    """
    return kind_for(spec, mapping)(index, spec, mapping, width, **others)


def block_of(stage: Stage) -> Block:
    return KINDS[type(stage)].block(stage)
