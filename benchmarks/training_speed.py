"""CPU time to train 784-200-200-10 to 98.0% on MNIST: bayesrtl, bayesian-torch and torchbnn.

    make benchmark-setup
    python benchmarks/training_speed.py --data FOLDER [--search] > speed.json

All get one thread, the same rows, prior, initial means and fused Adam, and a KL summed over the
weights and divided by the rows. Each trains with ever longer schedules, until the mean test
accuracy of three seeds, with ten samples, reaches the target. Its time is that schedule's.

The settings in `CHOSEN` were chosen on the validation rows, from the grids that `--search` walks.
The table goes to standard error and the JSON to standard output.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil, expm1, log
from pathlib import Path

import numpy as np
import torch
import torchbnn
from bayesian_torch.layers import LinearFlipout, LinearReparameterization
from rich.console import Console
from rich.table import Table
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus
from torchbnn.functional import bayesian_kl_loss

from bayesrtl.golden import Prediction
from bayesrtl.training import Training, fit, fit_preprocessing, load_dataset, load_recipe
from bayesrtl.training.adam import one_cycle
from bayesrtl.training.randomness import batches
from bayesrtl.training.scaling import normalized

SIZES = (784, 200, 200, 10)
PRIOR_SIGMA = 0.1
TARGET = 0.98
SEEDS = (0, 1, 2)
EPOCHS = (1, 1.25, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10, 12)
OURS = "bayesrtl"
OUR_SEARCH_EPOCHS, PEER_SEARCH_EPOCHS = 1.25, 3  # near where each reaches the target, at batch 256

Rows = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Settings:
    batch_size: int = 256
    learning_rate: float = 0.008
    initial_sigma: float = 0.03
    """As a share of the prior's."""
    kl_weight: float = 0.03
    schedule: str = "linear"
    """This and Adam's two decay rates are the peers'. bayesrtl's follow from its `optimizer`."""
    momentum: float = 0.9
    square_decay: float = 0.99
    optimizer: str = "sprint"


SHARED_GRID = {
    "batch_size": (128, 256, 384, 512, 1024),
    "learning_rate": (0.005, 0.008, 0.012, 0.018, 0.027),
    "initial_sigma": (0.01, 0.03, 0.1, 0.3),
    "kl_weight": (0.01, 0.03, 0.1),
}
OUR_GRID = {"optimizer": ("steady", "sprint")} | SHARED_GRID
PEER_GRID = {
    "schedule": ("linear", "cosine"),
    "momentum": (0.0, 0.4, 0.7, 0.9),
    "square_decay": (0.9, 0.99),
} | SHARED_GRID

CHOSEN = {
    OURS: Settings(384, 0.012, 0.03, 0.01),
    "torchbnn": Settings(512, 0.018, 0.03, 0.1, "linear", 0.7),
    "bayesian-torch": Settings(512, 0.012, 0.03, 0.03, "linear", 0.7, 0.9),
    "bayesian-torch-flipout": Settings(512, 0.012, 0.03, 0.03, "linear", 0.7),  # not searched
}


class Torchbnn(nn.Sequential):
    def __init__(self, sigma: float) -> None:
        super().__init__()
        for inputs, outputs in pairwise(SIZES):
            layer = torchbnn.BayesLinear(0.0, PRIOR_SIGMA, inputs, outputs)
            nn.init.normal_(layer.weight_mu, std=inputs**-0.5)
            nn.init.zeros_(layer.bias_mu)
            nn.init.constant_(layer.weight_log_sigma, log(sigma))
            nn.init.constant_(layer.bias_log_sigma, log(sigma))
            self.extend([layer] if outputs == SIZES[-1] else [layer, nn.ReLU()])

    def kl(self) -> Tensor:
        return bayesian_kl_loss(self, reduction="sum")


class BayesianTorch(nn.ModuleList):
    def __init__(self, kind: type[nn.Module], sigma: float) -> None:
        # Its `prior_variance` is used as a standard deviation.
        settings = {"prior_variance": PRIOR_SIGMA, "posterior_rho_init": log(expm1(sigma))}
        super().__init__(kind(inputs, outputs, **settings) for inputs, outputs in pairwise(SIZES))
        for layer in self:
            nn.init.normal_(layer.mu_weight, std=layer.in_features**-0.5)
            nn.init.zeros_(layer.mu_bias)

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self):
            x = layer(x.relu() if index else x, return_kl=False)
        return x

    def kl(self) -> Tensor:
        """Its own `kl_loss` adds the means of two tensors, which no weight turns into their sum."""
        return sum(
            k.kl_div(mu, softplus(rho), 0.0, torch.tensor(PRIOR_SIGMA)) * mu.numel()
            for k in self
            for mu, rho in ((k.mu_weight, k.rho_weight), (k.mu_bias, k.rho_bias))
        )


def train_peer(
    build: Callable[[float], nn.Module], rows: Rows, settings: Settings, epochs: float, seed: int
) -> nn.Module:
    x, y = rows
    generator = torch.manual_seed(seed)
    network = build(settings.initial_sigma * PRIOR_SIGMA)
    steps, peak = ceil(epochs * len(x) / settings.batch_size), settings.learning_rate
    betas = settings.momentum, settings.square_decay
    optimizer = torch.optim.Adam(network.parameters(), peak, betas, fused=True)
    if settings.schedule == "linear":
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, partial(one_cycle, steps=steps))
    else:
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak, steps, cycle_momentum=False)
    for _, batch in zip(
        range(steps), batches(len(x), settings.batch_size, generator), strict=False
    ):
        optimizer.zero_grad()
        loss = cross_entropy(network(x.index_select(0, batch)), y[batch])
        (loss + settings.kl_weight / len(x) * network.kl()).backward()
        optimizer.step()
        schedule.step()
    return network


