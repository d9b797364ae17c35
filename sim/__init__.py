"""Verilog against golden: the cocotb regression, a fast harness, and the virtual board.

Names are imported on first use, since every bench imports this package inside its simulator.
"""

from typing import TYPE_CHECKING

from ..golden.lazy import lazy_names

if TYPE_CHECKING:
    from .blocks import verify_block as verify_block
    from .board_test import BoardTest as BoardTest
    from .board_test import verify_board as verify_board
    from .coverage import Coverage as Coverage
    from .harness import RtlBackend as RtlBackend
    from .harness import Simulation as Simulation
    from .netlist import verify_netlist as verify_netlist
    from .regression import verify as verify
    from .system import verify_system as verify_system
    from .verification import Outcome as Outcome
    from .verification import Verification as Verification
    from .virtual import Fault as Fault
    from .virtual import VirtualBoard as VirtualBoard

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "blocks": "verify_block",
        "board_test": "BoardTest verify_board",
        "coverage": "Coverage",
        "harness": "RtlBackend Simulation",
        "netlist": "verify_netlist",
        "regression": "verify",
        "system": "verify_system",
        "verification": "Outcome Verification",
        "virtual": "Fault VirtualBoard",
    },
)
