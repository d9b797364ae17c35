"""cocotb benches. Each compares one block's emitted Verilog with its golden twin."""

JOB, ALIVE = "job", "alive"
"""Files in a bench's working folder: what it is given, and what it touches as time passes."""
