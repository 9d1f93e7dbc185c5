"""What in a run has no verdict, and why."""

from collections import Counter
from collections.abc import Iterator

from evals.grading.addresses import NO_SUCH_PAGE
from evals.grading.cited_pages import NO_PAGES, NOT_READ, PARTLY_READ
from evals.judges.config import LOCAL
from evals.runs.folder import Run
from research_system.text import one_line

_CAUSES = {
    NO_PAGES: "there were no pages to check against",
    NOT_READ: "the cited page was not read",
    PARTLY_READ: "one cited page was not read, and the others were not enough",
}
_FIX = (
    " To judge them, give the cited texts as each report's sources, or use --set corpus=PATH, or"
    " fetch them from the live web, such as with --set web.search=tavily."
)
_REASON_CHARS = 200
_ERRORS_NAMED = 3


def unjudged_causes(run: Run) -> dict[str, int]:
    """The number of unjudged cited claims for each cause, largest first."""
    reasons = [claim.reason for claim in run.claims if claim.supported is None]
    causes = Counter(_CAUSES.get(reason.partition(": ")[0], "") for reason in reasons)
    if by_judge := causes.pop("", 0):
        others = Counter(r for r in reasons if r.partition(": ")[0] not in _CAUSES)
        usual = one_line(others.most_common(1)[0][0])[:_REASON_CHARS].rstrip(".")
        mostly = "" if len(others) == 1 else "most often: "
        causes["the judge gave no verdict" + (f" ({mostly}{usual})" if usual else "")] = by_judge
    return dict(causes.most_common())


def citation_notes(run: Run, name: str) -> Iterator[str]:
    """What a reader of the run's citation precision must know of the claims behind it."""
    if causes := unjudged_causes(run):
        why = "; ".join(f"for {number:,}, {cause}" for cause, number in causes.items())
        lacks_pages = not causes.keys().isdisjoint(_CAUSES.values())
        yield (
            f"{sum(causes.values()):,} of the {len(run.claims):,} cited claims of {name} are"
            f" unjudged, and left out of citation precision: {why}."
            + (_FIX if lacks_pages and not run.manifest.config.get("web", {}).get("search") else "")
        )
    invented = sum(claim.reason.startswith(NO_SUCH_PAGE) for claim in run.claims)
    if invented and (agent := run.manifest.agent) and agent.kind != "reports":
        yield (
            f"{invented:,} of the {len(run.claims):,} cited claims of {name} cite a page that its"
            " search and fetch do not have, and are unsupported. If it has other sources too, let"
            " it return them as sources."
        )


def measure_notes(run: Run, name: str) -> Iterator[str]:
    """What the criteria and the user's own scorers leave unjudged."""
    table = run.scores.reindex(columns=["criteria", "criteria_unjudged", "scorer_error"])
    if unjudged := int(table["criteria_unjudged"].sum()):
        share, judge = f"{unjudged:,} of the {int(table['criteria'].sum()):,}", run.manifest.judge
        yield (
            f"{share} criteria are unjudged: {judge.name} cannot judge criteria. Name"
            " an LLM, with --judge MODEL."
            if judge.name in LOCAL
            else f"The judge failed on {share} criteria of {name}, so some have no score."
        )
    for error, reports in table["scorer_error"].dropna().value_counts().head(_ERRORS_NAMED).items():
        yield f"A scorer left {reports:,} of {len(table):,} reports of {name} unjudged: {error}."
