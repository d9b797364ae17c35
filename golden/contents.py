"""A network as the contents of its core's memories."""

import numpy as np

from .formats import IntFormat
from .memories import MemoryImage, MemoryLayout, layer_images
from .network import Network
from .summary_formats import ClassFormat


def live_layout(outputs: int) -> MemoryLayout:
    return MemoryLayout("live_outputs", 1, {"live": IntFormat(outputs.bit_length())})


def memory_images(network: Network) -> list[MemoryImage]:
    """Every trained value that a core needs. Its Verilog holds none."""
    images = [image for i, layer in enumerate(network.layers) for image in layer_images(i, layer)]
    live = live_layout(network.layers[-1].spec.outputs)
    images.append(MemoryImage(live, {"live": np.array([[network.live]])}))
    if isinstance(fmt := network.summary, ClassFormat):
        values = np.reshape(fmt.scaling(network.layers[-1].output_scale), (-1, 1, 1))
        images.append(MemoryImage(fmt.layout, dict(zip(fmt.layout.fields, values, strict=True))))
    return images
