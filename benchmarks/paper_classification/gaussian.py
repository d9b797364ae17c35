"""The Gaussian networks: trained, tuned and quantized by bayesrtl."""

from dataclasses import replace

from common import SAMPLES, cached
from scores import Scores, best_on_validation

from bayesrtl import boards, training
from bayesrtl.golden.posterior import sample_outputs
from bayesrtl.training.scaling import normalized

KL_WEIGHTS = {"mnist": (0.1, 0.03, 0.01, 0.003), "cifar10": (0.3, 0.1, 0.03, 0.01)}
_LEARNING_RATES = {"mnist": 0.008, "cifar10": 0.002}
# The smallest parts whose memory holds these networks at 4 + 2 bits a weight.
_PARTS = {"mnist": "xc7a35t", "cifar10": "xc7a50t"}


def schedule(subset):
    """The batch size and the number of steps, for every kind of network."""
    rows = len(subset.data.train.y)
    size = min(max(rows // 16, 64), 256, rows)
    return size, max(20 * rows // size, 2000) if subset.task == "mnist" else 1000


def settings_for(subset, **settings):
    size, steps = schedule(subset)
    return training.Training(
        epochs=steps * size / len(subset.data.train.y),
        batch_size=size,
        learning_rate=_LEARNING_RATES[subset.task],
        **settings,
    )


@cached
def fitted(subset, settings):
    """The float network, its scaling, and its scores on the validation rows."""
    train, held = subset.data.train, subset.data.validation
    scaling = training.fit_preprocessing(train.x)
    x = normalized(scaling, train.x)
    network = training.fit(x, train.y, hidden=subset.hidden, settings=settings, seed=subset.seed)
    layers = [layer.to_golden(relu=layer is not network[-1]) for layer in network[::2]]
    logits = sample_outputs(layers, scaling.normalize(held.x), samples=SAMPLES, seed=0)
    return network, scaling, Scores.of(logits, held.y)


def _has_learned(subset, settings):
    """Whether it classes its own training rows twice as well as guessing does.

    On a dozen validation rows, a network that has collapsed to its prior can score best.
    """
    (network, scaling, _), train = fitted(subset, settings), subset.data.train
    layers = [layer.to_golden(relu=layer is not network[-1]) for layer in network[::2]]
    logits = sample_outputs(layers, scaling.normalize(train.x[:500]), samples=SAMPLES, seed=0)
    return Scores.of(logits, train.y[:500]).accuracy > 2 * 100 / len(subset.data.classes)


def tuned_settings(subset):
    candidates = [settings_for(subset, kl_weight=weight) for weight in KL_WEIGHTS[subset.task]]
    learned = [settings for settings in candidates if _has_learned(subset, settings)]
    return best_on_validation(learned, lambda settings: fitted(subset, settings)[2])


def quantized(subset, settings):
    """The golden model, in the narrowest weight formats that the search accepts."""
    layers = [training.LayerFormat(activation_bits=8)] * (len(subset.hidden) + 1)
    quantization = training.Quantization(layers=layers, steps=300)
    return _quantized(subset, settings, quantization, boards.PARTS[_PARTS[subset.task]].weight_bits)


@cached
def _quantized(subset, settings, quantization, memory_bits):
    network, scaling, _ = fitted(subset, settings)
    return training.quantize(
        network,
        replace(subset.data, test=None),
        preprocessing=scaling,
        settings=quantization,
        memory_bits=memory_bits,
        seed=subset.seed,
    )
