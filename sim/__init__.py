"""Verilog against golden: the cocotb regression, and a fast harness for whole data sets."""

from .blocks import verify_block
from .harness import RtlBackend, Simulation
from .regression import Verification, verify
from .runner import Outcome

__all__ = ["Outcome", "RtlBackend", "Simulation", "Verification", "verify", "verify_block"]
