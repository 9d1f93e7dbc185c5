"""Turn the Markdown that a reader gets into claims, whichever system wrote it."""

from evals.reading.reader import read_report
from evals.reading.report import ReadClaim, ReadReport

__all__ = ["ReadClaim", "ReadReport", "read_report"]
