"""A living report: bring an earlier one up to date, and rewrite only the claims that changed."""

from collections.abc import Sequence
from functools import partial

from research_system.errors import InputError
from research_system.evidence import Finding
from research_system.pipeline.agent import AgentOutcome, run_single_agent
from research_system.pipeline.gaps import not_found
from research_system.pipeline.recheck import Rechecked, pages_seen, recheck
from research_system.pipeline.revise import revise
from research_system.pipeline.task import Task
from research_system.pipeline.verify import verify
from research_system.pipeline.write_up import shown_claims
from research_system.report import Change, Claim, Report
from research_system.text import one_line

_CHANGED = "a source that it cited has changed"
_NEW_SECTION = "New since the last version"


def check_earlier(task: Task, earlier: Report) -> None:
    """Raises `InputError` where an update would only look like one."""
    if one_line(earlier.question) != one_line(task.question):
        raise InputError(
            f"The earlier report answers another question: {earlier.question!r:.200}."
            " Give that question, or ask the new one without an earlier report."
        )
    if not any(claim.finding_ids for claim in earlier.claims):
        raise InputError("The earlier report cites nothing to check again. Ask the question anew.")
    seen = pages_seen(earlier)
    if not task.config.live and not any(map(task.tools.corpus_hash, seen)):
        raise InputError(
            f"The sources have none of the earlier report's pages, such as {next(iter(seen))}."
            " Give the corpus and the files that it was made from."
        )


async def update(task: Task, earlier: Report) -> tuple[list[Claim], list[str]]:
    """The report's claims, and the parts of the question that it leaves unanswered."""
    task.route, task.triage_route = earlier.mode, earlier.triage_route
    task.assumptions += earlier.assumptions
    task.notes += [note for note in earlier.notes if not note.endswith("not checked again.")]
    sources = await task.unit("recheck", task.ledger, Rechecked, partial(recheck, task, earlier))
    task.tools.unchanged = sources.unchanged
    researched = await _research_again(task, sources)
    held = set(sources.held.values())
    new = [f for f in (*sources.findings, *researched.findings) if f.finding_id not in held]
    topics = {finding.finding_id: finding.topic or finding.claim for finding in earlier.findings}

    def successors(name: str) -> list[str]:
        same = [f.finding_id for f in researched.findings if f.topic == topics[name]]
        return [sources.held[name]] if name in sources.held else sources.replaced.get(name, same)

    claims, stale = [], set()
    for claim in earlier.claims:
        ids = list(dict.fromkeys(new_id for old in claim.finding_ids for new_id in successors(old)))
        is_held = all(name in sources.held for name in claim.finding_ids)
        stale |= set() if is_held else {claim.claim_id}
        moved = {"finding_ids": ids, "verified": claim.verified and is_held}
        claims.append(claim.model_copy(update=moved))
    rewrite = partial(_rewrite, task, claims, stale, new, bool(sources.follow_ups))
    written = await task.unit("rewrite", task.ledger, list[Claim], rewrite)
    kept = await task.unit("verification", task.ledger, list[Claim], partial(verify, task, written))
    drafts = {claim.claim_id: claim for claim in (*claims, *written)}
    shown = shown_claims(task, list(drafts.values()), kept)
    task.changes = changes_between(earlier.claims, shown)

    in_report = {name for claim in kept for name in claim.finding_ids}
    used = [finding for finding in task.evidence if finding.finding_id in in_report]
    standing = {claim.claim_id for claim in kept}
    removed = [c for c in earlier.claims if c.claim_id not in standing and c.kind == "fact"]
    lost = [topics[name] for claim in removed for name in claim.finding_ids]
    fresh = [finding for finding in used if finding in new]
    unanswered = not_found(earlier.unanswered, fresh) + not_found(researched.gaps + lost, used)
    return shown, unanswered or [task.question] * (not kept)


async def _research_again(task: Task, sources: Rechecked) -> AgentOutcome:
    """Look elsewhere for what its page no longer says."""
    if not sources.gaps:
        return AgentOutcome("", task.question)
    parts = {"question": "; ".join(sources.gaps), "output_schema": sources.gaps}
    outcome = await run_single_agent(task, parts | {"retry_of": task.question}, hand_off=False)
    task.notes += [outcome.note] if outcome.note else []
    if outcome.gaps == [outcome.question]:
        outcome.gaps = sources.gaps
    return outcome


async def _rewrite(
    task: Task, claims: Sequence[Claim], stale: set[str], new: Sequence[Finding], has_moved: bool
) -> list[Claim]:
    """The claims after the lead has seen the stale ones, and those that may rest on them unsaid.

    `has_moved` means that a value changed on which other parts of the answer were looked up.
    """
    revised: dict[str, Claim | None] = dict.fromkeys(stale)
    if not (new or any(claim.finding_ids for claim in claims if claim.claim_id in stale)):
        return [claim for claim in claims if claim.claim_id not in stale]
    shown = [c for c in claims if c.claim_id in stale]
    shown += [c for c in claims if c.claim_id not in stale and (has_moved or _concludes(c))]
    cited = {name for claim in shown for name in claim.finding_ids}
    findings = [f for f in task.evidence if f.finding_id in cited or f in new]
    added = []
    async with task.step("rewrite", task.deadline(lead_shares=0.4)):
        said, more = await revise(task, shown, dict.fromkeys(stale, _CHANGED), findings, new)
        revised |= said
        last = max(int(f"0{''.join(filter(str.isdecimal, c.claim_id))}") for c in claims)
        for number, statement in enumerate(more, start=last + 1):
            place = Claim(claim_id=f"c{number}", text="", finding_ids=[], section=_NEW_SECTION)
            added.append(statement.put_in(place, {finding.finding_id for finding in findings}))
    return [*filter(None, (revised.get(claim.claim_id, claim) for claim in claims)), *added]


def _concludes(claim: Claim) -> bool:
    """Whether it can turn wrong though its own sources are the same, as "A is cheapest" can."""
    return claim.is_answer or claim.kind == "judgment"


def changes_between(before: Sequence[Claim], after: Sequence[Claim]) -> list[Change]:
    old = {claim.claim_id: claim for claim in before}
    # A claim that is only marked as unverified is no longer asserted.
    new = {c.claim_id: c for c in after if c.verified or not old.get(c.claim_id, c).verified}
    changes = [
        Change(kind="updated" if was else "added", text=claim.text, was=was and was.text)
        for claim in new.values()
        if not (was := old.get(claim.claim_id)) or was.text != claim.text
    ]
    gone = (claim for claim in before if claim.claim_id not in new)
    return changes + [Change(kind="removed", text=claim.text, was=claim.text) for claim in gone]
