"""The suite's synthetic data and models. Each function writes to the working folder."""

import csv
import random
from pathlib import Path

COLUMNS = 20
ROWS = 300, 3_000, 30_000
SHAPES = (8, 8), (32, 48), (128, 140)
"""Inputs and hidden units of the hardware's models, which have 8 classes."""
WEIGHTS = tuple((inputs + 8) * hidden for inputs, hidden in SHAPES)
RATE = 50_000
"""The same for all, so that the hardware grows with the model."""
PLAN = f"--sampling weights --rate {RATE}"
QUICKLY = "training: {kl_weight: 0.1, epochs: 30}\nquantization: {steps: 100}\n"
LENET5 = """data: {npz: images.npz}
convolutions:
  - {channels: 6, kernel: 5, padding: 2, pool: 2}
  - {channels: 16, kernel: 5, pool: 2}
hidden: [120, 84]
training: {kl_weight: 0.1, epochs: 5}
"""
ANY_FORMATS = "quantization: {steps: 0, std_tolerance: 1, accuracy_tolerance: 1}"
TOPICS = {
    "weather": "rain sun wind snow forecast cold warm storm",
    "music": "song play band tune album singer guitar radio",
    "food": "eat soup bread rice table dinner cook lunch",
    "travel": "train flight hotel ticket airport trip seat map",
}
FILLERS = "the a now please my for tomorrow what is in to me"


def blobs(rows, columns, classes, seed=0):
    import numpy as np

    centres = np.random.default_rng(columns).normal(0, 4 / columns**0.5, (16, columns))
    draws = np.random.default_rng(seed + 1)
    y = draws.choice(classes, rows)
    return (centres[y] + draws.normal(size=(rows, columns))).round(3), y


def write_table(name, rows, columns=COLUMNS, classes=range(8), seed=0):
    x, y = blobs(rows, columns, classes, seed)
    with Path(name).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"x{k}" for k in range(columns)), "y"])
        writer.writerows([*row, f"class {k}"] for row, k in zip(x.tolist(), y, strict=True))


def write_quantities(rows):
    import numpy as np

    x, _ = blobs(rows, COLUMNS, range(8))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2 + np.random.default_rng(0).normal(0, 0.1, rows)
    np.savez("rows.npz", x=x, y=y)


def write_images(rows, seed=0, extra=""):
    """Noisy copies of ten coarse patterns, of MNIST's size."""
    import numpy as np

    patterns = np.kron(np.random.default_rng(0).random((10, 7, 7)) < 0.2, np.full((4, 4), 128))
    draws = np.random.default_rng(seed + 1)
    y = draws.choice(10, rows)
    x = patterns.astype(np.uint8)[y] + draws.integers(128, size=(rows, 28, 28), dtype=np.uint8)
    np.savez("images.npz", x=x, y=y)
    Path("recipe.yaml").write_text(LENET5 + extra)


def write_texts(rows, seed=0):
    """Of twelve words. No two are the same, so the embedding cache answers none."""
    draws = random.Random(seed)
    with Path("texts.csv").open("w") as file:
        print("text,y", file=file)
        for number, topic in enumerate(draws.choices(list(TOPICS), k=rows)):
            words = draws.choices(f"{TOPICS[topic]} {FILLERS}".split(), k=11)
            print(*words, f"{number},{topic}", file=file)


def write_checkpoint(rows):
    import numpy as np
    import torch
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(COLUMNS, 32), nn.ReLU(), nn.Linear(32, 8))
    x, y = map(torch.tensor, blobs(3000, COLUMNS, range(8)))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x.float()), y).backward()
        optimizer.step()
    torch.save(network.state_dict(), "network.pt")
    np.savez("rows.npz", **dict(zip("xy", blobs(rows, COLUMNS, range(8), 1), strict=True)))


def write_recipe(size, extra=""):
    inputs, hidden = SHAPES[size]
    write_table("table.csv", 2000, inputs)
    recipe = f"data: {{table: table.csv, target: y}}\nhidden: [{hidden}]\n{QUICKLY}{extra}"
    Path("recipe.yaml").write_text(recipe)


def plan(name="bayesrtl_core"):
    from bayesrtl import boards

    target = boards.find_part()
    return boards.generate(
        "m", target, name=name, sampling="weights", cycles=target.clock_hz / RATE
    )


def train(source="recipe.yaml", **options):
    from bayesrtl import golden, training

    golden.save_model(training.train(training.load_recipe(source, **options)), "m")


BASES = {
    **{f"model {k}": lambda k=k: (write_recipe(k), train(), plan()) for k in range(3)},
    "head": lambda: (write_recipe(1, "head: {method: ge3}"), train()),
    "images": lambda: (write_images(2000, extra=ANY_FORMATS), train()),
    "texts": lambda: (write_texts(200), train("texts.csv", target="y")),
}
"""Folders that several cases start from."""
