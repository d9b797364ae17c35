"""The plain and the dropout networks of the paper's Figure 2."""

from itertools import pairwise

import torch
from common import SAMPLES, cached
from gaussian import schedule
from scores import Runs, Scores, best_on_validation
from torch import nn
from torch.nn.functional import cross_entropy

CANDIDATES = {
    "plain": [{"weight_decay": decay} for decay in (0.03, 0.1, 0.3, 1.0)],
    "dropout": [{"dropout": rate} for rate in (0.1, 0.2, 0.35, 0.5)],
}
_LEARNING_RATE = 0.004


class Dropout(nn.Module):
    """Stays on at inference, where it samples the Bernoulli weights."""

    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def forward(self, x):
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate) if self.rate else x


def _tensor(images):
    return torch.tensor(images).flatten(1) / 255


@cached
def _fitted(subset, batch_size, steps, *, weight_decay=0.0, dropout=0.0):
    """Pixels drop out at half the hidden units' rate."""
    torch.manual_seed(subset.seed)
    data = subset.data
    x, y = _tensor(data.train.x), torch.tensor(data.train.y)
    modules = []
    for inputs, outputs in pairwise([data.inputs, *subset.hidden, len(data.classes)]):
        modules += [nn.ReLU(), Dropout(dropout)] if modules else [Dropout(dropout / 2)]
        modules.append(nn.Linear(inputs, outputs))
    network = nn.Sequential(*modules)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, steps, pct_start=0.1, anneal_strategy="linear"
    )
    batches = []
    while len(batches) < steps:
        batches += torch.randperm(len(y)).split(batch_size)[: len(y) // batch_size]
    for batch in batches[:steps]:
        optimizer.zero_grad()
        cross_entropy(network(x[batch]), y[batch]).backward()
        optimizer.step()
        rates.step()
    return network


@torch.no_grad()
def _scores(network, split, seed=0):
    torch.manual_seed(seed)
    x, samples = _tensor(split.x), SAMPLES if network[0].rate else 1
    return Scores.of(torch.stack([network(x) for _ in range(samples)], 1).numpy(), split.y)


def tuned_baseline(kind, subset, seeds):
    """The setting that the validation rows choose, and its scores on the test set."""

    def network(setting):
        return _fitted(subset, *schedule(subset), **setting)

    best = best_on_validation(
        CANDIDATES[kind], lambda setting: _scores(network(setting), subset.data.validation)
    )
    seeds = range(seeds if kind == "dropout" else 1)
    return best, Runs([_scores(network(best), subset.data.test, seed) for seed in seeds])
