"""Which parts of the question a brief must list as unanswered."""

from collections.abc import Iterable, Sequence

from research_system.evidence import Finding
from research_system.pipeline.agent import AgentOutcome
from research_system.report import Claim
from research_system.text import terms


def open_gaps(outcomes: Sequence[AgentOutcome]) -> list[str]:
    """The agents' gaps, less those on which another agent has a finding."""
    gaps = (
        gap
        for outcome in outcomes
        for gap in not_found(
            outcome.gaps, (f for other in outcomes if other is not outcome for f in other.findings)
        )
    )
    return list(dict.fromkeys(gaps))


def not_found(gaps: Sequence[str], findings: Iterable[Finding]) -> list[str]:
    """The gaps that are the topic of no finding, whatever the order and form of their words."""
    topics = {frozenset(terms(finding.topic)) for finding in findings} if gaps else set()
    return [gap for gap in gaps if not terms(gap) or frozenset(terms(gap)) not in topics]


def lost_parts(
    outcomes: Sequence[AgentOutcome], written: Sequence[Claim], kept: Sequence[Claim]
) -> list[str]:
    """Parts that had findings and yet have no claim: the lead left them out, or the verifier."""
    facts = [claim for claim in written if claim.kind == "fact"]
    in_draft, in_facts, in_report = (
        {finding_id for claim in claims for finding_id in claim.finding_ids}
        for claims in (written, facts, kept)
    )
    found = [(outcome, finding) for outcome in outcomes for finding in outcome.findings]
    answered = {f.topic or outcome.question for outcome, f in found if f.finding_id in in_report}
    # Two workers may find the same, and the lead then cites one of them.
    used = {o.part for o, f in found if f.finding_id in in_draft or f.topic in answered}
    removed = [f.topic or outcome.question for outcome, f in found if f.finding_id in in_facts]
    left_out = [outcome.part for outcome, _ in found if outcome.part and outcome.part not in used]
    return left_out + [topic for topic in removed if topic not in answered]
