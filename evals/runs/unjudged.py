"""How many of a run's cited claims have no verdict, and why."""

from collections import Counter
from collections.abc import Iterator

from evals.grading.addresses import NO_SUCH_PAGE
from evals.grading.cited_pages import NO_PAGES, NOT_READ, PARTLY_READ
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
