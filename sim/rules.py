"""Rules that put a summary's comparisons on their edges, whatever the model."""

from dataclasses import replace

from ..golden import Network
from ..golden.aliases import Ints
from ..golden.rule import Rule, lead
from ..golden.summary_formats import MARGIN_BITS, ClassFormat, ClassWords, variance_threshold


def edge_rule(
    network: Network,
    x: Ints,
    *,
    least: int,
    at: int,
    beyond: int,
    samples: int,
    seed: int,
    first: int,
) -> Rule:
    """For the one input in `x`: its lead after `at` samples is just the margin, and its own
    confidence or variance just the threshold. `beyond` puts both so many steps further."""
    fmt, rule = network.summary, Rule(least)
    if isinstance(fmt, ClassFormat):
        terms = fmt.terms(
            network.run(x, samples=at, seed=seed, first=first), network.layers[-1].output_scale
        )
        margin = int(lead(fmt.votes(terms.sum(axis=1)))[0]) + beyond
        rule = Rule(least, min(margin, (1 << MARGIN_BITS) - 1))
    words = network.summarize(x, rule, samples=samples, seed=seed, first=first)
    if isinstance(fmt, ClassFormat):
        confidence = int(ClassWords(*words[0, network.live :]).confidence)
        return replace(rule, threshold=min(confidence + beyond, 0xFFFF))
    return replace(rule, threshold=variance_threshold(int(fmt.moments(words)[1].max())) + beyond)


def early_rule(network: Network, x: Ints, samples: int, seed: int) -> Rule:
    """One under which inputs like the first of `x` stop after about half their `samples`."""
    half = -(-samples // 2)
    return edge_rule(
        network, x[:1], least=min(2, half), at=half, beyond=0, samples=samples, seed=seed, first=0
    )


def frame_axes(rule: Rule | None) -> tuple[str, ...]:
    """The names of the axes of `Network.frames`."""
    return ("input", "summary word") if rule else ("input", "sample", "output")
