"""cocotb benches. Each compares one block's emitted Verilog with its golden twin."""

import atexit
import gc
import os

JOB, ALIVE = "job", "alive"
"""Files in a bench's working folder: what it is given, and what it touches as time passes."""


def start() -> None:
    """Start cocotb in a simulator. Collecting garbage among the imports would add a third."""
    from pygpi.entry import load_entry

    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    del os.environ["PYGPI_USERS"]
    load_entry()
