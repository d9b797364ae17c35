"""Line and toggle coverage, from the counts that Verilator leaves."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..golden.files import write_atomically

_POINT = re.compile(r"(?m)^C '(.*)' (\d+)$")
# Its path, and the name that Verilator gives a module for each set of parameters.
_INSTANCE = re.compile("\x01h\x02[^\x01]*|(\x01page\x02[^/]*)[^\x01]*")


@dataclass(frozen=True)
class Coverage:
    """How many points the benches reached, and how many there are."""

    lines_hit: int
    lines: int
    """Blocks of statements, and both ways of each branch."""
    toggles_hit: int
    toggles: int
    """Rises and falls of each bit."""

    def summary(self) -> str:
        kinds = ("Line", self.lines_hit, self.lines), ("toggle", self.toggles_hit, self.toggles)
        return ", ".join(
            f"{name} coverage {hit / count if count else 1:.1%} ({hit:,} of {count:,})"
            for name, hit, count in kinds
        )


def _fields(point: str) -> dict[str, str]:
    return dict(field.split("\x02") for field in point.split("\x01")[1:])


def merge_coverage(
    counts: Iterable[Path], sources: Mapping[str, bytes], paths: Mapping[str, str], folder: Path
) -> Coverage:
    """Add up the benches' counts, and write them to `folder` for Verilator's tool and for lcov.

    A point is a place in one of `sources`, whichever instance reaches it. `paths` rename them.
    """
    hits: Counter[str] = Counter()
    for path in counts:
        for point, count in _POINT.findall(path.read_text()):
            hits[_INSTANCE.sub(r"\1", point)] += int(count)
    lines = {name: text.splitlines() for name, text in sources.items()}
    toggles, blocks, kept = [], [], {}
    by_line: dict[str, dict[int, int]] = {}
    for point, count in sorted(hits.items()):
        fields = _fields(point)
        file, line = Path(fields["f"]).name, int(fields["l"])
        if b"tstart" in lines[file][line - 1]:  # no logic: it wakes a process at time 0
            continue
        kept[point.replace(f"\x02{fields['f']}\x01", f"\x02{paths[file]}\x01", 1)] = count
        if fields["page"].startswith("v_toggle"):
            toggles.append(count > 0)
        else:
            blocks.append(count > 0)
            least = by_line.setdefault(file, {})
            least[line] = min(count, least.get(line, count))
    native = ["# SystemC::Coverage-3", *(f"C '{point}' {count}" for point, count in kept.items())]
    lcov = []
    for file, least in by_line.items():
        records = (f"DA:{line},{count}" for line, count in sorted(least.items()))
        lcov += [f"SF:{paths[file]}", *records, "end_of_record"]
    texts = {"bayesrtl.dat": native, "bayesrtl.info": lcov}
    write_atomically({folder / k: "\n".join([*text, ""]).encode() for k, text in texts.items()})
    return Coverage(sum(blocks), len(blocks), sum(toggles), len(toggles))
