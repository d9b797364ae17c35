"""A golden network in, Verilog out. The blocks are ordinary Amaranth components.

Names are imported on first use, so that the host driver never loads Amaranth.
"""

from typing import TYPE_CHECKING

from ..golden.lazy import lazy_names

if TYPE_CHECKING:
    from .accumulators import Mac as Mac
    from .central_limit import CentralLimitCounter as CentralLimitCounter
    from .core import Core as Core
    from .dense import LayerDesign as LayerDesign
    from .design import CoreDesign as CoreDesign
    from .generation import generate as generate
    from .generators import UniformGenerator as UniformGenerator
    from .generators import WeightGenerator as WeightGenerator
    from .kinds import stage_for as stage_for
    from .layer import DenseLayer as DenseLayer
    from .lfsr import LeapLfsr as LeapLfsr
    from .noise import Noise as Noise
    from .pe_array import ArrayShape as ArrayShape
    from .pe_array import PeArray as PeArray
    from .planner import Goal as Goal
    from .planner import Plan as Plan
    from .planner import explore as explore
    from .planner import place as place
    from .planner import plan as plan
    from .probit import ProbitTable as ProbitTable
    from .project import Project as Project
    from .project import open_project as open_project
    from .project import write_project as write_project
    from .resources import Part as Part
    from .resources import Resources as Resources
    from .sampler import Sampler as Sampler
    from .shared.design import SharedDesign as SharedDesign
    from .shared.layer import SharedLayer as SharedLayer
    from .standalone import standalone_verilog as standalone_verilog
    from .standalone import write_core as write_core
    from .verilog import block_verilog as block_verilog
    from .verilog import core_verilog as core_verilog
    from .verilog import support_verilog as support_verilog

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "accumulators": "Mac",
        "central_limit": "CentralLimitCounter",
        "core": "Core",
        "dense": "LayerDesign",
        "design": "CoreDesign",
        "generation": "generate",
        "generators": "UniformGenerator WeightGenerator",
        "kinds": "stage_for",
        "layer": "DenseLayer",
        "lfsr": "LeapLfsr",
        "noise": "Noise",
        "pe_array": "ArrayShape PeArray",
        "planner": "Goal Plan explore place plan",
        "probit": "ProbitTable",
        "project": "Project open_project write_project",
        "resources": "Part Resources",
        "sampler": "Sampler",
        "shared.design": "SharedDesign",
        "shared.layer": "SharedLayer",
        "standalone": "standalone_verilog write_core",
        "verilog": "block_verilog core_verilog support_verilog",
    },
)
