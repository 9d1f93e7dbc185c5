"""Turn the Markdown that a reader gets into claims, whichever system wrote it."""

from evals.reading.reader import read_report
from evals.reading.report import Claim, Report

__all__ = ["Claim", "Report", "read_report"]
