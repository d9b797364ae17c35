"""A layer as the contents of its memories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .aliases import Ints
from .formats import IntFormat, LayerSpec
from .layer import Layer
from .mapping import Mapping


@dataclass(frozen=True)
class MemoryLayout:
    """A word is `groups` copies of `fields`. The first field of the first group is lowest."""

    name: str
    depth: int
    fields: dict[str, IntFormat]
    groups: int = 1
    addressing: str = "one word"

    @cached_property
    def width(self) -> int:
        return self.groups * sum(fmt.bits for fmt in self.fields.values())

    @property
    def file(self) -> str:
        return f"{self.name}.mem"


@dataclass(frozen=True, eq=False)
class MemoryImage:
    layout: MemoryLayout
    values: dict[str, Ints]
    """Each field as `[address, group]`."""

    def words(self) -> Ints:
        """`[address, byte]`, lowest byte first."""
        planes = [
            (self.values[name] >> bit & 1).astype(np.uint8)
            for name, fmt in self.layout.fields.items()
            for bit in range(fmt.bits)
        ]
        bits = np.stack(planes, axis=2).reshape(self.layout.depth, self.layout.width)
        return np.packbits(bits, axis=1, bitorder="little")


def weight_layout(index: int, spec: LayerSpec, mapping: Mapping, row: int) -> MemoryLayout:
    slots, lanes = mapping.slots(spec), mapping.lanes
    holds_bias = (row == 0 or mapping.dealt) and spec.weight.bayesian
    place = "slot" if mapping.dealt else f"slot * {mapping.stride} + {row}"
    return MemoryLayout(
        f"layer{index}_weights{row}",
        mapping.folds(spec) * slots,
        spec.weight.fields,
        lanes,
        f"address = fold * {slots} + slot; input = {place}; neuron = fold * {lanes} + group"
        + (f"; slot {slots - 1} holds the bias's sigma" if holds_bias else ""),
    )


def bias_layout(index: int, spec: LayerSpec, mapping: Mapping) -> MemoryLayout:
    mapping = mapping.finishing(spec)
    return MemoryLayout(
        f"layer{index}_bias",
        mapping.beats(spec),
        {"bias_mu": spec.bias},
        mapping.drain,
        f"neuron = address * {mapping.drain} + group",
    )


def scale_layout(index: int, spec: LayerSpec) -> MemoryLayout:
    shift = IntFormat((spec.sum.bits - 1).bit_length())
    return MemoryLayout(f"layer{index}_scale", 1, {"bias_gain": spec.x, "shift": shift})


def layer_images(index: int, layer: Layer) -> list[MemoryImage]:
    spec, mapping = layer.spec, layer.mapping.finishing(layer.spec)
    slots = {
        "mu": layer.in_slots(layer.mu, np.zeros_like(layer.bias_sigma)),
        "sigma": layer.in_slots(layer.sigma, layer.bias_sigma),
    }

    def by_address(values: Ints) -> Ints:
        folded = values.reshape(len(values), -1, mapping.lanes)
        return folded.swapaxes(0, 1).reshape(-1, mapping.lanes)

    weights = [
        MemoryImage(
            weight_layout(index, spec, mapping, row),
            {name: by_address(slots[name][:, row]) for name in spec.weight.fields},
        )
        for row in range(mapping.weight_rows)
    ]
    bias = np.pad(layer.bias_mu, (0, -spec.outputs % mapping.drain)).reshape(-1, mapping.drain)
    scale = {"bias_gain": np.array([[layer.bias_gain]]), "shift": np.array([[layer.shift]])}
    return [
        *weights,
        MemoryImage(bias_layout(index, spec, layer.mapping), {"bias_mu": bias}),
        MemoryImage(scale_layout(index, spec), scale),
    ]
