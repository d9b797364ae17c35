"""A convolutional module of your own, on scikit-learn's digits, to a bit-exact model.

python examples/own_convolution.py out/digits
"""

import sys

import torch
from sklearn.datasets import load_digits
from torch import nn

from bayesrtl import golden, training


def main(folder):
    torch.manual_seed(0)
    digits = load_digits()
    data = training.Dataset.from_arrays(digits.images[:, None], digits.target)
    scaling = training.fit_preprocessing(data.train.x, channel_axis="first")
    x = torch.tensor(scaling.normalize(data.train.x), dtype=torch.float32).view(-1, 1, 8, 8)
    y = torch.tensor(data.train.y)

    net = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1),  # deterministic, so it runs once for all of a row's samples
        nn.BatchNorm2d(8),
        nn.ReLU(),
        training.BayesConv2d(8, 16, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        training.BayesLinear(16 * 3 * 3, 10),
    )
    optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
    for batch in torch.randint(len(x), (300, 64)):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(net(x[batch]), y[batch])
        (loss + 0.1 * training.kl_divergence(net) / len(x)).backward()
        optimizer.step()

    model = training.quantize(net, data, preprocessing=scaling)
    golden.save_model(model, folder)
    quality = model.quality["validation"]
    print(f"Accuracy: {quality['float_accuracy']:.1%} in float, {quality['accuracy']:.1%} deployed")


if __name__ == "__main__":
    main(sys.argv[1])
