"""DIR/report.html. Every text is escaped by the templates, and the page runs no script."""

import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ...boards.ledger import timestamp
from ...golden.aliases import Progress, no_progress
from ...golden.errors import require_range
from ...golden.files import locked, require_writable, write_file
from ...golden.network import MAX_SAMPLES
from ...golden.records import PAGE, PAGE_MARK, weights_digest
from ...golden.regression import REACH
from ...training.heads.choice import describe
from .. import figures
from . import interface, verdict
from .findings import Findings
from .layers import layer_views
from .quality import quality
from .speed import simulate_speed


@dataclass(frozen=True)
class Report:
    path: Path
    verdict: dict[str, verdict.Answer]
    """Under `fits`, `verified`, `quality` and `speed`."""
    warnings: list[str]


def _prose(text: str) -> Markup:
    """Our own sentences mark a command with backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "prose": _prose,
    "number": figures.number,
    "beside": figures.beside,
    "share": figures.share,
    "whole": "{:,.0f}".format,
    "rows_named": verdict.rows_named,
    "changes": verdict.changes,
    "failures": verdict.failures,
}


def write_report(
    folder: Path | str,
    *,
    samples: int = 10,
    examples: bool = True,
    simulate: bool = True,
    progress: Progress = no_progress,
) -> Report:
    """Write `folder/report.html`, from the model and from the records of the steps that ran on it.

    It verifies and synthesizes nothing. With `simulate`, it counts the cycles of predictions of
    `samples` under Verilator. Without `examples`, the page holds no row of the data.
    """
    folder, path = Path(folder), Path(folder) / PAGE
    require_range("samples", samples, 1, MAX_SAMPLES)
    require_writable(path, PAGE_MARK)
    if simulate:
        simulate_speed(folder, samples, progress)
    with locked(folder, progress):
        progress("Writing the report", 0, 1)
        found = Findings.of(folder, samples)
        report = Report(path, verdict.verdict(found), verdict.warnings(found))
        project = found.hardware and found.hardware.project
        page = _TEMPLATES.get_template("page.html.j2").render(
            name=folder.resolve().name,
            now=timestamp(),
            report=report,
            found=found,
            model=found.model,
            hardware=found.hardware,
            evaluation=found.evaluation,
            digest=weights_digest(found.model),
            head=describe(found.model),
            quality=quality(found),
            examples=examples,
            reach=REACH,
            layers=layer_views(found.model),
            simulated_on=found.speed and verdict.simulated_on(found),
            terms=project and interface.terms(project),
            beats=project and interface.beats(project),
        )
        write_file(path, page.encode(errors="replace"), mark=PAGE_MARK)
    return report
