"""Small figures in one style."""

from matplotlib.figure import Figure

MARKERS = "os^"


def panels(*labels):
    """A figure with a panel for each pair of x and y labels."""
    figure = Figure(figsize=(4.4 * len(labels), 3.3), layout="constrained")
    axes = figure.subplots(1, len(labels), squeeze=False)[0]
    for panel, (x_label, y_label) in zip(axes, labels, strict=True):
        panel.set(xlabel=x_label, ylabel=y_label)
        panel.grid(alpha=0.3)
    return figure, axes


def against_size(panel, subsets, series):
    """A line for each of `series`, which maps a name to a value for each subset."""
    shares = [1 / subset.divisor for subset in subsets]
    for (name, values), marker in zip(series.items(), MARKERS, strict=False):
        panel.plot(shares, values, marker=marker, fillstyle="none", linewidth=1, label=name)
    panel.set_xscale("log")
    panel.set_xticks(shares, [subset.label.replace(" ", "\n") for subset in subsets])
    panel.minorticks_off()
    panel.legend()


def save(figure, folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"classification-{name}.png"
    figure.savefig(path, dpi=90)
    print(f"\nWrote {path}")
