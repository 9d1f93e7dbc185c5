"""The second half of the walk: from a finding to the report."""

import re
from collections.abc import Sequence

from evals.diagnosis.sources import Sources
from evals.diagnosis.stages import LostFact
from evals.diagnosis.stops import stopped
from evals.diagnosis.trail import Fate, Trail
from evals.diagnosis.wording import WantedFact
from research_system.evidence import Finding
from research_system.report import Claim
from research_system.trace import Span

_SHORTENED = "The report was shortened to fit the budget."
_FURTHEST_FIRST: tuple[Fate, ...] = ("rejected", "unchecked", "too_long", "kept")


def findings_with(wanted: WantedFact, trail: Trail, sources: Sources) -> list[Finding]:
    """Those that state the fact, or else those that take its value from a place that does."""
    valued = [
        finding
        for finding in trail.report.findings
        if wanted.holds_value(finding.claim) and wanted.holds_value(finding.quote)
    ]
    asked = wanted.question.question
    if clear := [f for f in valued if wanted.is_stated_in(f.claim, asked, f.topic)]:
        return clear
    return [
        finding
        for finding in valued
        if not wanted.is_about_another(finding.claim)
        and any(p.is_quoted_by(finding.source_url, finding.quote) for p in sources.stating(wanted))
    ]


def lost_in_writing(wanted: WantedFact, trail: Trail, findings: Sequence[Finding]) -> LostFact:
    """What became of a fact that `findings` hold."""
    by_id = {finding.finding_id: finding for finding in findings}
    citing = [(c, fate) for c, fate in trail.drafts if not by_id.keys().isdisjoint(c.finding_ids)]
    stating = [(claim, fate) for claim, fate in citing if _states(wanted, claim)]
    # A lead that keeps an unclear finding as it is has distorted nothing.
    is_clear = wanted.is_stated_in(findings[0].claim, wanted.question.question, findings[0].topic)
    faithful = stating or [
        (claim, fate)
        for claim, fate in citing
        if any(f.claim in claim.text for f in findings)
        or (not is_clear and wanted.holds_value(claim.text))
    ]
    if faithful:
        claim, fate = min(faithful, key=lambda draft: _FURTHEST_FIRST.index(draft[1]))
        finding = next(by_id[name] for name in claim.finding_ids if name in by_id)
        if fate == "kept" and not stating:
            said = f"Finding {finding.finding_id} says: {finding.claim}"
            agent = next(a for a in trail.agents if a.span.name == finding.agent_id)
            return LostFact("not_extracted", "unclear", said, agent.span.span_id, *_source(finding))
        if fate == "rejected" and (loss := _miscopied(trail, claim, finding)):
            return loss
        return _after_writing(trail, claim, fate, finding)
    if loss := in_the_report(wanted, trail):
        return loss

    writing, finding = _id(trail.step("synthesis")), findings[0]
    for claim, fate in trail.drafts:
        if _states(wanted, claim):
            if fate != "rejected":
                return _after_writing(trail, claim, fate, finding)
            cited = ", ".join(claim.finding_ids) or "nothing"
            said = f"Claim {claim.claim_id} cites {cited}, not {finding.finding_id}: {claim.text}"
            return LostFact("dropped_by_lead", "miscited", said, writing, *_source(finding))
    if citing:
        claim = citing[0][0]
        finding = next(by_id[name] for name in claim.finding_ids if name in by_id)
        said = f"From finding {finding.finding_id} the lead wrote {claim.claim_id}: {claim.text}"
        return LostFact("dropped_by_lead", "distorted", said, writing, *_source(finding))

    cuts = {name: span for span in trail.decisions("cut") for name in span.details["finding_ids"]}
    if by_id.keys() <= cuts.keys():
        said = f"Finding {finding.finding_id} was cut from what {finding.agent_id} returned."
        cut = cuts[finding.finding_id].span_id
        return LostFact("dropped_by_lead", "not_returned", said, cut, *_source(finding))
    finding = next(finding for finding in findings if finding.finding_id not in cuts)
    said, cause = f"No claim cites finding {finding.finding_id}.", "omitted"
    if _SHORTENED in trail.report.notes:
        said, cause = f"{said} The budget (budget.max_usd) shortened the report.", "limit"
    elif trail.decisions("condense"):
        said += " The findings were condensed to fit the lead's context."
    return LostFact("dropped_by_lead", cause, said, writing, *_source(finding))


