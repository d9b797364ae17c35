"""A golden network in, Verilog out. The blocks are ordinary Amaranth components."""

from .accumulators import Mac
from .central_limit import CentralLimitCounter
from .core import Core
from .design import CoreDesign, LayerDesign
from .generation import generate
from .generators import UniformGenerator, WeightGenerator
from .layer import DenseLayer
from .lfsr import LeapLfsr
from .noise import Noise
from .pe_array import ArrayShape, PeArray
from .planner import Plan, place, plan
from .probit import ProbitTable
from .project import Project, open_project, write_project
from .resources import Part, Resources
from .sampler import Sampler
from .standalone import standalone_verilog, write_core
from .verilog import block_verilog, core_verilog, support_verilog

__all__ = [
    "ArrayShape",
    "CentralLimitCounter",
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
    "UniformGenerator",
    "WeightGenerator",
    "block_verilog",
    "core_verilog",
    "generate",
    "open_project",
    "place",
    "plan",
    "standalone_verilog",
    "support_verilog",
    "write_core",
    "write_project",
]
