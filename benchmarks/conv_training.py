"""The convolutional recipes, and an imported convolutional checkpoint: quality and CPU time.

    python benchmarks/conv_training.py lenet5 --data FOLDER --fashion FOLDER [--seeds 3]
    python benchmarks/conv_training.py cifar10 --data FOLDER
    python benchmarks/conv_training.py vibration
    python benchmarks/conv_training.py import --data FOLDER

Models are kept under --work, and reused if they are there. `import` takes MNIST's folder.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from tables import row, table

from bayesrtl import golden, training

SAMPLES = 10
LAYERS = "conv1:padding=2,relu,maxpool:2,conv2,relu,maxpool:2,flatten,fc1,relu,fc2,relu,fc3"


def cached(folder, make):
    """The model in `folder`, and the CPU seconds that it took to make."""
    seconds = folder / "seconds.txt"
    if not seconds.exists():
        start = time.process_time()
        golden.save_model(make(), folder)
        seconds.write_text(f"{time.process_time() - start:.0f}")
    return golden.load_model(folder), seconds.read_text()


def layers(model):
    table("Layer", "Weights", "Multiplies", "Input bits", "Mu + sigma bits", "Sampled bits")
    for index, layer in enumerate(model.network.layers):
        spec, weight = layer.spec, layer.spec.weight
        sizes = (f"{size:,}" for size in (layer.mu.size, layer.mu.size * spec.positions))
        row(
            index,
            *sizes,
            spec.x.bits,
            f"{weight.mu_bits} + {weight.sigma_bits}",
            weight.sampled.bits,
        )
    bits = sum(k.mu.size * k.spec.weight.stored_bits for k in model.network.layers)
    print(f"\nThe weights take {bits:,} bits.")


def auroc(model, seen, unseen):
    """Of the predictive entropy."""
    exact = golden.GoldenBackend(model)
    entropy = np.concatenate([exact.predict(x, samples=SAMPLES).entropy for x in (seen, unseen)])
    return roc_auc_score(np.arange(len(entropy)) >= len(seen), entropy)


def recipe(options):
    columns = "Validation", "Test", "Float test", "ECE", "Std / float's", "CPU seconds"
    table("Seed", *columns, *["AUROC"] * bool(options.fashion))
    for seed in range(options.seeds):
        source = training.load_recipe(options.what, seed=seed)
        model, seconds = cached(
            options.work / options.what / f"seed{seed}",
            lambda source=source: training.train(source, data=options.data),
        )
        test = model.quality["test"]
        shares = model.quality["validation"]["accuracy"], test["accuracy"], test["float_accuracy"]
        cells = [*map("{:.2%}".format, shares), f"{test['ece']:.4f}", f"{test['std_ratio']:.3f}"]
        cells.append(seconds)
        if options.fashion:
            seen = training.load_dataset(source, data=options.data).test.x
            unseen = training.read_inputs(options.fashion / "t10k-images-idx3-ubyte.gz")
            cells.append(f"{auroc(model, seen, unseen):.3f}")
        row(seed, *cells)
    layers(model)


def library_lenet():
    from bayesian_torch.layers import Conv2dReparameterization, LinearReparameterization
    from torch import nn
    from torch.nn.functional import max_pool2d

    class LeNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1 = Conv2dReparameterization(1, 6, 5, padding=2)
            self.conv2 = Conv2dReparameterization(6, 16, 5)
            self.fc1 = LinearReparameterization(400, 120)
            self.fc2 = LinearReparameterization(120, 84)
            self.fc3 = LinearReparameterization(84, 10)

        def forward(self, x):
            for layer in (self.conv1, self.conv2):
                x = max_pool2d(layer(x, return_kl=False).relu(), 2)
            x = self.fc1(x.flatten(1), return_kl=False).relu()
            return self.fc3(self.fc2(x, return_kl=False).relu(), return_kl=False)

    return LeNet()


def imported(options):
    """The library's LeNet-5, with its default priors and its own KL, trained by torch's Adam."""
    import torch
    from bayesian_torch.models.dnn_to_bnn import get_kl_loss

    def planes(x):
        return (torch.tensor(x)[:, None] / 255 - 0.1307) / 0.3081

    torch.manual_seed(0)
    data = training.load_dataset(training.load_recipe("mnist"), data=options.data)
    network, path = library_lenet(), options.work / "import" / "lenet.pt"
    if not path.exists():
        optimizer = torch.optim.Adam(network.parameters(), 0.002)
        x, y = planes(data.train.x), torch.tensor(data.train.y)
        for batch in torch.cat([torch.randperm(len(y)) for _ in range(5)]).split(128):
            loss = torch.nn.functional.cross_entropy(network(x[batch]), y[batch])
            optimizer.zero_grad()
            (loss + get_kl_loss(network) / len(batch)).backward()
            optimizer.step()
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(network.state_dict(), path)
    network.load_state_dict(torch.load(path, weights_only=True))

    model, seconds = cached(
        path.parent / "model",
        lambda: training.import_model(
            path,
            (data.validation.x, data.validation.y),
            layers=LAYERS,
            input_offset=0.1307 * 255,
            input_scale=0.3081 * 255,
        ),
    )
    torch.manual_seed(0)
    with torch.no_grad():  # the library draws once for a batch, so small ones average its luck
        batches = planes(data.test.x).split(50)
        own = torch.cat([torch.stack([network(x) for _ in range(SAMPLES)], 1) for x in batches])
    ours = golden.GoldenBackend(model).outputs(data.test.x, samples=SAMPLES, seed=0)
    table("Network", "Accuracy", "ECE", "Mean mutual information")
    for name, logits in ("The library's own", own.numpy()), ("Imported, bit-exact", ours):
        result = golden.Prediction.from_logits(data.classes, logits)
        accuracy, ece = result.accuracy(data.test.y), result.calibration_error(data.test.y)
        row(name, f"{accuracy:.2%}", f"{ece:.4f}", f"{result.mutual_information.mean():.4f}")
    print(f"\nImporting took {seconds} CPU seconds.")
    layers(model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["lenet5", "cifar10", "vibration", "import"])
    parser.add_argument("--data", type=Path, help="the data set's files")
    parser.add_argument("--fashion", type=Path, help="Fashion-MNIST's test images")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--work", type=Path, default=Path("out/conv"))
    options = parser.parse_args()
    (imported if options.what == "import" else recipe)(options)


if __name__ == "__main__":
    main()
