"""cocotb benches. Each compares one block's emitted Verilog with its golden twin."""
