"""A living report: bring an earlier one up to date, and rewrite only the claims that changed."""

import re
from collections.abc import Sequence
from functools import partial

from research_system.errors import InputError
from research_system.evidence import Finding
from research_system.pipeline.agent import AgentOutcome, run_single_agent
from research_system.pipeline.confidence import ANSWER_REMOVED
from research_system.pipeline.follow_up import AGENT_ID as EARLIER_ID
from research_system.pipeline.follow_up import bring_back
from research_system.pipeline.gaps import not_found
from research_system.pipeline.recheck import Rechecked, pages_seen, recheck
from research_system.pipeline.revise import revise
from research_system.pipeline.task import Task
from research_system.pipeline.verify import verify
from research_system.pipeline.write_up import shown_claims
from research_system.report import Change, Claim, Report
from research_system.text import one_line

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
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
    # Those of the research that it was first made from. What stopped an update is not handed on.
    inherited = next(
        (s.details["notes"] for s in earlier.trace if s.name == "update"), earlier.notes
    )
    task.notes += [*inherited, *(note for note in earlier.notes if note == ANSWER_REMOVED)]
    await task.trace.decision("update", notes=list(task.notes))
    sources = await task.unit("recheck", task.ledger, Rechecked, partial(recheck, task, earlier))
    if sources.status == "failed":
        return _unfinished(task, earlier, sources)
    task.tools.unchanged = sources.unchanged
    researched = await _research_again(task, sources)
    if researched.note and not researched.findings:
        return _unfinished(task, earlier, sources)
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
    written = await task.unit("rewrite", task.ledger, list[Claim] | None, rewrite)
    if written is None:
        return _unfinished(task, earlier, sources)
    kept = await task.unit("verification", task.ledger, list[Claim], partial(verify, task, written))
    kept = _without_settled_conflicts(kept, earlier.claims)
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


def _unfinished(task: Task, earlier: Report, sources: Rechecked) -> tuple[list[Claim], list[str]]:
    """The earlier claims on their earlier findings, so that the next update sees the same changes.

    Those that the changes may have made wrong are marked as unverified.
    """
    task.notes.append("The update was not finished. Update this report again.")
    old = {finding.finding_id: finding for finding in earlier.findings}
    cited = dict.fromkeys(name for claim in earlier.claims for name in claim.finding_ids)
    names = {name: f"{EARLIER_ID}-{number}" for number, name in enumerate(cited, start=1)}
    moved = ({"agent_id": EARLIER_ID, "finding_id": names[name]} for name in cited)
    bring_back(
        task, (old[name].model_copy(update=own) for name, own in zip(cited, moved, strict=True))
    )
    claims = []
    for claim in earlier.claims:
        is_hit = any(old[name].source_url in sources.changed for name in claim.finding_ids)
        ids = [names[name] for name in claim.finding_ids]
        is_sure = claim.verified and not (is_hit or _concludes(claim))
        claims.append(claim.model_copy(update={"finding_ids": ids, "verified": is_sure}))
    return claims, earlier.unanswered


def _without_settled_conflicts(claims: list[Claim], before: Sequence[Claim]) -> list[Claim]:
    """A conflict is over when its sides have changed to give the same, or only one is left."""

    def sides(among: Sequence[Claim], section: str) -> list[str]:
        return [c.text for c in among if c.disputed and c.section == section and c.kind == "fact"]

    for section in {claim.section for claim in claims if claim.disputed}:
        now = sides(claims, section)
        values = {frozenset(_FIGURE.findall(text)) or text for text in now}
        if len(values) < 2 and now != sides(before, section):
            own = [claim for claim in claims if claim.disputed and claim.section == section]
            # The side that stays is one that has not changed, if there is one.
            was = {(claim.claim_id, claim.text) for claim in before}
            facts = (claim for claim in own if claim.kind == "fact")
            left = sorted(facts, key=lambda claim: (claim.claim_id, claim.text) not in was)
            first = [claim.model_copy(update={"disputed": False}) for claim in left[:1]]
            claims = [claim for claim in claims if claim not in own] + first
    return claims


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
) -> list[Claim] | None:
    """The claims after the lead has seen the stale ones, and those that may rest on them unsaid.

    `has_moved` means that a value changed on which other parts of the answer were looked up.
    None if the lead could not do it.
    """
    revised: dict[str, Claim | None] = dict.fromkeys(stale)
    if not (new or stale):
        return list(claims)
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
    return None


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
