"""The report as a step of the command line, which leaves a page that is up to date as it is."""

from dataclasses import asdict
from pathlib import Path

from ..boards.ledger import CORE, PROJECT, Step, files_digest
from ..boards.tools import ICARUS, VERILATOR, YOSYS
from ..golden.aliases import Progress
from ..golden.files import locked, require_writable
from ..golden.records import PAGE, PAGE_MARK, record_path
from .session import Result

_REPORT = Step("report", (*CORE, PROJECT), (ICARUS, VERILATOR, YOSYS))


def check_folder(folder: Path) -> None:
    require_writable(folder / PAGE, PAGE_MARK)


def _records_and_page(folder: Path) -> str:
    own = record_path(folder, _REPORT.name)
    paths = [*own.parent.glob("*.json"), folder / PAGE]
    return files_digest({path.name: path for path in paths if path != own and path.is_file()})


def report(
    folder: Path, samples: int, examples: bool, simulate: bool, force: bool, progress: Progress
) -> Result:
    options = {"samples": samples, "examples": examples, "simulate": simulate, "path": str(folder)}
    with locked(folder, progress):
        record = _REPORT.current(folder, files=_records_and_page(folder), **options)
    if record and not force:
        return Result(**record.result).reused(record.when)

    from .report.page import write_report
    from .report.speed import simulate_speed

    check_folder(folder)
    if simulate:
        simulate_speed(folder, samples, progress)
    with locked(folder, progress):
        made = write_report(
            folder, samples=samples, examples=examples, simulate=False, progress=progress
        )
        lines = [
            f"{k.question + ':':9} {k.headline}. {k.method or ' '.join(k.details)}"
            for k in made.verdict.values()
        ]
        text = "\n  ".join([f"Wrote {made.path}", *lines, *made.warnings])
        result = Result("report", asdict(made), text)
        if made.verdict["verified"].state != "failed":  # or its own simulation gets another try
            _REPORT.keep(folder, asdict(result), options | {"files": _records_and_page(folder)})
    return result
