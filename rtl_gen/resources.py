"""What a design takes of a part."""

from dataclasses import dataclass

_NAMES = ("LUTs", "flip-flops", "DSP48E1", "RAMB36")

LOGIC_SHARE = 0.8
"""Of a part's LUTs and flip-flops, what a whole top level may take. A fuller part routes badly."""


@dataclass(frozen=True)
class Resources:
    luts: float = 0
    flip_flops: float = 0
    dsps: float = 0
    ramb36: float = 0
    """A RAMB18 is half of one."""

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(
            self.luts + other.luts,
            self.flip_flops + other.flip_flops,
            self.dsps + other.dsps,
            self.ramb36 + other.ramb36,
        )

    def __mul__(self, count: float) -> "Resources":
        return Resources(
            self.luts * count, self.flip_flops * count, self.dsps * count, self.ramb36 * count
        )

    def named(self) -> dict[str, float]:
        return dict(zip(_NAMES, vars(self).values(), strict=True))

    def beyond(self, limit: "Resources") -> list[str]:
        """In words, each resource of which this needs more than `limit`."""
        limits = limit.named()
        return [
            f"{needed:,g} {name} where {limits[name]:,g} are available"
            for name, needed in self.named().items()
            if needed > limits[name]
        ]


@dataclass(frozen=True)
class Part:
    name: str
    resources: Resources

    @property
    def weight_bits(self) -> int:
        """What training may spend on mu and sigma. Buffers and part-filled RAMs take the rest."""
        return int(self.resources.ramb36 * 30_000)

    @property
    def budget(self) -> Resources:
        """What a plan may take."""
        whole = self.resources
        logic = int(whole.luts * LOGIC_SHARE), int(whole.flip_flops * LOGIC_SHARE)
        return Resources(*logic, whole.dsps, whole.ramb36)

    def counted(self, planned: Resources) -> Resources:
        """A planner's figures, which are an Artix-7's, in this part's own cells."""
        return planned