def train_ours(rows: Rows, settings: Settings, epochs: float, seed: int) -> nn.Module:
    shared = {name: getattr(settings, name) for name in OUR_GRID}
    training = Training(epochs=epochs, prior_sigma=PRIOR_SIGMA, **shared)
    return fit(rows[0].numpy(), rows[1].numpy(), hidden=SIZES[1:-1], settings=training, seed=seed)


TRAINERS = {
    OURS: train_ours,
    "torchbnn": partial(train_peer, Torchbnn),
    "bayesian-torch": partial(train_peer, partial(BayesianTorch, LinearReparameterization)),
    "bayesian-torch-flipout": partial(train_peer, partial(BayesianTorch, LinearFlipout)),
}


def run(
    name: str, settings: Settings, epochs: float, seed: int, train: Rows, held: Rows
) -> dict[str, float]:
    """Train once, and score ten samples of each `held` row."""
    start = time.process_time()
    network = TRAINERS[name](train, settings, epochs, seed)
    seconds = time.process_time() - start
    torch.manual_seed(seed)
    with torch.no_grad():
        chunks = [torch.stack([network(x) for _ in range(10)], 1) for x in held[0].split(1000)]
    prediction, truth = Prediction.from_logits((), torch.cat(chunks).numpy()), held[1].numpy()
    return {
        "seconds": seconds,
        "accuracy": prediction.accuracy(truth),
        "ece": prediction.calibration_error(truth),
        "brier": float(((prediction.probabilities - np.eye(10)[truth]) ** 2).sum(1).mean()),
        "mutual_information": float(prediction.mutual_information.mean()),
    }


def search(name: str, train: Rows, validation: Rows) -> Settings:
    """Coordinate descent from `CHOSEN`, with the same training time for every trial.

    Trials are ranked by error rate plus Brier score: the error rate alone is too noisy.
    """
    pace = {
        size: run(name, replace(CHOSEN[name], batch_size=size), 0.5, 0, train, validation)[
            "seconds"
        ]
        for size in SHARED_GRID["batch_size"]
    }
    scores: dict[Settings, float] = {}
    budget = OUR_SEARCH_EPOCHS if name == OURS else PEER_SEARCH_EPOCHS

    def score(settings: Settings) -> float:
        if settings not in scores:
            epochs = budget * pace[Settings.batch_size] / pace[settings.batch_size]
            result = run(name, settings, epochs, 0, train, validation)
            scores[settings] = 1 - result["accuracy"] + result["brier"]
            print(f"{name}: {settings}, {epochs:.1f} epochs: {result}", file=sys.stderr)
        return scores[settings]

    best = CHOSEN[name]
    for key, values in (OUR_GRID if name == OURS else PEER_GRID).items():
        best = min((replace(best, **{key: value}) for value in values), key=score)
    return best


def time_to_target(
    name: str, settings: Settings, train: Rows, test: Rows
) -> list[dict[str, float]]:
    """The means over the seeds for each schedule, up to the first that reaches the target."""
    ladder = []
    for epochs in EPOCHS:
        runs = [run(name, settings, epochs, seed, train, test) for seed in SEEDS]
        ladder.append(
            {"epochs": epochs} | {k: float(np.mean([r[k] for r in runs])) for k in runs[0]}
        )
        print(f"{name}: {ladder[-1]}", file=sys.stderr)
        if ladder[-1]["accuracy"] >= TARGET:
            break
    return ladder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="MNIST's folder; without it, it is downloaded")
    parser.add_argument("--search", action="store_true", help="search for the settings again")
    peers = [name for name in TRAINERS if name != OURS]
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    dataset = load_dataset(load_recipe("mnist"), data=arguments.data)
    scaling = fit_preprocessing(dataset.train.x)
    train, validation, test = (
        (torch.from_numpy(normalized(scaling, split.x)), torch.from_numpy(split.y))
        for split in (dataset.train, dataset.validation, dataset.test)
    )
    table = Table("Trainer", "Epochs", "CPU seconds", "Accuracy", "ECE")
    results, times = {}, {}
    for name in (OURS, *arguments.peers):
        settings = CHOSEN[name]
        TRAINERS[name](train, settings, 0.2, 0)  # torch imports and allocates on first use
        if arguments.search:
            settings = search(name, train, validation)
        ladder = time_to_target(name, settings, train, test)
        last = ladder[-1]
        reached = last["accuracy"] >= TARGET
        results[name] = {"settings": asdict(settings), "reached": reached, "schedules": ladder}
        times[name] = last["seconds"]
        seconds = f"{'' if reached else 'over '}{last['seconds']:.2f}"
        table.add_row(
            name, f"{last['epochs']:g}", seconds, f"{last['accuracy']:.2%}", f"{last['ece']:.4f}"
        )
    ratio = times.pop(OURS) / min(times.values()) if results[OURS]["reached"] else None
    if ratio:
        table.caption = f"{OURS} takes {ratio:.2f} of the fastest peer's time"
    Console(stderr=True).print(table)
    print(json.dumps({"target": TARGET, "ratio": ratio, "trainers": results}, indent=2))


if __name__ == "__main__":
    main()
