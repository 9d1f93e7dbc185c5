"""The lead rewrites single claims: those that failed their check, or whose sources have changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from research_system.evidence import Finding
from research_system.pipeline.draft import Statement
from research_system.pipeline.reserve import WRITING_SHARE
from research_system.pipeline.task import Task
from research_system.report import Claim
from research_system.text import count_tokens, take, to_json

_SPARE_TOKENS = 300


class RevisedClaim(Statement):
    id: str = ""


class Revision(BaseModel):
    claims: list[RevisedClaim]


async def revise(
    task: Task,
    claims: Sequence[Claim],
    problems: Mapping[str, str],
    findings: Sequence[Finding],
    new: Sequence[Finding] = (),
) -> tuple[dict[str, Claim | None], list[Statement]]:
    """The claims that the lead rewrote, by id, or None for one that it withdrew; and its new ones.

    It sees the quotes of the findings that are `new` or cited by a claim with a problem, and as
    many other `findings` as fit. Raises `ModelError` or `BudgetExhausted`.
    """
    room = task.caller.endpoints["lead"].context_tokens // 5
    shown = take((_show(claim, problems) for claim in claims), room, dict)
    fresh = [finding.finding_id for finding in new]
    quoted = {n for claim in shown if "problem" in claim for n in claim["finding_ids"]} | {*fresh}
    ranked = sorted(findings, key=lambda finding: finding.finding_id not in quoted)
    told = (f.summary() | ({"quote": f.quote} if f.finding_id in quoted else {}) for f in ranked)
    extra = {"assumptions": task.assumptions, "new": fresh}
    payload = task.asked | {key: own for key, own in extra.items() if own}
    payload |= {"claims": shown, "findings": take(told, 2 * room, dict)}
    tokens = _SPARE_TOKENS + 2 * count_tokens(to_json([shown, [f.claim for f in new]]))
    request = task.caller.request("lead", "revise", payload, tokens)
    ledger = task.ledger.share(task.ledger.left * WRITING_SHARE)
    written = (await task.caller.structured(request, Revision, ledger)).claims
    by_id, known = {c.claim_id: c for c in claims}, {f.finding_id for f in findings}
    revised = {
        said.id: said.put_in(by_id[said.id], known) if said.text.strip() else None
        for said in written
        if said.id in by_id
    }
    return revised, [said for said in written if said.id not in by_id and said.text.strip()]


def _show(claim: Claim, problems: Mapping[str, str]) -> dict[str, Any]:
    shown: dict[str, Any] = {"id": claim.claim_id, "kind": claim.kind, "text": claim.text}
    if claim.cell:
        shown |= {"row": claim.cell.row, "column": claim.cell.column, "text": claim.cell.value}
    rest = {"formula": claim.formula, "problem": problems.get(claim.claim_id)}
    return shown | {"finding_ids": claim.finding_ids} | {k: v for k, v in rest.items() if v}
