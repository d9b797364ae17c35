"""The core's ports and their contract, read from its own Verilog, and how a frame is packed."""

import re
from dataclasses import dataclass
from itertools import takewhile

from ...rtl_gen import Project

_PORT = re.compile(r"(?m)^ *(input|output) +(?:\[(\d+):0\] +)?(\w+);")
# In the file's header: names, two spaces or more, and text whose further lines are indented.
_TERM = re.compile(r"(?m)^// (\w+(?:, \w+)*) {2,}(.*(?:\n// {2,}.*)*)")


@dataclass(frozen=True)
class Port:
    name: str
    direction: str
    bits: int


@dataclass(frozen=True)
class Term:
    """Ports that the header describes together."""

    ports: list[Port]
    text: str


@dataclass(frozen=True)
class Beat:
    number: int
    values: list[int | None]
    """The number of the value in each lane, from the highest lane. None where there is none."""
    keep: str


def terms(project: Project) -> list[Term]:
    text = project.sources()[f"{project.top}.v"].decode(errors="replace")
    header = "\n".join(takewhile(lambda line: line.startswith("//"), text.splitlines()))
    module = text.partition(f"module {project.top}(")[2].partition("endmodule")[0]
    ports = [Port(name, way, int(top or 0) + 1) for way, top, name in _PORT.findall(module)]
    found = []
    for names, words in _TERM.findall(header):
        stems = tuple(f"{name}_" for name in names.split(", "))
        named = [port for port in ports if f"{port.name}_".startswith(stems)]
        found.append(Term(named, " ".join(words.replace("\n//", " ").split())))
        ports = [port for port in ports if port not in named]
    return found + [Term(ports, "")] * bool(ports)


def beats(project: Project) -> list[Beat]:
    """The first two of an input's frame, and the last."""
    design, first = project.design, project.design.layers[0]
    found = []
    for number in sorted({0, min(1, first.input_beats - 1), first.input_beats - 1}):
        lanes = range((number + 1) * first.width - 1, number * first.width - 1, -1)
        values = [index if index < first.spec.takes else None for index in lanes]
        keep = "".join(str(int(index is not None)) * design.value_bytes for index in values)
        found.append(Beat(number, values, keep))
    return found