def in_the_report(wanted: WantedFact, trail: Trail) -> LostFact | None:
    """Where the report seems to state the fact after all, no earlier stage can have lost it."""
    for claim in trail.report.claims:
        if claim.verified and _states(wanted, claim):
            said = f"Claim {claim.claim_id} is in the report: {claim.text}"
            return LostFact("dropped_by_lead", "not_credited", said, _id(trail.step("synthesis")))
    return None


def lost_in_revision(wanted: WantedFact, trail: Trail) -> LostFact | None:
    """Where a claim stated the fact until it was sent back to the lead."""
    for span in trail.decisions("revised"):
        for claim in map(Claim.model_validate, span.details["claims"]):
            if _states(wanted, claim) and not in_the_report(wanted, trail):
                said = f"Before it was rewritten, claim {claim.claim_id} said: {claim.text}"
                return LostFact("removed_by_verifier", "revised_away", said, span.span_id)
    return None


def lost_in_calculation(wanted: WantedFact, trail: Trail) -> LostFact | None:
    """What became of a fact that no page states, where someone tried to work it out."""
    for span in trail.decisions("unsupported"):
        for claim in map(Claim.model_validate, span.details["claims"]):
            if claim.kind == "calculation" and _states(wanted, claim):
                problem = span.details["problems"][claim.claim_id]
                said = f"Claim {claim.claim_id} was removed, since {problem}: {claim.text}"
                return LostFact("removed_by_verifier", "miscalculated", said, span.span_id)
    for run in trail.code_runs:
        if wanted.is_printed_in(output := run.details.get("output", "")):
            said = "The agent's code gave this."
            return LostFact("dropped_by_lead", "not_worked_out", said, run.span_id, quote=output)
    if trail.code_runs and (last := trail.code_runs[-1]).error:
        return LostFact("not_extracted", "code_failed", last.error, last.span_id)
    return None


def _miscopied(trail: Trail, claim: Claim, finding: Finding) -> LostFact | None:
    """The verifier is right to reject a figure that no quote has. Whoever wrote it is at fault."""
    cited = [f for f in trail.report.findings if f.finding_id in claim.finding_ids]
    shown = _figures(" ; ".join(f"{f.source_title} ; {f.table_header} ; {f.quote}" for f in cited))
    if not (unquoted := _figures(claim.text) - shown):
        return None
    said = f"Claim {claim.claim_id} was rejected, and has a figure that no quote has: {claim.text}"
    if any(unquoted & _figures(f.claim) for f in cited):
        return LostFact("not_extracted", "misread", said, finding.fetch_span_id, *_source(finding))
    writing = _id(trail.step("synthesis"))
    return LostFact("dropped_by_lead", "distorted", said, writing, *_source(finding))


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", text.replace(",", "")))


def _after_writing(trail: Trail, claim: Claim, fate: Fate, finding: Finding) -> LostFact:
    name, source = f"Claim {claim.claim_id}", _source(finding)
    checking, writing = trail.step("verification"), _id(trail.step("synthesis"))
    if fate == "rejected":
        span = trail.decisions("unsupported")[0].span_id
        said = f"{name} was found unsupported: {claim.text}"
        return LostFact("removed_by_verifier", "rejected", said, span, *source)
    if fate == "unchecked":
        said = f"{name} is marked as unverified: {claim.text}"
        unchecked = LostFact("removed_by_verifier", "unchecked", said, _id(checking), *source)
        return stopped("removed_by_verifier", "the verifier", checking) or unchecked
    if fate == "too_long":
        said = f"{name} was verified, and then cut: {claim.text}"
        return LostFact("dropped_by_lead", "too_long", said, writing, *source)
    said = f"{name} is in the report: {claim.text}"
    return LostFact("dropped_by_lead", "not_credited", said, writing, *source)


def _states(wanted: WantedFact, claim: Claim) -> bool:
    return wanted.is_stated_in(claim.text, wanted.question.question, claim.section)


def _source(finding: Finding) -> tuple[str, str]:
    return finding.source_url, finding.quote


def _id(span: Span | None) -> int | None:
    return span.span_id if span else None
