"""Parts and boards, the open tools, and synthesis."""

from .parts import BOARDS, PARTS, find_part
from .synthesis import Fit, synth
from .tools import install_tools
from .yosys import Synthesis, run_yosys

__all__ = [
    "BOARDS",
    "PARTS",
    "Fit",
    "Synthesis",
    "find_part",
    "install_tools",
    "run_yosys",
    "synth",
]
