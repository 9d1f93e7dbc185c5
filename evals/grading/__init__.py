"""Grade the Markdown that a reader gets. The scorers are thin wrappers around these functions."""

from evals.grading.checklist import ChecklistGrade, grade_checklist
from evals.grading.citations import CitationGrade, grade_citations
from evals.grading.evidence import Quote

__all__ = ["ChecklistGrade", "CitationGrade", "Quote", "grade_checklist", "grade_citations"]
