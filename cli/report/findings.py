"""All that a folder says of itself, with whatever no longer applies to it set aside."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...boards import Fit, System, open_system
from ...boards.families import family_of
from ...boards.ledger import NETLIST, ROUTE, SYNTH, VERIFY, Record
from ...boards.record import has_system
from ...golden import InputError, Model, Threshold, load_model, load_threshold
from ...golden.exporting import DESIGN_FILE
from ...rtl_gen import Plan, Project, Resources, open_project
from ...rtl_gen.summary.costs import finishing_cycles
from ...rtl_gen.timing import estimate_speed
from .speed import SPEED, evaluation_of

UNSEEN = ("test", "validation", "cross-validation")
"""The rows that a model was not fitted to, from the best evidence to the least."""


@dataclass(frozen=True, eq=False)
class Hardware:
    """Verilog and memories that are the model's."""

    project: Project
    system: System | None
    plan: Plan

    @classmethod
    def of(cls, folder: Path, samples: int) -> "Hardware":
        system = open_system(folder) if has_system(folder) else None
        project = system.project if system else open_project(folder)
        project.sources()
        project.require_current_memories()
        speed = estimate_speed(project.design, project.model.activity, samples)
        return cls(project, system, Plan(project.design, speed))

    @property
    def board(self) -> str | None:
        return self.system.board if self.system else None

    @property
    def summary_cycles(self) -> int:
        return finishing_cycles(self.project.design.summary)

    @property
    def available(self) -> Resources:
        part = self.project.part
        return family_of(part.name).own(part.resources)

    @property
    def estimated(self) -> Resources:
        """Of what `synth` synthesizes."""
        planned = self.plan.system if self.board else self.plan.resources
        return family_of(self.project.part.name).estimate(planned)


@dataclass(frozen=True, eq=False)
class Findings:
    folder: Path
    model: Model
    samples: int
    evaluation: dict[str, Any] | None
    hardware: Hardware | None
    stale: str | None
    """Why the folder's Verilog or memories are no `hardware`, if it has any."""
    records: dict[str, Record | None]
    """By step, out of date or not."""

    @classmethod
    def of(cls, folder: Path, samples: int) -> "Findings":
        model, hardware, stale = load_model(folder), None, None
        if (folder / DESIGN_FILE).exists():
            try:
                hardware = Hardware.of(folder, samples)
            except InputError as error:
                stale = str(error).replace(f"{folder}/", "")  # the page is passed around
        records = {step.name: step.read(folder) for step in (VERIFY, NETLIST, SPEED, SYNTH, ROUTE)}
        return cls(folder, model, samples, evaluation_of(model, folder), hardware, stale, records)

    def current(self, step: str) -> Record | None:
        record = self.records[step]
        return record if record and not record.changed else None

    @property
    def fit(self) -> Fit | None:
        return Fit.from_dict(record.result) if (record := self.current("synth")) else None

    @property
    def clock_beyond_logic(self) -> int | None:
        """The wanted clock, in Hz, if the synthesized logic misses it even with no wires."""
        fit, system = self.fit, self.hardware and self.hardware.system
        delay = fit and fit.synthesis.logic_delay_ns
        return system.clock_hz if system and delay and delay * system.clock_hz > 1e9 else None

    @property
    def speed(self) -> dict[str, Any] | None:
        """What `simulate_speed` counted."""
        record = self.current("speed")
        if record and record.passed and record.settings["samples"] == self.samples:
            return dict(record.result)
        return None

    @property
    def threshold(self) -> Threshold | None:
        try:
            return load_threshold(self.folder, self.model)
        except InputError:  # there is none, or it is another model's
            return None

    @property
    def evaluated_rows(self) -> str:
        """The name, in the model's `quality`, of the rows that the evaluation is of."""
        return list(self.model.quality)[-1]
