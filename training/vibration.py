"""Made-up vibrations of a rotating machine: signals to try convolutions on, with no download."""

import numpy as np

CLASSES = ("healthy", "imbalance", "misalignment", "looseness", "bearing")

_SAMPLES = 256
_ROWS, _TEST_ROWS = 4000, 1000


def make_vibration() -> dict[str, np.ndarray]:
    """The arguments of `Dataset.from_arrays`, the same each time. A row is `[axis, sample]`.

    Speed, phase, a fault's severity and the noise differ from row to row, so a fault shows in the
    waveform's shape and at no fixed place.
    """
    random, rows = np.random.default_rng(0), _ROWS + _TEST_ROWS

    def each(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, (rows, 1, 1))

    # The shaft's angle as two sensors see it, a quarter of a turn apart.
    turns = each(0, 1) + np.arange(_SAMPLES) / each(40, 64)
    angle = 2 * np.pi * (turns + np.array([[0], [0.25]]))
    since_impact = (3.6 * turns + each(0, 1)) % 1 * 14
    faults = np.broadcast_arrays(
        0.0,
        1.5 * np.sin(angle),
        np.sin(2 * angle + each(0, 2 * np.pi)),
        -2 * np.maximum(np.sin(angle) - 0.3, 0),
        2 * np.exp(-since_impact / 3) * np.sin(2 * since_impact),
    )
    y = np.arange(rows) % len(CLASSES)
    x = each(0.7, 1.1) * np.sin(angle) + each(0.2, 0.8) * np.choose(y[:, None, None], faults)
    x = (x + each(0.1, 0.4) * random.normal(size=x.shape)).astype(np.float32)
    names = np.array(CLASSES)[y]
    return {"x": x[:_ROWS], "y": names[:_ROWS], "x_test": x[_ROWS:], "y_test": names[_ROWS:]}
