"""How far a brief can be relied on, worked out from its evidence. No model is asked."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from research_system.evidence import Finding
from research_system.report import Claim, Confidence

ANSWER_REMOVED = "The answer, or a part of it, could not be verified against the sources."

_MOSTLY_ANSWERED = 2 / 3
_DOUBTFUL, _SURE = 0.7, 0.8
"""The mean, over the parts that were answered, of how surely a quote answers each."""


def rate(
    claims: Sequence[Claim],
    findings: Mapping[str, Finding],
    unanswered: Sequence[str],
    notes: Sequence[str],
) -> tuple[Confidence, str]:
    """The level, and the reasons for it as a reader is told them."""
    parts: dict[str, float] = {}
    cited = [findings[name] for claim in claims if claim.verified for name in claim.finding_ids]
    for finding in cited:
        part = finding.topic or finding.claim
        parts[part] = max(parts.get(part, 0.0), finding.confidence)
    if not parts:
        return "low", "no claim was verified"
    answered, sureness = len(parts) / (len(parts) + len(unanswered)), fmean(parts.values())
    grave = {
        "the answer was not verified": ANSWER_REMOVED in notes,
        "much of the question is unanswered": answered < _MOSTLY_ANSWERED,
        "the quotes may not answer what was asked": sureness < _DOUBTFUL,
    }
    slight = {
        "a part of the question is unanswered": bool(unanswered),
        "sources disagree": any(claim.disputed for claim in claims),
        "some claims are unverified": not all(claim.verified for claim in claims),
        "the work was cut short": bool(notes),
        "some quotes answer the question only loosely": sureness < _SURE,
    }
    if any(grave.values()):
        return "low", "; ".join(filter(grave.__getitem__, grave))
    if any(slight.values()):
        return "medium", "; ".join(filter(slight.__getitem__, slight))
    sources = len({finding.source_url for finding in cited})
    return "high", f"every claim was verified, from {sources} source{'s' * (sources > 1)}"
