"""What the pipeline's own report gives with no judge: its quotes, and columns from its trace."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from evals.grading.evidence import Quote
from research_system import Report
from research_system.config import ROLES
from research_system.text import terms
from research_system.trace import Span

Values = dict[str, float | None]

_ROUTES = {"broad": "multi", "narrow": "single"}


def quotes_of(report: Report) -> list[Quote]:
    findings = {finding.finding_id: finding for finding in report.findings}
    return [
        Quote(claim.text, findings[name].source_url, findings[name].quote)
        for claim in report.claims
        for name in claim.finding_ids
    ]


def path_taken(report: Report, crash: str | None) -> dict[str, object]:
    served = {
        "_".join(f"{call.model}={call.details['served_by']}".split())
        for call in report.trace
        if "served_by" in call.details
    }
    return {
        "triage_route": report.triage_route,
        "route": report.mode,
        "status": "crashed" if crash else report.status,
        "confidence": report.confidence,
        "usd_source": "measured",
        "served_models": " ".join(sorted(served)) or None,
        "searches": sum((span.kind, span.name) == ("tool", "search") for span in report.trace),
    }


def routing_values(report: Report, kind: str | None) -> Values:
    """A triage that failed is a wrong one."""
    wanted = _ROUTES.get(kind or "")
    return {"route_correct": int(report.triage_route == wanted) if wanted else None}


def trajectory_values(report: Report) -> Values:
    trace = report.trace
    agents, calls = _spans(trace, "agent"), _spans(trace, "model")
    workers = [agent for agent in agents if agent.name != "a"]
    retried = [
        name for s in _spans(trace, "decision", "second round") for name in s.details["retry_of"]
    ]
    reads = _spans(trace, "tool", "read")
    web = _spans(trace, "web")
    stops = {span.details.get("stop") for span in trace}
    return {
        "failed": int(report.status == "failed"),
        "workers": len(workers),
        "workers_partial": sum(w.details.get("status") == "partial" for w in workers),
        "workers_failed": sum(w.details.get("status") == "failed" for w in workers),
        "second_rounds": int(bool(retried)),
        "fetches": len(reads),
        "duplicate_fetches": sum(read.details["duplicate"] for read in reads),
        # A retry repeats its sub-question on purpose.
        "overlap": _overlap(workers[: len(workers) - len(retried)]),
        "model_calls": len(calls),
        "model_calls_replayed": len(calls) - len(live_calls(report)),
        "model_calls_fallback": sum("fallback_for" in c.details and not c.error for c in calls),
        "model_errors": sum(call.error is not None for call in calls),
        "web_calls": len(web),
        "web_errors": sum(bool(call.details.get("outage")) for call in web),
        "hit_cap": int("budget" in stops),
        "hit_other_limit": int(bool(stops & {"steps", "time"})),
    }


def cost_values(report: Report, cap_usd: float | None) -> Values:
    by_role = {role: report.cost_by_role.get(role) for role in ROLES}
    return {
        "usd": report.cost_usd,
        "tokens": sum(spend.tokens for spend in report.cost_by_role.values()),
        **{f"usd_{role}": spend.usd if spend else 0.0 for role, spend in by_role.items()},
        **{f"tokens_{role}": spend.tokens if spend else 0 for role, spend in by_role.items()},
        "seconds": round(report.seconds, 4),
        "cap_usd": cap_usd,
    }


def live_calls(report: Report) -> list[Span]:
    return [call for call in _spans(report.trace, "model") if not call.details.get("replayed")]


def _spans(trace: Sequence[Span], kind: str, name: str | None = None) -> list[Span]:
    return [span for span in trace if span.kind == kind and name in (None, span.name)]


def _overlap(workers: Sequence[Span]) -> float | None:
    asked = [set(terms(worker.details["question"])) for worker in workers]
    shares = [len(a & b) / len(a | b) for a, b in combinations(asked, 2) if a | b]
    return fmean(shares) if shares else None
