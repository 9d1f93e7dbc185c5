"""Step 8: the lead writes the brief, from findings alone."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from pydantic import BaseModel

from research_system.budget import BudgetExhausted, Ledger
from research_system.evidence import Finding
from research_system.models.protocol import ContextOverflow
from research_system.models.schemas import Output
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.draft import Draft, DraftClaim
from research_system.pipeline.gaps import open_gaps
from research_system.pipeline.reserve import JSON_OVERHEAD, WRITING_SHARE
from research_system.pipeline.task import Task
from research_system.report import Claim
from research_system.text import count_tokens, one_line, take, to_json

_GAPS_TOKENS = _ANSWERS_TOKENS = 500


class Written(NamedTuple):
    claims: list[Claim]
    """Not yet verified."""
    unanswered: list[str]
    assumptions: Sequence[str] = ()


class CondensedFinding(BaseModel):
    text: str
    finding_ids: list[str]


class Condensed(BaseModel):
    claims: list[CondensedFinding]


async def synthesize(task: Task, outcomes: Sequence[AgentOutcome]) -> Written:
    gaps = {f"g{number}": gap for number, gap in enumerate(open_gaps(outcomes), start=1)}
    findings = {f.finding_id: f for outcome in outcomes for f in outcome.findings}
    if not findings:
        return Written([], list(gaps.values()))
    # If the lead cannot write, the findings stand as they are.
    draft = Draft(claims=list(map(_verbatim, findings.values())))
    async with task.step("synthesis", task.deadline(lead_shares=0.4)):
        draft = await _write(task, outcomes, gaps)
    claims = draft.read_claims(findings)
    if closed := [gaps.pop(name) for name in set(draft.closed_gaps) & gaps.keys() if claims]:
        await task.trace.decision("gaps closed", gaps=sorted(closed))
    # A small model copies the topics that it has just answered into `unanswered`.
    answered = {findings[name].topic for claim in claims for name in claim.finding_ids}
    left = [part for part in map(one_line, draft.unanswered) if part not in answered]
    unanswered = list(dict.fromkeys(filter(None, [*gaps.values(), *left])))
    return Written(claims, unanswered, list(filter(None, map(one_line, draft.assumptions))))


async def _write(task: Task, outcomes: Sequence[AgentOutcome], gaps: dict[str, str]) -> Draft:
    ledger = task.ledger.share(task.ledger.left * WRITING_SHARE)
    shown = [[finding.summary() for finding in o.findings] for o in outcomes if o.findings]
    answers = ({"to": o.question, "answer": o.answer} for o in outcomes if o.answer)
    around = {
        "answers": take(answers, _ANSWERS_TOKENS, dict),
        "gaps": dict(take(gaps.items(), _GAPS_TOKENS, list)),
    }

    async def draft(room: int) -> Draft:
        payload = {**task.asked, "findings": await _fit(task, shown, room, ledger), **around}
        payload = _with_quotes(task, payload, room // 3, ledger)
        return await _ask(task, "synthesize", payload, Draft, task.config.report.max_tokens, ledger)

    # A quarter is for the reply.
    context = task.caller.endpoints["lead"].context_tokens
    opening = task.caller.request("lead", "synthesize", task.asked | around, 1, Draft)
    room = min(context // 2, context * 3 // 4 - opening.estimated_tokens - 20)
    try:
        return await draft(max(room, context // 10))
    except ContextOverflow:
        # The context is smaller than we were told.
        return await draft(count_tokens(to_json(shown)) // 2)


def _with_quotes(task: Task, payload: dict[str, Any], room: int, ledger: Ledger) -> dict[str, Any]:
    """Add the quotes that the claims will be checked against, if room and money are to spare."""
    quotes = {f.finding_id: {"quote": f.quote} for f in task.evidence if f.quote not in f.claim}
    fuller = payload | {"findings": [f | quotes.get(f["id"], {}) for f in payload["findings"]]}
    tokens = count_tokens(to_json(fuller["findings"]))
    request = task.caller.request("lead", "synthesize", fuller, 2 * tokens, Draft)
    is_affordable = task.caller.affordable_output(request, ledger) >= request.max_tokens
    return fuller if tokens <= room and is_affordable else payload


async def _ask(
    task: Task,
    step: str,
    payload: dict[str, Any],
    output: type[Output],
    tokens: int,
    ledger: Ledger,
) -> Output:
    """Ask for text of at most `tokens`, or of as many as the budget and the context allow."""
    caller = task.caller
    longest = round(tokens * JSON_OVERHEAD)
    request = caller.request("lead", step, payload | {"max_tokens": tokens}, longest, output)
    wanted = request.max_tokens
    room = min(wanted, caller.affordable_output(request, ledger))
    needed = min(wanted, count_tokens(to_json([f["claim"] for f in payload["findings"]])) * 2)
    if room < needed / 2:
        # The findings as they stand make a fuller report than the lead could pay for.
        raise BudgetExhausted
    if room < needed:
        task.notes.append("The report was shortened to fit the budget.")
    tokens = max(round(room / JSON_OVERHEAD), 1)
    request = caller.request("lead", step, payload | {"max_tokens": tokens}, room)
    return await caller.structured(request, output, ledger)


async def _fit(
    task: Task, by_agent: list[list[dict[str, str]]], room: int, ledger: Ledger
) -> list[dict[str, Any]]:
    """The findings, condensed agent by agent where together they are longer than `room`."""
    total = count_tokens(to_json(by_agent))
    if total <= room:
        return list(chain(*by_agent))
    await task.trace.decision("condense", tokens=total, room=room)
    condensed = []
    for findings in by_agent:
        own: list[dict[str, Any]] = []
        by_id = {finding["id"]: finding for finding in findings}
        while batch := take(findings, room, dict) or findings[:1]:
            findings = findings[len(batch) :]
            target = max(count_tokens(to_json(batch)) * room // total, 150)
            payload = {**task.asked, "findings": batch}
            for claim in (await _ask(task, "condense", payload, Condensed, target, ledger)).claims:
                names = (name.strip() for ids in claim.finding_ids for name in ids.split(","))
                if ids := [name for name in names if name in by_id]:
                    own.append(by_id[ids[0]] | {"id": ",".join(ids), "claim": claim.text})
        condensed.append(own)
    # In turns, so that a cut falls on every agent alike.
    return take(filter(None, chain(*zip_longest(*condensed))), room, dict)


def _verbatim(finding: Finding) -> DraftClaim:
    return DraftClaim(text=finding.claim, finding_ids=[finding.finding_id], new_paragraph=True)
