"""What judging a convolutional network costs when the validation rows are few."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from bayesrtl.golden import GoldenBackend
from bayesrtl.training import (
    BayesConv2d,
    BayesLinear,
    Dataset,
    Quantization,
    judge,
    quality,
    quantize,
)
from bayesrtl.training.classification import ClassificationTask
from bayesrtl.training.twin import FloatTwin, logits_under

ANY_FORMATS = Quantization(steps=0, std_tolerance=1, accuracy_tolerance=1)


@pytest.fixture
def judged(monkeypatch):
    """The rows and the samples of each run of a network by a judge."""
    runs = []

    def recording(*arguments):
        logits = logits_under(*arguments)
        runs.append(tuple(logits.shape[:2]))
        return logits

    monkeypatch.setattr(judge, "logits_under", recording)
    return runs


def small(bars, *front):
    """With 10 validation rows. `front` gives 18 values."""
    x, y = bars(100)
    dataset = Dataset.from_arrays(x / 255, y, validation=0.1)
    network = nn.Sequential(*front, nn.ReLU(), nn.Flatten(), BayesLinear(18, 4))
    return quantize(network, dataset, settings=ANY_FORMATS), dataset.validation


@pytest.mark.parametrize(("kind", "samples"), [(BayesConv2d, 160), (nn.Conv2d, 1600)])
def test_only_drawn_kernels_give_few_rows_fewer_samples(bars, judged, monkeypatch, kind, samples):
    monkeypatch.setattr(ClassificationTask, "least_passes", 0)
    small(bars, kind(3, 3, 3, 3))
    assert set(judged) == {(10, samples), (1000, 16), (1000, 2)}


@pytest.mark.parametrize(
    ("kind", "copies", "tolerance", "samples"),
    [
        (BayesConv2d, 1, 1, {60, 240}),
        (BayesConv2d, 1, 1e-9, {60, 240, 960}),
        (BayesConv2d, 51, 1, {10, 18}),
        (nn.Conv2d, 1, 1, {60, 240, 960}),
    ],
)
def test_only_a_clear_pass_of_drawn_kernels_on_few_rows_skips_the_last_round(
    bars, monkeypatch, kind, copies, tolerance, samples
):
    monkeypatch.setattr(ClassificationTask, "least_passes", 0)
    model, rows = small(bars, kind(3, 3, 3, 3))
    taken, outputs = set(), GoldenBackend.outputs

    def recording(self, x, **options):
        taken.add(options["samples"])
        return outputs(self, x, **options)

    monkeypatch.setattr(GoldenBackend, "outputs", recording)
    monkeypatch.setattr(ClassificationTask, "least_passes", 9600)
    monkeypatch.setattr(quality, "_AGREEMENT", 0)
    rows, settings = rows.take(np.arange(10).repeat(copies)), Quantization(std_tolerance=tolerance)
    quality.measure(model, rows, ClassificationTask(), settings=settings)
    assert taken == samples


def test_the_blends_are_spared_only_a_network_that_has_already_lost(judged):
    layer, x = BayesLinear(6, 3).to_golden(relu=False), torch.randn(100, 6)
    wide = [FloatTwin(replace(layer, sigma=2 * layer.sigma, bias_sigma=2 * layer.bias_sigma))]
    task, generator = ClassificationTask(), torch.manual_seed(1)
    judging = judge.Judge([FloatTwin(layer)], x, np.zeros(100, int), x, task, generator)
    whole = judging.verdict(wide)
    assert whole.std_error == pytest.approx(1, abs=0.01)
    assert judging.verdict(wide, whole.std_error) == whole
    judged.clear()
    assert judging.verdict(wide, 0.5).std_errors == whole.std_errors[:2]
    assert judged == [(100, 160)]
