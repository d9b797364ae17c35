"""Whether a generated design fits its part."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..golden.files import locked
from ..rtl_gen import Part, Project, Resources, open_project
from .families import Family, family_of
from .ledger import SYNTH
from .record import has_system
from .system import open_system
from .yosys import Synthesis, netlist_of, run_yosys


@dataclass(frozen=True)
class Fit:
    part: Part
    synthesis: Synthesis
    board: str | None = None
    """The board whose whole top level was synthesized. None if the core was, by itself."""

    @property
    def shortages(self) -> list[str]:
        return self.synthesis.resources.beyond(self.part.resources)

    @property
    def fits(self) -> bool:
        return not self.shortages

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Fit":
        """The inverse of `dataclasses.asdict`."""
        name, resources = fields["part"]["name"], Resources(**fields["part"]["resources"])
        part = Part(name, family_of(name).own(resources))
        return cls(part, Synthesis(**fields["synthesis"]), fields["board"])


@dataclass(frozen=True)
class Subject:
    """What Yosys is given of a folder: its board's top level, or with no board its core."""

    project: Project
    board: str | None
    top: str
    contents: dict[str, bytes]

    @classmethod
    def of(cls, folder: Path | str) -> "Subject":
        with locked(folder):
            if has_system(folder) and (system := open_system(folder)).board:
                # A PLL takes no logic, and Yosys would time nothing behind it.
                project, sources = system.project, system.sources(simulated=True)
                return cls(project, system.board, system.top, sources | project.memories())
            project = open_project(folder)
            return cls(project, None, project.top, project.sources() | project.memories())

    @property
    def family(self) -> Family:
        return family_of(self.project.part.name)

    def synthesis(self) -> Synthesis:
        return run_yosys(self.contents, self.top, family=self.family)

    def netlist(self) -> bytes:
        return netlist_of(self.contents, self.top, family=self.family)


def synth(folder: Path | str) -> Fit:
    """Synthesize the Verilog and memories in `folder`, for the part that they were planned for."""
    with locked(folder):
        subject, keep = Subject.of(folder), SYNTH.begin(folder)
        subject.project.require_current_memories()
    part, synthesis = subject.project.part, subject.synthesis()
    fit = Fit(Part(part.name, subject.family.own(part.resources)), synthesis, subject.board)
    keep(asdict(fit), fit.fits)
    return fit
