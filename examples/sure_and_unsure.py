"""Show the test digits that the simulated core is most and least sure of.

bayesrtl build digits -o out/digits
python examples/sure_and_unsure.py out/digits
"""

import sys

import numpy as np

from bayesrtl import golden, sim, training

SHADES = np.array(list(" .:*#@"))


def show(title, rows, images, truth, prediction):
    columns = [
        [
            *(
                "".join(np.repeat(SHADES[(line / 3).round().astype(int)], 2))
                for line in images[row]
            ),
            f"says {prediction.labels[row]}, is {truth[row]}",
            f"{prediction.confidence[row]:.0%} sure",
            f"entropy {prediction.entropy[row]:.2f}",
        ]
        for row in rows
    ]
    print(f"\n{title}")
    for line in zip(*columns, strict=True):
        print("  " + "   ".join(cell.ljust(16) for cell in line))


def main(folder):
    test = training.load_dataset(training.load_recipe("digits")).test
    core = sim.RtlBackend(folder)
    prediction = core.predict(test.x)
    same = np.array_equal(
        prediction.probabilities, golden.GoldenBackend(core.model).predict(test.x).probabilities
    )
    print(
        f"The Verilog classified {len(test.x)} unseen digits in {core.cycles:,} simulated cycles: "
        f"{prediction.accuracy(test.y):.1%} right, {'the same as' if same else 'UNLIKE'} golden."
    )
    order, images = np.argsort(prediction.entropy), test.x.reshape(-1, 8, 8)
    show("Most sure", order[:4], images, test.y, prediction)
    show("Least sure", order[:-5:-1], images, test.y, prediction)
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
