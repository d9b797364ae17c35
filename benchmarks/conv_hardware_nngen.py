"""LeNet-5 in NNgen, for conv_hardware.py, which runs this in a Python that has nngen==1.3.4.

It writes the Verilog, the external memory's contents and the outputs that NNgen expects.
Weights and activations have 8 bits. NNgen's time does not depend on their values.
"""

import argparse
from pathlib import Path

import nngen as ng
import numpy as np

BUS_BITS = 128
CHUNK = 64
SHIFT = 8
CONVOLUTIONS = {
    6: {"padding": "SAME", "par_och": 2, "par_col": 2},
    16: {"padding": "VALID", "par_ich": 2, "par_och": 2},
}
"""By their channels. Four windows of 25 at once are 100 multipliers, which all layers share."""


def random_variable(rng, shape, dtype=ng.int8):
    variable = ng.variable(dtype=dtype, shape=shape)
    variable.set_value(rng.integers(-60, 61, shape))
    return variable


def lenet5(rng, image):
    common, x = {"dtype": ng.int8, "sum_dtype": ng.int32, "rshift_out": SHIFT}, image
    for channels, options in CONVOLUTIONS.items():
        x = ng.conv2d(
            x,
            random_variable(rng, (channels, 5, 5, x.shape[-1])),
            strides=(1, 1, 1, 1),
            bias=random_variable(rng, (channels,), ng.int32),
            act_func=ng.relu,
            **common,
            **options,
        )
        x = ng.max_pool(x, ksize=(1, 2, 2, 1), strides=(1, 2, 2, 1), par=8 if channels < 8 else 16)
    x = ng.reshape(x, [image.shape[0], -1])
    for outputs in 120, 84, 10:
        x = ng.matmul(
            x,
            random_variable(rng, (outputs, x.shape[-1])),
            bias=random_variable(rng, (outputs,), ng.int32),
            transposed_b=True,
            act_func=ng.relu if outputs > 10 else None,
            **common,
        )
        x.attribute(par_left_col=16, par_out_col=4, right_ram_size=16_384)
    return x


def aligned(node, values):
    """As NNgen lays a tensor out in memory."""
    padding = [(0, a - b) for a, b in zip(node.aligned_shape, values.shape, strict=True)]
    return np.pad(values, padding).astype(np.int8).view(np.uint8).ravel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("batch", type=int)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    image = ng.placeholder(dtype=ng.int8, shape=(options.batch, 28, 28, 1), name="image")
    logits = lenet5(rng, image)
    pixels = rng.integers(0, 128, image.shape)
    (expected,) = ng.eval([logits], image=pixels)
    config = {"maxi_datawidth": BUS_BITS, "offchipram_chunk_bytes": CHUNK}
    verilog = ng.to_verilog([logits], "lenet5", config=config, silent=True)

    parameters = ng.export_ndarray([logits], CHUNK)
    start = -(-(image.addr + image.memory_size) // CHUNK) * CHUNK
    memory = np.zeros(start + len(parameters), np.uint8)
    memory[image.addr :][: np.prod(image.aligned_shape)] = aligned(image, pixels)
    memory[start:] = parameters
    places = logits.addr + np.arange(options.batch)[:, None] * logits.aligned_shape[1] + range(10)
    (options.folder / "lenet5.v").write_text(verilog)
    memory.tofile(options.folder / "memory.bin")
    np.savez(options.folder / "outputs.npz", places=places, expected=expected)


if __name__ == "__main__":
    main()
