"""How much money the lead needs to write and verify the report."""

from research_system.budget import Amount
from research_system.pipeline.task import Task
from research_system.text import BYTES_PER_TOKEN, count_tokens, to_json

WRITING_SHARE = 0.7
"""Of the money that is left, what writing may use. Verifying needs the rest."""
JSON_OVERHEAD = 2.0
"""Claims as JSON are longer than the same claims as Markdown."""


def lead_reserve(task: Task, agents: int) -> Amount:
    """Enough for the findings so far, and for one more note by each of `agents`.

    It is at most `budget.lead_share` of the cap.
    """
    caller, config = task.caller, task.config
    coming = agents * config.agent.max_output_tokens // 2
    summaries = [finding.summary() for finding in task.evidence]
    found = count_tokens(to_json(summaries)) + coming
    draft = min(found, round(config.report.max_tokens * JSON_OVERHEAD))
    quoted = [[finding.claim, finding.quote, finding.source_title] for finding in task.evidence]
    requests = (
        caller.request("lead", "synthesize", summaries, draft),
        caller.request("verifier", "verify", quoted, 100 + draft // 2),
    )
    write, check = (caller.cost(r, r.max_tokens, added=coming * BYTES_PER_TOKEN) for r in requests)
    needed = write.then(check).peak.most(write.likely * (1 / WRITING_SHARE))
    return needed.least(task.ledger.cap * config.budget.lead_share)
