"""Quantized inputs as the bytes of AXI4-Stream frames."""

import numpy as np

from ..golden.aliases import Ints
from ..rtl_gen import CoreDesign


def frame_bytes(design: CoreDesign, x: Ints) -> Ints:
    """`[input, byte]`: each value in `value_bytes` bytes, lowest first, in two's complement."""
    return np.ascontiguousarray(x.astype(f"<u{design.value_bytes}")).view(np.uint8)
