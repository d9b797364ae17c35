"""The report: one page that says what a folder's model and hardware are worth, and how we know."""

from .page import Report, write_report
from .verdict import Answer

__all__ = ["Answer", "Report", "write_report"]
