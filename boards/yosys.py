"""Area, logic delay and netlist of any Verilog, from Yosys."""

import gzip
import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..golden import CheckError
from ..golden.cache import cache_folder, digest
from ..golden.files import write_atomically
from ..golden.processes import ending, run
from ..rtl_gen import Resources
from .families import FAMILIES, XC7, Family
from .rendering import render
from .tools import YOSYS
from .turns import turn

_CLOCKS_AND_RESETS = {"clk", "aclk", "rst", "aresetn"}


@dataclass(frozen=True)
class Synthesis:
    """Synthesized figures: nothing is placed or routed."""

    cells: dict[str, int]
    logic_delay_ns: float | None
    """The longest path through cells, with no wires. None if Yosys does not time the cells."""
    slowest_path: list[str]
    """The named nets on that path, from its start."""
    fanout: int
    """The most inputs that one net drives, the clock and the reset aside."""
    yosys: str
    family: str

    @property
    def resources(self) -> Resources:
        family = FAMILIES[self.family]
        if unknown := self.cells.keys() - family.cells.keys():
            raise CheckError(f"synthesis left cells of unknown size: {', '.join(sorted(unknown))}")
        sizes = (family.cells[name] * count for name, count in self.cells.items())
        return family.own(sum(sizes, Resources()))


def _fanout(module: dict[str, Any]) -> int:
    loads = Counter(
        bit
        for cell in module["cells"].values()
        for port, direction in cell.get("port_directions", {}).items()
        if direction == "input"
        for bit in cell["connections"][port]
        if isinstance(bit, int)
    )
    for name in module["netnames"].keys() & _CLOCKS_AND_RESETS:
        bits = module["netnames"][name]["bits"]
        inverters = (c["connections"] for c in module["cells"].values() if c["type"] == "INV")
        for bit in bits + [ports["O"][0] for ports in inverters if ports["I"] == bits]:
            del loads[bit]
    return max(loads.values(), default=0)


def run_script(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write `contents` to `folder`, and run their `script.ys` there."""
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    environment = os.environ | {"TMPDIR": str(folder)}  # so that ABC's folder goes with ours
    status, printed = run([YOSYS.require(), "-q", "-s", "script.ys"], folder, environment)
    if status:
        raise CheckError(f"Yosys failed: {printed.strip()[-500:] or ending(status)}")


def _figures(folder: Path, top: str, family: Family) -> Synthesis:
    module = json.loads((folder / "netlist.json").read_bytes())["modules"][top]
    cells = Counter(cell["type"] for cell in module["cells"].values())
    del cells["$scopeinfo"]
    timing = (folder / "timing.txt").read_text() if family is XC7 else ""
    delay = re.search(r"Latest arrival time .* is (\d+)", timing)
    path = re.findall(r"(?m)^ +\\(\S+)", timing)[::-1]
    nanoseconds = int(delay[1]) / 1000 if delay else None
    counts = dict(sorted(cells.items()))
    return Synthesis(counts, nanoseconds, path, _fanout(module), YOSYS.version(), family.name)


def _synthesized(
    contents: Mapping[str, bytes], top: str, family: Family, dsps: bool
) -> tuple[Path, Path]:
    """Where the cache holds the figures and the netlist."""
    # Sources take plain names, so that no file name can be read as a command.
    sources = sorted(name for name in contents if name.endswith(".v"))
    plain = {f"source{i}.v": contents[name] for i, name in enumerate(sources)}
    staged = {name: data for name, data in contents.items() if name not in sources} | plain
    staged["script.ys"] = render("synth.ys", sources=plain, top=top, family=family, dsps=dsps)
    key = digest(staged, YOSYS.version(), [field.name for field in fields(Synthesis)])
    figures, netlist = (cache_folder() / "synthesis" / f"{key}.{k}" for k in ("json", "v.gz"))
    figures.parent.mkdir(parents=True, exist_ok=True)
    with turn(figures.with_suffix(".lock")):  # whoever comes second waits for the result
        if not (figures.exists() and netlist.exists()):
            with TemporaryDirectory(prefix="bayesrtl-") as scratch:
                run_script(folder := Path(scratch), staged)
                packed = gzip.compress((folder / "netlist.v").read_bytes(), compresslevel=1)
                found = json.dumps(asdict(_figures(folder, top, family))).encode()
            write_atomically({netlist: packed, figures: found})
    return figures, netlist


def run_yosys(
    contents: Mapping[str, bytes], top: str, *, dsps: bool = True, family: Family = XC7
) -> Synthesis:
    """Synthesize the `.v` files among `contents`. The same files give the cached result."""
    return Synthesis(**json.loads(_synthesized(contents, top, family, dsps)[0].read_bytes()))


def netlist_of(contents: Mapping[str, bytes], top: str, *, family: Family = XC7) -> bytes:
    """The very cells that `run_yosys` counts, as structural Verilog."""
    return gzip.decompress(_synthesized(contents, top, family, True)[1].read_bytes())
