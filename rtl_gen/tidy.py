"""Amaranth's Verilog, made plain enough for people and for every tool."""

import re
from collections import Counter

_ESCAPED = re.compile(r"\\(\S*[$.\[]\S*) ")
_DRIVEN = re.compile(r"  (?:wire(?: signed)?(?: \[\d+:\d+\])?|assign) \\(\S+) (?:;| = )")


def _without_aliases(module: str) -> str:
    """Amaranth names every field of every array. Nothing reads those wires, but they cost time."""
    uses = Counter(_ESCAPED.findall(module))
    lines = module.splitlines(keepends=True)
    driven = [match[1] if (match := _DRIVEN.match(line)) else None for line in lines]
    unread = {name for name, own in Counter(driven).items() if name and own == uses[name]}
    return "".join(line for line, name in zip(lines, driven, strict=True) if name not in unread)


def _with_kept_registers(module: str) -> str:
    """Yosys ignores Vivado's `shreg_extract`, but honours `keep` on the register's process."""
    kept = set(
        re.findall(r'\(\* shreg_extract = "no" \*\)\n +reg (?:signed )?(?:\S+\] )?(\S+)', module)
    )
    return re.sub(
        r"always @\(posedge clk\)\n +(\S+) +<=",
        lambda match: f"(* keep *) {match[0]}" if match[1] in kept else match[0],
        module,
    )


def _plain(match: re.Match[str]) -> str:
    """A wire named `a[3]` beside a vector `a` also crashes Yosys's ABC9 pass."""
    name = re.sub(r"^\$auto\$verilog_backend.*", "$start", match[1])
    return re.sub(r"\W", "_", re.sub(r"^\$", "t", name).replace("$", "__").replace("]", ""))


def tidy(verilog: str) -> str:
    # Registers have initialisers. Left by an alias that goes, this would land on another wire.
    verilog = re.sub(r"(?m)^ *\(\* init = .*\n", "", verilog)
    verilog = re.sub(r"__(?=payload|valid|ready)", "_", verilog)
    modules = re.split(r"(?m)^(?=module )", verilog)
    verilog = _ESCAPED.sub(
        _plain, "".join(_with_kept_registers(_without_aliases(m)) for m in modules)
    )
    # What is still escaped is a keyword. Verilator takes `this` for one even so.
    verilog = re.sub(r"\\([a-z_0-9]+) ", r"\1_", verilog)
    # This register wakes every `always @*` at time 0. In SystemVerilog an initialiser would not.
    return re.sub(r"reg tstart += 0;", r"reg tstart;\n  initial tstart = 0;", verilog)
