"""The noise battery on a model's own streams, and on generators that it must reject.

python benchmarks/noise.py MODEL_FOLDER
"""

import sys
from pathlib import Path

from bayesrtl import golden
from bayesrtl.golden.battery import run_battery

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from naive_noise import NAIVE, central_limit_stream, lfsr_stream

COLUMNS = {
    "Variance - 1": ": variance - 1",
    "Skew": ": skew",
    "Excess kurtosis - the table's": ": excess kurtosis - the table's",
}


def report(name, findings):
    """The worst of the pooled sums, over all lengths and directions."""
    sums = [finding for finding in findings if "sums of" in finding.name]
    worst = [
        max((f.value for f in sums if f.name.endswith(end)), key=abs) for end in COLUMNS.values()
    ]
    failed = sum(not finding.passed for finding in findings)
    cells = " | ".join(f"{value:+.4f}" for value in worst)
    print(f"| {name} | {cells} | {failed} of {len(findings)} |", flush=True)
    return not failed


def describe(layer):
    if layer.mapping.shared:
        return f"{layer.mapping.drain} fine probits"
    return f"{layer.mapping.noise(layer.spec).lanes} lanes"


def main(folder):
    print(f"| Stream | {' | '.join(COLUMNS)} | Tests failed |\n" + "|---" * 5 + "|")
    network = golden.load_model(folder).network
    ours = [
        report(f"Layer {index}, {describe(layer)}", findings)
        for index, (layer, findings) in enumerate(
            zip(network.layers, golden.check_noise(network), strict=True)
        )
        if findings
    ]
    others = {name: lfsr_stream(*generator) for name, generator in NAIVE.items()}
    others["Central limit, 200 lanes"] = central_limit_stream(200)
    naive = [report(name, run_battery(stream, sums=200_000)) for name, stream in others.items()]
    return 0 if all(ours) and not any(naive) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
