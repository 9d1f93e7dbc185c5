"""The comparison of two arms, as a page, as Markdown and as JSON."""

from evals.reporting.comparison import write_comparison

__all__ = ["write_comparison"]
