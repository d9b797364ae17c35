"""All that the Verilog depends on: shapes, formats and the plan. No trained value is here."""

from dataclasses import dataclass
from typing import Any

from ..golden import InputError, LayerSpec, Mapping, Network
from ..golden.contents import live_layout
from ..golden.errors import require_range
from ..golden.mapping import MAX_ROWS
from ..golden.memories import MemoryLayout, bias_layout, scale_layout, weight_layout
from .accumulators import Mac
from .base import index_bits
from .buffer import BufferShape
from .pe_array import ArrayShape
from .requantizer import Requantizer
from .sampler import sampler_latency
from .streams import Fifo
from .system.protocol import OUTPUT_BITS as OUTPUT_BITS

FETCH_LATENCY = 4
"""From issuing a step to having its weight words."""

_MEMORIES_A_LAYER = 32
_LIVE_MEMORY = 1


@dataclass(frozen=True)
class LayerDesign:
    index: int
    spec: LayerSpec
    mapping: Mapping
    width: int
    """Values in an input beat: a power of two, and at least one for each row."""
    dsps: int = 0

    def __post_init__(self) -> None:
        require_range(f"layer {self.index}'s input width", self.width, self.mapping.rows, MAX_ROWS)
        if self.width.bit_count() != 1:
            raise InputError(f"an input width must be a power of two, not {self.width}")

    @property
    def input_beats(self) -> int:
        return -(-self.spec.inputs // self.width)

    @property
    def array(self) -> ArrayShape:
        mac = Mac(self.spec.weight.sampled, self.spec.x, self.mapping.slots(self.spec))
        return ArrayShape(mac, self.mapping, self.dsps)

    @property
    def buffer(self) -> BufferShape:
        """Of each row."""
        width, folds = self.width // self.mapping.rows, self.mapping.folds(self.spec)
        return BufferShape(self.spec.x, width, self.input_beats, folds)

    @property
    def memories(self) -> dict[int, MemoryLayout]:
        """By their numbers on the load bus."""
        where = self.index, self.spec, self.mapping
        weights = [weight_layout(*where, row) for row in range(self.mapping.rows)]
        layouts = [*weights, bias_layout(*where), scale_layout(self.index, self.spec)]
        return dict(enumerate(layouts, (self.index + 1) * _MEMORIES_A_LAYER))

    @property
    def fold_spacing(self) -> int:
        """The fewest cycles between the ends of two folds."""
        return max(self.array.beats, 2)

    @property
    def drain_latency(self) -> int:
        """From issuing a fold's last step to its first output beat."""
        compute = FETCH_LATENCY + sampler_latency(self.spec.weight) - 1 + self.array.latency
        return compute + Requantizer.latency + Fifo.latency

    @property
    def queue_depth(self) -> int:
        """Of the output queue: room for a fold, beside all the beats that are on their way."""
        return 1 << index_bits(self.array.beats + self.drain_latency + 2)


@dataclass(frozen=True)
class CoreDesign:
    layers: tuple[LayerDesign, ...]

    def __post_init__(self) -> None:
        given = [layer.mapping.drain for layer in self.layers]
        taken = [*(layer.width for layer in self.layers[1:]), 1]
        if given != taken:
            raise InputError(f"the layers drain {given} values a cycle, but {taken} are taken")

    @property
    def value_bytes(self) -> int:
        """Bytes of `s_axis_tdata` for each input value."""
        return -(-self.layers[0].spec.x.bits // 8)

    @property
    def beat_bytes(self) -> int:
        return self.layers[0].width * self.value_bytes

    @property
    def memories(self) -> dict[int, MemoryLayout]:
        """By their numbers on the load bus, in the order of `golden.memories.memory_images`."""
        layouts = {k: layout for layer in self.layers for k, layout in layer.memories.items()}
        return layouts | {_LIVE_MEMORY: live_layout(self.layers[-1].spec.outputs)}

    @property
    def content_bytes(self) -> int:
        """What a load writes and a check reads."""
        return sum(layout.depth * -(-layout.width // 8) for layout in self.memories.values())

    def runs(self, network: Network) -> bool:
        """Whether this hardware needs only `network`'s memories to compute it."""
        ours = [(layer.spec, layer.mapping) for layer in self.layers]
        return ours == [(layer.spec, layer.mapping) for layer in network.layers]

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "CoreDesign":
        """The inverse of `dataclasses.asdict`."""
        return cls(
            tuple(
                LayerDesign(
                    **layer
                    | {
                        "spec": LayerSpec.from_dict(layer["spec"]),
                        "mapping": Mapping(**layer["mapping"]),
                    }
                )
                for layer in fields["layers"]
            )
        )
