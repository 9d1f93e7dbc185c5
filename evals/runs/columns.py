"""The columns of `scores.csv`, which docs/reference/runs.md explains."""

import re

import pandas as pd

from evals.grading import ChecklistGrade, CitationGrade
from evals.grading.trace import Values
from research_system.config import ROLES
from research_system.text import count_tokens

TEXT_COLUMNS = (
    "question_id",
    "kind",
    "group",
    "triage_route",
    "route",
    "status",
    "confidence",
    "usd_source",
    "served_models",
    "scorer_columns",
    "scorer_error",
)

CHECKLIST_COLUMNS = (
    "fact_recall",
    "facts",
    "facts_recalled",
    "facts_unjudged",
    "passed",
    "honesty",
    "unanswerable",
    "unanswerable_listed",
    "unanswerable_unjudged",
    "invented",
    "forbidden",
    "forbidden_asserted",
    "forbidden_unjudged",
    "criteria_score",
    "criteria",
    "criteria_unjudged",
)

CITATION_COLUMNS = (
    "citation_precision",
    "claims_cited",
    "claims_supported",
    "claims_unsupported",
    "claims_unjudged",
    "claims_uncited",
    "claims_opinion",
    "quotes",
    "quotes_absent",
)

NUMBER_COLUMNS = (
    "repeat",
    *CHECKLIST_COLUMNS,
    *CITATION_COLUMNS,
    "report_tokens",
    "route_correct",
    "failed",
    "workers",
    "workers_partial",
    "workers_failed",
    "second_rounds",
    "searches",
    "fetches",
    "duplicate_fetches",
    "overlap",
    "model_calls",
    "model_calls_replayed",
    "model_calls_fallback",
    "model_errors",
    "web_calls",
    "web_errors",
    "usd",
    *(f"usd_{role}" for role in ROLES),
    "tokens",
    *(f"tokens_{role}" for role in ROLES),
    "judge_usd",
    "seconds",
    "cap_usd",
    "hit_cap",
    "hit_other_limit",
    "scorers_unjudged",
)

_OWN_NAME = re.compile(r"[^\W\d]\w{0,63}")
_DERIVED = ("uncited_share", "quotes_found", "quotes_in_source", "within_cap", "p95_seconds")
_TAKEN = {*TEXT_COLUMNS, *NUMBER_COLUMNS, *_DERIVED}


def may_name_a_column(name: object) -> bool:
    """Whether a scorer or an agent may add a column of this name."""
    return isinstance(name, str) and bool(_OWN_NAME.fullmatch(name)) and name.lower() not in _TAKEN


def scorer_columns(scores: pd.DataFrame) -> list[str]:
    """Those of a run's own columns that its scorers gave, and not its agent."""
    listed = scores.reindex(columns=["scorer_columns"])["scorer_columns"].dropna().unique()
    names = {name for cell in listed for name in cell.lower().split()}
    return [name for name in map(str, scores) if name in names]


def own_columns(*tables: pd.DataFrame) -> list[str]:
    """The columns of numbers that a user's scorers or agent added."""
    names = (str(name) for table in tables for name in table.select_dtypes("number"))
    return list(dict.fromkeys(filter(may_name_a_column, names)))


def checklist_values(grade: ChecklistGrade, markdown: str) -> Values:
    return _values(grade, CHECKLIST_COLUMNS) | {"report_tokens": count_tokens(markdown)}


def citation_values(grade: CitationGrade) -> Values:
    return _values(grade, CITATION_COLUMNS)


def _values(grade: object, columns: tuple[str, ...]) -> Values:
    values = {column: getattr(grade, column) for column in columns}
    return {key: int(value) if isinstance(value, bool) else value for key, value in values.items()}
