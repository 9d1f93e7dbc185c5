"""Grade the Markdown that a reader gets. The scorers are thin wrappers around these functions."""

from evals.grading.checklist import ChecklistGrade, grade_checklist
from evals.grading.citations import CitationGrade, grade_citations
from evals.grading.evidence import Quote

VERSION = 3
"""Raise it with any change, here or in `evals.reading`, that changes a score.

Runs of two versions are not compared. tests/evals/judges/test_golden.py notices such a change.
"""

__all__ = [
    "VERSION",
    "ChecklistGrade",
    "CitationGrade",
    "Quote",
    "grade_checklist",
    "grade_citations",
]
