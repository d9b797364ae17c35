"""The summary unit's area and logic delay, from Yosys, beside the planner's estimate.

python benchmarks/decisions_area.py
"""

from tables import row, table

from bayesrtl.boards.yosys import run_yosys
from bayesrtl.golden import IntFormat
from bayesrtl.golden.summary_formats import ClassFormat, SpreadFormat
from bayesrtl.rtl_gen import block_verilog
from bayesrtl.rtl_gen.summary.costs import summary_area
from bayesrtl.rtl_gen.summary.unit import SummaryUnit

CASES = {
    "10 classes": ClassFormat(10, IntFormat(23, True)),
    "64 classes": ClassFormat(64, IntFormat(24, True)),
    "300 classes": ClassFormat(300, IntFormat(32, True)),
    "1 target": SpreadFormat(1, IntFormat(24, True)),
}

if __name__ == "__main__":
    names = summary_area(CASES["1 target"]).named()
    table("Unit", "Bits of an output", *names, "Logic delay", "LUTs planned, with the settings")
    for name, fmt in CASES.items():
        found = run_yosys({"unit.v": block_verilog(SummaryUnit(fmt), "unit").encode()}, "unit")
        sizes = (f"{size:,g}" for size in found.resources.named().values())
        delay, planned = f"{found.logic_delay_ns:.2f} ns", f"{summary_area(fmt).luts:,.0f}"
        row(name, fmt.value.bits, *sizes, delay, planned)
