"""Turn the Markdown that a reader gets into claims, whichever system wrote it."""

from evals.reading.report import Claim, Report, read_report

__all__ = ["Claim", "Report", "read_report"]
