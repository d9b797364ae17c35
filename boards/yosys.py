"""Area and logic delay of any Verilog on a 7-series part, from Yosys."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Template

from ..golden import CheckError
from ..golden.files import write_atomically
from ..rtl_gen import Resources
from .cache import cache_folder, digest
from .tools import YOSYS

_LUTS = {
    **dict.fromkeys(["INV", "LUT6_2", "SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"], 1),
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
}
"""The LUTs that each cell takes. An inverter, a shift register and a small RAM all count."""

_CELLS = {
    **{name: Resources(luts=luts) for name, luts in _LUTS.items()},
    **dict.fromkeys(["FDRE", "FDSE", "FDCE", "FDPE"], Resources(flip_flops=1)),
    **dict.fromkeys(["CARRY4", "MUXF7", "MUXF8"], Resources()),
    "DSP48E1": Resources(dsps=1),
    "RAMB36E1": Resources(ramb36=1),
    "RAMB18E1": Resources(ramb36=0.5),
}


@dataclass(frozen=True)
class Synthesis:
    """Synthesized figures: nothing is placed or routed."""

    cells: dict[str, int]
    logic_delay_ns: float | None
    """The longest path through cells, with no wires. None if Yosys times none of the cells."""
    slowest_path: list[str]
    """The named nets on that path, from its start."""
    fanout: int
    """The most inputs that one net drives, the clock and the reset aside."""
    yosys: str

    @property
    def resources(self) -> Resources:
        if unknown := self.cells.keys() - _CELLS.keys():
            raise CheckError(f"synthesis left cells of unknown size: {', '.join(sorted(unknown))}")
        return sum((_CELLS[name] * count for name, count in self.cells.items()), Resources())


def _fanout(module: dict[str, Any]) -> int:
    loads = Counter(
        bit
        for cell in module["cells"].values()
        for port, direction in cell.get("port_directions", {}).items()
        if direction == "input"
        for bit in cell["connections"][port]
        if isinstance(bit, int)
    )
    for name in module["ports"].keys() & {"clk", "aclk", "rst", "aresetn"}:
        bits = module["ports"][name]["bits"]
        inverters = (c["connections"] for c in module["cells"].values() if c["type"] == "INV")
        for bit in bits + [ports["O"][0] for ports in inverters if ports["I"] == bits]:
            del loads[bit]
    return max(loads.values(), default=0)


def _run(folder: Path, top: str) -> Synthesis:
    command = [str(YOSYS.require()), "-q", "-s", "synth.ys"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CheckError(f"Yosys failed: {done.stderr.strip()[-500:]}")
    module = json.loads((folder / "netlist.json").read_bytes())["modules"][top]
    cells = Counter(cell["type"] for cell in module["cells"].values())
    del cells["$scopeinfo"]
    timing = (folder / "timing.txt").read_text()
    delay = re.search(r"Latest arrival time .* is (\d+)", timing)
    path = re.findall(r"(?m)^ +\\(\S+)", timing)[::-1]
    nanoseconds = int(delay[1]) / 1000 if delay else None
    return Synthesis(
        dict(sorted(cells.items())), nanoseconds, path, _fanout(module), YOSYS.version()
    )


def run_yosys(contents: Mapping[str, bytes], top: str, *, dsps: bool = True) -> Synthesis:
    """Synthesize the `.v` files among `contents`. The same files give the cached result."""
    sources = sorted(name for name in contents if name.endswith(".v"))
    template = Template(files(__package__).joinpath("synth.ys.j2").read_text())
    script = template.render(
        sources=[f"source{i}.v" for i in range(len(sources))], top=top, dsps=dsps
    )
    # Sources take plain names, so that no file name can be read as a command.
    staged = {name: data for name, data in contents.items() if name not in sources}
    staged |= {f"source{i}.v": contents[name] for i, name in enumerate(sources)}
    staged["synth.ys"] = script.encode()
    cached = (
        cache_folder()
        / "synthesis"
        / f"{digest(staged, YOSYS.version(), [field.name for field in fields(Synthesis)])}.json"
    )
    if not cached.exists():
        with TemporaryDirectory(prefix="bayesrtl-") as folder:
            for name, data in staged.items():
                (Path(folder) / name).write_bytes(data)
            write_atomically({cached: json.dumps(asdict(_run(Path(folder), top))).encode()})
    return Synthesis(**json.loads(cached.read_bytes()))
