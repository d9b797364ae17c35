"""The options that say how many samples to take, and whether the core summarises them."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option


@dataclass(frozen=True)
class Counting:
    samples: Annotated[
        int | None,
        Option(help="Passes for each input, or the most. Default: 10, or 32 with early stop."),
    ] = None
    early_stop: Annotated[
        bool, Option("--early-stop", help="Stop sampling once the class is settled.")
    ] = False
    least: Annotated[
        int | None, Option(metavar="N", help="Stop early, but not before N samples. Default: 5.")
    ] = None
    margin: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Stop early once one class's summed probability leads by X. "
            "Default: 0.85 times --least.",
        ),
    ] = None


@dataclass(frozen=True)
class Abstaining:
    summary: Annotated[
        bool, Option("--summary", help="Take the core's own summary, and not its raw samples.")
    ] = False
    threshold: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Abstain below this confidence, or from this model_std on, as a share of the "
            "target's spread.",
        ),
    ] = None
    abstain: Annotated[
        bool, Option("--abstain", help="Abstain, and sample, as `bayesrtl threshold` left in DIR.")
    ] = False
