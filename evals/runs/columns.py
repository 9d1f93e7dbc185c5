"""The columns of `scores.csv`, which docs/reference/runs.md explains."""

from research_system.config import ROLES

TEXT_COLUMNS = (
    "question_id",
    "kind",
    "group",
    "triage_route",
    "route",
    "status",
    "usd_source",
    "served_models",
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
)

CITATION_COLUMNS = (
    "citation_precision",
    "claims_cited",
    "claims_supported",
    "claims_unsupported",
    "claims_unjudged",
    "claims_uncited",
    "quotes",
    "quotes_absent",
)

NUMBER_COLUMNS = (
    "repeat",
    *CHECKLIST_COLUMNS,
    *CITATION_COLUMNS,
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
)
