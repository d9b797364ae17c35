"""A golden network in, Verilog out. The blocks are ordinary Amaranth components."""

from .accumulators import Mac
from .core import Core
from .design import CoreDesign, LayerDesign
from .generation import generate
from .layer import DenseLayer
from .lfsr import LeapLfsr
from .noise import Noise
from .pe_array import ArrayShape, PeArray
from .planner import Plan, plan
from .probit import ProbitTable
from .project import Project, open_project, write_project
from .resources import Part, Resources
from .sampler import Sampler
from .verilog import block_verilog, core_verilog, support_verilog

__all__ = [
    "ArrayShape",
    "Core",
    "CoreDesign",
    "DenseLayer",
    "LayerDesign",
    "LeapLfsr",
    "Mac",
    "Noise",
    "Part",
    "PeArray",
    "Plan",
    "ProbitTable",
    "Project",
    "Resources",
    "Sampler",
    "block_verilog",
    "core_verilog",
    "generate",
    "open_project",
    "plan",
    "support_verilog",
    "write_project",
]
