"""A network's means in hls4ml or da4ml, for golden_speed.py, which runs this in their Python.

It builds the peer's bit-accurate emulation in the model's own integer formats, checks the outputs,
and prints the processor seconds of building and of predicting.
"""

import json
import sys
from pathlib import Path

import numpy as np
from suite_clock import cpu_seconds


def fixed(bits, signed, fraction=0):
    kind = "ap_fixed" if signed else "ap_ufixed"
    return f"{kind}<{bits},{bits - fraction},AP_TRN,AP_SAT>"


def hls4ml(layers):
    from hls4ml.model import ModelGraph
    from hls4ml.utils.config import create_config

    graph = [{"class_name": "InputLayer", "name": "x", "input_shape": [len(layers[0]["mu"])]}]
    types = {"x": {"result": fixed(*layers[0]["x"])}}
    for index, layer in enumerate(layers):
        (inputs, outputs), shift = layer["mu"].shape, layer["shift"]
        graph.append(
            {"class_name": "Dense", "name": f"dense{index}", "n_in": inputs, "n_out": outputs}
            | {"weight_data": layer["mu"] / 2**shift, "bias_data": layer["bias"] / 2**shift}
        )
        total = f"ap_fixed<{layer['sum']},{layer['sum'] - shift}>"
        weight = fixed(int(abs(layer["mu"]).max()).bit_length() + 1, True, shift)
        own = {"weight": weight, "bias": total, "accum": total, "result": fixed(*layer["y"])}
        types[f"dense{index}"] = own
    config = create_config("project", backend="Vitis")
    config["HLSConfig"] = {
        "Model": {"Precision": "ap_fixed<32,32>", "ReuseFactor": 1},
        "LayerName": {name: {"Precision": each} for name, each in types.items()},
    }
    model = ModelGraph.from_layer_list(config, graph)
    model.compile()
    return model.predict


def da4ml(layers):
    from da4ml.codegen import VerilogModel
    from da4ml.trace import FixedVariableArrayInput, comb_trace

    def rounded(values, bits, signed):
        return values.quantize(int(signed), bits - signed, 0, "SAT", "TRN")

    inputs = FixedVariableArrayInput(len(layers[0]["mu"]))
    bits, signed = layers[0]["x"]
    values = inputs.quantize(int(signed), bits - signed, 0)
    for layer in layers:
        values = (values @ layer["mu"] + layer["bias"]) * 2.0 ** -layer["shift"]
        values = values if layer is layers[-1] else rounded(values, *layer["y"])
    logic = comb_trace(inputs, values)
    VerilogModel(logic, "network", "project").write()
    return lambda x: np.floor(logic.predict(x, n_threads=1))


def timed(call, argument):
    start = cpu_seconds()
    return call(argument), cpu_seconds() - start


def main(peer):
    layers, rows = json.loads(Path("layers.json").read_text()), np.load("rows.npz")
    for layer in layers:
        layer |= {key: np.array(layer[key], float) for key in ("mu", "bias")}
    predict, building = timed({"hls4ml": hls4ml, "da4ml": da4ml}[peer], layers)
    outputs, predicting = timed(predict, rows["x"].astype(float))
    if not np.array_equal(outputs, rows["expected"]):
        sys.exit(f"{peer} does not give the network's outputs")
    print(json.dumps([building, predicting]))


if __name__ == "__main__":
    main(*sys.argv[1:])
