"""The report: one page that says what a folder's model and hardware are worth, and how we know.

Names are imported on first use, so that a page that is up to date costs no matplotlib.
"""

from typing import TYPE_CHECKING

from ...golden.lazy import lazy_names

if TYPE_CHECKING:
    from .page import Report as Report
    from .page import write_report as write_report
    from .verdict import Answer as Answer

__all__, __getattr__, __dir__ = lazy_names(
    __name__, {"page": "Report write_report", "verdict": "Answer"}
)
