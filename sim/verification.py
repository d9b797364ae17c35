"""What a verification found, and the same as JUnit XML."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..golden.files import require_writable, write_file
from .coverage import Coverage

_MARK = b'<testsuite name="bayesrtl"'
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass(frozen=True)
class Outcome:
    """One cocotb test's result."""

    name: str
    failure: str | None
    seconds: float = field(default=0, compare=False)


def check_junit_file(path: Path | str) -> None:
    """Raise `InputError` now if `write_junit` would."""
    require_writable(Path(path), _MARK)


@dataclass(frozen=True)
class Verification:
    simulator: str
    outcomes: list[Outcome]
    """Of the simulations."""
    differing_memories: list[str]
    """Files that are not the model's, by plain comparison: it sees words that nothing reads."""
    coverage: Coverage | None = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Verification":
        """The inverse of `dataclasses.asdict`."""
        outcomes = [Outcome(**outcome) for outcome in fields["outcomes"]]
        coverage = fields["coverage"] and Coverage(**fields["coverage"])
        return cls(fields["simulator"], outcomes, fields["differing_memories"], coverage)

    @property
    def failures(self) -> list[str]:
        return [f"{o.name}: {o.failure}" for o in self.outcomes if o.failure] + [
            f"mem/{name} differs from the model" for name in self.differing_memories
        ]

    @property
    def passed(self) -> bool:
        return not self.failures

    def write_junit(self, path: Path | str) -> None:
        """A test case for each outcome, and a failed one for each memory file that differs."""
        files = [Outcome(f"mem.{k}", "it differs from the model") for k in self.differing_memories]
        cases, root = self.outcomes + files, ElementTree.Element("testsuites")
        totals = {"tests": str(len(cases)), "failures": str(len(self.failures)), "errors": "0"}
        seconds = f"{sum(case.seconds for case in cases):.3f}"
        suite = ElementTree.SubElement(
            root, "testsuite", {"name": "bayesrtl"} | totals, time=seconds
        )
        for case in cases:
            bench, _, name = case.name.partition(".")
            element = ElementTree.SubElement(
                suite, "testcase", classname=bench, name=name, time=f"{case.seconds:.3f}"
            )
            if case.failure:
                message = _NOT_XML.sub("?", case.failure)
                ElementTree.SubElement(element, "failure", message=message).text = message
        ElementTree.indent(root)
        xml = ElementTree.tostring(root, "utf-8", xml_declaration=True)
        write_file(Path(path), xml + b"\n", mark=_MARK)
