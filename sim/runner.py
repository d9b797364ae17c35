"""Running one cocotb bench on Verilog, and reading what really happened."""

import errno
import os
import pickle
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from ..golden import CheckError
from ..golden.files import replacing
from ..golden.processes import ending, run
from .benches import ALIVE, JOB
from .simulators import cocotb_environment, icarus, verilator
from .verification import Outcome

STILL_SECONDS = 300
_NOT_PASSED = ("failure", "error", "skipped")
_AFTER_THE_FIRST_FAILURE = "Regression stopped after"


def _outcomes(results: Path, label: str) -> list[Outcome]:
    """A simulator exits 0 when tests fail, so only its results file is believed."""
    try:
        cases = ElementTree.parse(results).iter("testcase")
    except (FileNotFoundError, ElementTree.ParseError):
        return []
    outcomes = []
    for case in cases:
        failure = next((k.get("message") or k.tag for k in case if k.tag in _NOT_PASSED), None)
        if not (failure and failure.startswith(_AFTER_THE_FIRST_FAILURE)):
            name, seconds = f"{label}.{case.get('name')}", float(case.get("time", 0))
            outcomes.append(Outcome(name, failure, seconds))
    return outcomes


def _removed(path: Path) -> bool:
    if found := path.exists():
        path.unlink()
    return found


def run_bench(
    bench: str,
    job: object,
    *,
    sources: Mapping[str, bytes],
    top: str,
    simulator: str,
    memories: Mapping[str, bytes] | None = None,
    label: str | None = None,
    waves: Path | None = None,
    coverage: Path | None = None,
    only: str = "",
    fail_fast: bool = False,
    seconds: int = STILL_SECONDS,
) -> list[Outcome]:
    """Run `benches/<bench>.py` on module `top`. The bench gets `job` from `load_job`.

    The waveform goes to the folder `waves`, and Verilator's counts to the folder `coverage`, under
    `label`. `only` is a pattern for the start of the tests' names. The benches count cycles, so
    they end unless simulated time stands still: after `seconds` of that, the simulator is stopped.
    """
    label = label or bench
    module = f"{__package__}.benches.{bench}"
    env = cocotb_environment(simulator, module, top) | {
        "COCOTB_TEST_FILTER": only and rf"^{__package__}\.benches\.\w+\.(?:{only})",
        "COCOTB_MAX_FAILURES": str(int(fail_fast)),
    }
    if simulator == "icarus":
        command = icarus(sources, top, waves=bool(waves))
    else:
        command = verilator(sources, top, waves=bool(waves), coverage=bool(coverage))
    with TemporaryDirectory(prefix="bayesrtl-") as name:
        scratch = Path(name)
        for file, data in {**(memories or {}), JOB: pickle.dumps(job)}.items():
            (scratch / file).write_bytes(data)
        try:
            status, log = run(
                command, scratch, env, seconds=seconds, progressed=lambda: _removed(scratch / ALIVE)
            )
        except TimeoutError:
            raise CheckError(
                f"the simulator hung in {label}: it passed its time limit of {seconds:,} s "
                "without advancing"
            ) from None
        for folder, pattern in ((waves, "dump.*"), (coverage, "coverage.dat")):
            for left in scratch.glob(pattern) if folder else ():
                with replacing(Path(folder or "", f"bayesrtl_{label}{left.suffix}")) as target:
                    shutil.move(left, target)
        outcomes = _outcomes(scratch / "results.xml", label)
    if (full := os.strerror(errno.ENOSPC)) in log:
        raise OSError(errno.ENOSPC, full, name)
    if status and not any(outcome.failure for outcome in outcomes):
        raise CheckError(f"the simulator ended with {ending(status)} in {label}:\n{log[-800:]}")
    if not outcomes:
        raise CheckError(f"the simulator ran no test of {label}:\n{log[-800:]}")
    return outcomes
