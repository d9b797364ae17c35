"""Whether a generated core fits its part."""

from dataclasses import dataclass
from pathlib import Path

from ..rtl_gen import Part, open_project
from .yosys import Synthesis, run_yosys


@dataclass(frozen=True)
class Fit:
    part: Part
    synthesis: Synthesis

    @property
    def shortages(self) -> list[str]:
        return self.synthesis.resources.beyond(self.part.resources)

    @property
    def fits(self) -> bool:
        return not self.shortages


def synth(folder: Path | str) -> Fit:
    """Synthesize the Verilog and memories in `folder`, for the part that they were planned for."""
    project = open_project(folder)
    project.require_current_memories()
    return Fit(project.part, run_yosys(project.sources() | project.memories(), project.top))
