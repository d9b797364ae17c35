"""Bayesian layers in a module and a training loop of your own, and from there to Verilog.

python examples/own_loop.py out/moons
"""

import sys
from pathlib import Path

import torch
from sklearn.datasets import make_moons
from torch import nn

from bayesrtl import boards, golden, rtl_gen, training


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = training.BayesLinear(2, 16), training.BayesLinear(16, 2)

    def forward(self, x):
        return self.out(self.hidden(x).relu())


def main(folder):
    torch.manual_seed(0)
    data = training.Dataset.from_arrays(*make_moons(600, noise=0.15, random_state=0))
    scaling = training.fit_preprocessing(data.train.x)
    x = torch.tensor(scaling.normalize(data.train.x), dtype=torch.float32)
    y = torch.tensor(data.train.y)

    net = Net()
    optimizer = torch.optim.Adam(net.parameters(), lr=0.03)
    for _ in range(300):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(net(x), y) + 0.3 * training.kl_divergence(net) / len(x)
        loss.backward()
        optimizer.step()

    model = training.quantize(net, data, preprocessing=scaling)
    golden.save_model(model, folder)
    rtl_gen.generate(folder, boards.find_part())
    quality = model.quality["validation"]
    print(f"Accuracy: {quality['float_accuracy']:.1%} in float, {quality['accuracy']:.1%} deployed")
    print("Verilog:", *sorted(path.name for path in Path(folder, "rtl").glob("*.v")))
    return quality["accuracy"]


if __name__ == "__main__":
    main(sys.argv[1])
