"""All that the Verilog depends on: shapes, formats and the plan. No trained value is here."""

from dataclasses import dataclass
from typing import Any

from ..golden import InputError, LayerSpec, Mapping, Network
from ..golden.contents import live_layout
from ..golden.errors import require_range
from ..golden.memories import MemoryLayout
from ..golden.network import front_of
from ..golden.summary_formats import ClassFormat, SpreadFormat, summary_format
from .base import index_bits
from .kinds import stage_for
from .replay import SLOTS
from .stage import Stage

_LIVE_MEMORY, _SCALE_MEMORY = 1, 2
_PASSES_A_LAYER = 4


@dataclass(frozen=True)
class CoreDesign:
    layers: tuple[Stage, ...]
    window: int = 8
    """The most passes under way while an input may stop early: enough to fill the pipeline."""
    regression: bool = False
    """As `Network.regression`: which summary unit the core has."""

    def __post_init__(self) -> None:
        given = [layer.mapping.drain for layer in self.layers]
        taken = [*(layer.width for layer in self.layers[1:]), 1]
        if given != taken:
            raise InputError(f"the layers drain {given} values a cycle, but {taken} are taken")
        front = front_of(layer.spec for layer in self.layers)
        if any(layer.front != front for layer in self.layers):
            raise InputError(f"every layer's front must be {front}")
        require_range("the window", self.window, 1, self.tickets)

    @property
    def tickets(self) -> int:
        """The most passes under way."""
        return max(1 << index_bits(_PASSES_A_LAYER * len(self.layers)), SLOTS)

    @property
    def summary(self) -> ClassFormat | SpreadFormat:
        last = self.layers[-1]
        return summary_format(last.spec, last.mapping, regression=self.regression)

    @property
    def value_bytes(self) -> int:
        """Bytes of `s_axis_tdata` for each input value."""
        return -(-self.layers[0].spec.x.bits // 8)

    @property
    def beat_bytes(self) -> int:
        return self.layers[0].width * self.value_bytes

    @property
    def memories(self) -> dict[int, MemoryLayout]:
        """By their numbers on the load bus, in the order of `golden.contents.memory_images`."""
        layouts = {k: layout for layer in self.layers for k, layout in layer.memories.items()}
        layouts[_LIVE_MEMORY] = live_layout(self.layers[-1].spec.outputs)
        if isinstance(self.summary, ClassFormat):
            layouts[_SCALE_MEMORY] = self.summary.layout
        return layouts

    @property
    def content_bytes(self) -> int:
        """What a load writes and a check reads."""
        return sum(layout.depth * -(-layout.width // 8) for layout in self.memories.values())

    def runs(self, network: Network) -> bool:
        """Whether this hardware needs only `network`'s memories to compute it."""
        ours = [(layer.spec, layer.mapping) for layer in self.layers]
        theirs = [(layer.spec, layer.mapping) for layer in network.layers]
        return (ours, self.regression) == (theirs, network.regression)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "CoreDesign":
        """The inverse of `dataclasses.asdict`."""
        layers = (
            stage_for(
                **k | {"spec": LayerSpec.from_dict(k["spec"]), "mapping": Mapping(**k["mapping"])}
            )
            for k in fields["layers"]
        )
        return cls(tuple(layers), fields["window"], fields["regression"])
