"""Summaries on MNIST: early stop against fixed counts, entropy against float, and abstention.

    python benchmarks/decisions.py --data FOLDER --fashion FOLDER [--tune]

--tune prints the table that the default rule was chosen from: validation rows, and the first 2,000
Fashion-MNIST images. The other tables use the test set, and the other 8,000.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from mnist import trained
from sklearn.metrics import roc_auc_score
from tables import row, table

from bayesrtl import boards, golden, rtl_gen, sim, training
from bayesrtl.golden import IntFormat, Prediction, Rule, Summary
from bayesrtl.golden.summary import LEAST_SAMPLES, MOST_SAMPLES, NATS, read_frames
from bayesrtl.golden.summary_formats import ClassFormat, ClassWords
from bayesrtl.golden.threshold import choose_threshold

DESIGNS = {
    "shared": {},
    f"shared, `--samples {LEAST_SAMPLES}`": {"samples": LEAST_SAMPLES},
    "weights": {"sampling": "weights"},
}
TUNING_STRANGERS, TIMED = 2000, 1000
EARLY = Summary(LEAST_SAMPLES)


class Samples:
    """Golden's raw samples of labelled rows and strangers, from which any rule's frames follow."""

    def __init__(self, model, split, strangers):
        self.model, self.truth, self.fmt = model, split.y, model.network.summary
        x = model.quantize(np.concatenate([split.x, strangers]))
        self.logits = model.network.run(x, samples=MOST_SAMPLES)
        self.totals = self.fmt.terms(self.logits, model.network.layers[-1].output_scale).cumsum(1)

    def frames(self, summary, samples=MOST_SAMPLES):
        rule, numbers = summary.rule(self.model, samples), np.arange(MOST_SAMPLES) + 1
        ends = rule.settles(self.fmt.votes(self.totals), numbers) | (numbers == samples)
        at = ends.argmax(axis=1)
        return self.fmt.words(self.totals[np.arange(len(at)), at], at + 1, 0)

    def scores(self, frames):
        result, known = read_frames(self.model, frames), np.arange(len(self.truth))
        likelihood = result.probabilities[known, self.truth].clip(min=2.0**-17)  # half a step
        return (
            f"{result.decisions.samples[known].mean():.2f}",
            f"{np.mean(result.index[known] == self.truth):.2%}",
            f"{np.log(likelihood).mean():.5f}",
            f"{roc_auc_score(np.arange(len(result)) >= len(known), result.entropy):.4f}",
        )


SCORES = "Mean samples", "Accuracy", "Log-likelihood", "AUROC"


def tune(samples):
    table("Rule", *SCORES)
    row(f"{MOST_SAMPLES} fixed", *samples.scores(samples.frames(Summary())))
    for least in range(2, 7):
        for share in 0.5, 0.75, 0.85, 0.97:
            frames = samples.frames(Summary(least, share * least))
            row(f"least {least}, margin {share * least:.2f}", *samples.scores(frames))


def early_stop(name, core, samples, raw):
    """Returns how many words of the early stop's frames differ from golden's."""
    x, frames = core.model.quantize(raw), samples.frames(EARLY)
    run = core.run(x, EARLY.rule(core.model, MOST_SAMPLES), samples=MOST_SAMPLES)
    early = run.finished[TIMED - 1] / TIMED

    def fixed(count):
        return core.run(x[:TIMED], Rule(), samples=count).cycles / TIMED

    most = fixed(MOST_SAMPLES)
    equal = int(early / most * MOST_SAMPLES)
    while (cycles := fixed(equal)) < early:
        equal += 1
    for label, each, taken in (
        (f"{MOST_SAMPLES} fixed", samples.frames(Summary()), most),
        ("early stop", frames, early),
        (f"{equal} fixed", samples.frames(Summary(), equal), cycles),
    ):
        row(name, label, f"{taken:,.0f}", f"{taken / most:.1%}", *samples.scores(each))
    return np.count_nonzero(run.outputs != frames[: len(x)])


def errors(fmt, logits, scale):
    words = fmt.words(fmt.terms(logits, scale).sum(1), np.full(len(logits), logits.shape[1]), 0)
    got, exact = ClassWords(*words[:, fmt.outputs :].T), Prediction.from_logits((), logits * scale)
    gaps = (
        got.entropy * NATS - exact.entropy,
        got.mutual_information * NATS - exact.mutual_information,
    )
    return [np.abs(gap).max() for gap in gaps]


def against_float(samples):
    table("Logits", "Worst entropy, nats", "Worst mutual information, nats")
    scale = samples.model.network.layers[-1].output_scale
    found = [errors(samples.fmt, samples.logits[:, :k], scale) for k in (1, 5, 10, MOST_SAMPLES)]
    row("MNIST and Fashion-MNIST, 1 to 32 samples", *(f"{k:.4f}" for k in np.max(found, axis=0)))
    rng, scale = np.random.default_rng(0), 7.5e-4
    for classes in 2, 10, 64, 1000:
        rows, found = 400_000 // classes, []
        for count in 1, 2, 15:
            logits = rng.normal(size=(rows, 1, classes)) * rng.exponential(2, (rows, 1, 1))
            logits[::2] = 0  # one class over a flat tail, where small probabilities count most
            logits[::2, 0, 0] = rng.uniform(0, 20, rows // 2)
            noise = rng.normal(size=(rows, count, classes)) * rng.choice([0, 0.3, 3], (rows, 1, 1))
            fmt = ClassFormat(classes, IntFormat(24, True))
            found.append(errors(fmt, np.rint((logits + noise) / scale).astype(np.int64), scale))
        row(f"Random, {classes:,} classes", *(f"{k:.4f}" for k in np.max(found, axis=0)))


def abstention(model, dataset):
    table("Sampling", "Threshold", "Abstained", "Accuracy on the rest")
    test, held, backend = dataset.test, dataset.validation, golden.GoldenBackend(model)
    for name, count, summary in ("10 fixed", 10, Summary()), ("early stop", MOST_SAMPLES, EARLY):
        sure = backend.predict(held.x, samples=count, summary=summary).confidence
        result = backend.predict(test.x, samples=count, summary=summary)
        picked = choose_threshold(model, held.x, held.y, 0.004, samples=count, summary=summary)
        for label, threshold in (
            ("the least sure 5% of the test set", np.quantile(result.confidence, 0.05)),
            ("the least sure 5% of the validation rows", np.quantile(sure, 0.05)),
            ("`threshold --error 0.004`", picked.summary.threshold),
        ):
            kept = (result.confidence >= threshold) & ~result.flagged
            right = np.mean((result.index == test.y)[kept])
            row(name, f"{threshold:.4f}, from {label}", f"{1 - kept.mean():.2%}", f"{right:.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="MNIST's four IDX files")
    parser.add_argument("--fashion", type=Path, required=True, help="Fashion-MNIST's test images")
    parser.add_argument("--models", type=Path, default=Path("out/mnist"))
    parser.add_argument("--work", type=Path, default=Path("out/decisions"))
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    model = golden.load_model(trained(options.models, options.data, 0))
    dataset = training.load_dataset(training.load_recipe("mnist"), data=options.data)
    fashion = training.read_inputs(options.fashion / "t10k-images-idx3-ubyte.gz")
    if options.tune:
        return tune(Samples(model, dataset.validation, fashion[:TUNING_STRANGERS]))

    table("Design", "Sampling", "Cycles an input", "Share", *SCORES)
    found, differing = [], 0
    for index, (name, goal) in enumerate(DESIGNS.items()):
        golden.save_model(model, folder := options.work / f"design{index}")
        rtl_gen.generate(folder, boards.find_part(part="xc7a35t"), **goal)
        core = sim.RtlBackend(folder)
        found.append(Samples(core.model, dataset.test, fashion[TUNING_STRANGERS:]))
        differing += early_stop(name, core, found[-1], dataset.test.x)
    print(f"\nEarly stop in RTL against golden, over the test set: {differing} words differ.")
    against_float(found[0])
    abstention(found[0].model, dataset)
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
