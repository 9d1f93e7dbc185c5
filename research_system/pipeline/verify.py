"""Step 9: check each claim. Code checks the arithmetic, and a model the rest against the quotes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from research_system.arithmetic import calculation_fault, evaluate
from research_system.budget import BudgetExhausted
from research_system.evidence import Finding
from research_system.models.protocol import ContextOverflow
from research_system.pipeline.revise import revise
from research_system.pipeline.task import Task
from research_system.report import Claim
from research_system.text import one_line, take

_BATCH_TOKENS = 6_000
_WORKED_OUT_TOKENS = 1_000
_TOKENS_PER_CHECK = 25

Problems = dict[str, str]
"""By claim, why it is unsupported. Empty for one that is supported; absent for one not checked."""


class ClaimCheck(BaseModel):
    id: str
    problem: str = ""
    supported: bool


class Checks(BaseModel):
    checks: list[ClaimCheck]


async def verify(task: Task, claims: Sequence[Claim]) -> list[Claim]:
    """The claims that stay. One that could not be checked stays, marked as unverified.

    One that fails goes back to the lead once. One that is verified already is not checked again.
    """
    problems = await _check(task, claims)
    if (failed := [c for c in claims if problems.get(c.claim_id)]) and task.config.report.revise:
        revised: dict[str, Claim | None] = {}
        async with task.step("revision", task.deadline(lead_shares=0.1), essential=False):
            revised, _ = await revise(task, failed, problems, list(task.evidence))
        if rewritten := [claim for claim in revised.values() if claim]:
            standing = [
                _verified(c) for c in claims if c.verified or problems.get(c.claim_id) == ""
            ]
            second = await _check(task, [*standing, *rewritten], essential=False)
            mended = {c.claim_id: c for c in rewritten if second.get(c.claim_id) == ""}
            await task.trace.decision(
                "revised", claims=[c.model_dump() for c in failed if c.claim_id in mended]
            )
            claims = [mended.get(claim.claim_id, claim) for claim in claims]
            problems |= dict.fromkeys(mended, "")
    if rejected := [claim for claim in claims if problems.get(claim.claim_id)]:
        await task.trace.decision(
            "unsupported",
            claims=[claim.model_dump() for claim in rejected],
            problems={claim.claim_id: problems[claim.claim_id] for claim in rejected},
        )
    kept = (claim for claim in claims if not problems.get(claim.claim_id))
    return [_verified(claim) if claim.claim_id in problems else claim for claim in kept]


def _verified(claim: Claim) -> Claim:
    return claim.model_copy(update={"verified": True})


async def _check(task: Task, claims: Sequence[Claim], *, essential: bool = True) -> Problems:
    findings = {finding.finding_id: finding for finding in task.evidence}
    new = [claim for claim in claims if not claim.verified]
    problems = {c.claim_id: fault for c in new if (fault := _plain_fault(task, c, findings))}
    sound = [c for c in claims if c.kind == "calculation" and c.claim_id not in problems]
    given = {
        **task.asked,
        "assumptions": task.assumptions,
        "worked_out": take(
            (f"{c.formula} = {evaluate(c.formula):.10g}" for c in sound), _WORKED_OUT_TOKENS, str
        ),
    }
    if waiting := [_show(claim, findings) for claim in new if claim.claim_id not in problems]:
        async with task.step("verification", task.deadline(lead_shares=0.02), essential=essential):
            await _ask(task, waiting, given, problems)
            if essential and len(problems) < len(new):
                task.notes.append("The verifier passed over some claims.")
    return problems


def _plain_fault(task: Task, claim: Claim, findings: Mapping[str, Finding]) -> str:
    """What code can tell."""
    if not claim.finding_ids:
        return "it cites no finding"
    if claim.kind != "calculation":
        return ""
    quoted = " ; ".join(findings[name].quote for name in claim.finding_ids)
    given = " ; ".join([task.question, *task.assumptions])
    said = claim.cell.value if claim.cell else claim.text
    return calculation_fault(claim.formula, said, quoted=quoted, given=given)


async def _ask(
    task: Task, waiting: list[dict[str, Any]], given: dict[str, Any], problems: Problems
) -> None:
    """Fill in `problems` batch by batch, so that a failure keeps what was checked before it."""
    room = min(_BATCH_TOKENS, task.caller.endpoints["verifier"].context_tokens // 3)
    while batch := take(waiting, room, dict) or waiting[:1]:
        tokens = 150 + _TOKENS_PER_CHECK * len(batch)
        payload = (given if any("kind" in claim for claim in batch) else {}) | {"claims": batch}
        request = task.caller.request("verifier", "verify", payload, tokens, Checks)
        try:
            # A reply that the budget cuts short would check nothing; a smaller batch may fit.
            if task.caller.affordable_output(request, task.ledger) < tokens:
                raise BudgetExhausted
            checks = (await task.caller.structured(request, Checks, task.ledger)).checks
        except (ContextOverflow, BudgetExhausted):
            if len(batch) == 1:
                raise
            room //= 2
            continue
        asked = {claim["id"] for claim in batch}
        for check in (check for check in checks if check.id in asked):
            problem = "" if check.supported else one_line(check.problem) or "its quotes lack it"
            problems[check.id] = problems.get(check.id) or problem
        waiting = waiting[len(batch) :]


def _show(claim: Claim, findings: Mapping[str, Finding]) -> dict[str, Any]:
    shown: dict[str, Any] = {"id": claim.claim_id, "claim": claim.text}
    if claim.cell:
        shown |= {"row": claim.cell.row, "column": claim.cell.column, "claim": claim.cell.value}
    if claim.kind != "fact":
        shown["kind"] = claim.kind
    if claim.formula:
        shown["formula"] = claim.formula
    quotes = []
    for finding in map(findings.__getitem__, claim.finding_ids):
        about = {
            "page": finding.source_title,
            "url": finding.source_url,
            "date": finding.source_date if claim.kind == "judgment" else "",
            "table_header": finding.table_header,
        }
        quotes.append({key: text for key, text in about.items() if text} | {"quote": finding.quote})
    return shown | {"quotes": quotes}
