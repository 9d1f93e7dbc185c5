"""From what the agents found to the verified claims of the brief, and what it leaves open."""

from collections.abc import Sequence
from functools import partial

from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.confidence import ANSWER_REMOVED
from research_system.pipeline.gaps import lost_parts
from research_system.pipeline.synthesize import Written, synthesize
from research_system.pipeline.task import Task
from research_system.pipeline.verify import verify
from research_system.report import Claim


async def write_up(task: Task, outcomes: Sequence[AgentOutcome]) -> tuple[list[Claim], list[str]]:
    """The report's claims, and the parts of the question that it leaves unanswered."""
    written = await task.unit(
        "synthesis", task.ledger, Written, partial(synthesize, task, outcomes)
    )
    task.assumptions += written.assumptions
    claims = await task.unit(
        "verification", task.ledger, list[Claim], partial(verify, task, written.claims)
    )
    unanswered = written.unanswered + lost_parts(outcomes, written.claims, claims)
    return shown_claims(task, written.claims, claims), unanswered or [task.question] * (not claims)


def shown_claims(task: Task, written: Sequence[Claim], kept: Sequence[Claim]) -> list[Claim]:
    """The claims that the reader gets. The reader is told if the answer is not among them."""
    standing = {claim.claim_id: claim for claim in kept}
    # A lead that marks no answer is taken to have put it first.
    answer = [c for c in written if c.is_answer] or [c for c in written[:1] if not c.cell]
    if kept and any(claim.claim_id not in standing for claim in answer):
        task.notes.append(ANSWER_REMOVED)
    shown, opens = [], False
    for draft in written:
        opens = opens or draft.new_paragraph
        marked = draft if task.config.report.unsupported == "mark" else None
        if claim := standing.get(draft.claim_id, marked):
            shown.append(claim.model_copy(update={"new_paragraph": opens}))
            opens = False
    return shown
