"""The first half of an update: which earlier findings still hold, and what replaces the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from research_system.evidence import Finding, is_on_page
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.steps import StepText
from research_system.pipeline.task import Task
from research_system.report import Report
from research_system.text import count_tokens, one_line, take, to_json
from research_system.tools.in_page import find_passages
from research_system.tools.page import Page

AGENT_ID = "u"
"""Stands for the update, where a finding names its agent."""

_PASSAGES_A_FINDING = 2
_SHORT_PAGE_TOKENS = 600
_SPARE_TOKENS = 400


class ChangedFinding(BaseModel):
    replaces: str = ""
    topic: str = ""
    claim: StepText
    quote: str
    confidence: float = Field(0.5, allow_inf_nan=False)


class PageCheck(BaseModel):
    findings: list[ChangedFinding]
    follow_ups: list[str] = Field(default_factory=list)


@dataclass
class Rechecked(AgentOutcome):
    """Its `gaps` are what has to be researched again."""

    held: dict[str, str] = field(default_factory=dict)
    """From the id of an earlier finding that still holds to its new id."""
    replaced: dict[str, list[str]] = field(default_factory=dict)
    unchanged: dict[str, str] = field(default_factory=dict)
    """The hashes of the pages that are as a model was shown them before, by URL."""
    follow_ups: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The URLs of the cited pages that have changed or gone."""


def pages_seen(report: Report) -> dict[str, str]:
    """The hash of each page that a report's models were shown, wherever that is known."""
    seen: dict[str, str | None] = {}
    for span in report.trace:
        told = span.details
        seen |= told.get("unchanged", {})
        seen |= zip(told.get("urls", ()), told.get("page_hashes", ()), strict=False)
        if "page_hash" in told:
            seen[told["url"]] = told["page_hash"]
    seen |= {finding.source_url: finding.page_hash for finding in report.findings}
    return {url: hash_ for url, hash_ in seen.items() if hash_}


async def recheck(task: Task, earlier: Report) -> Rechecked:
    """Fetch each cited page again. A model reads only those whose text has changed."""
    found = Rechecked(AGENT_ID, task.question, "done")
    cited = {name for claim in earlier.claims for name in claim.finding_ids}
    by_page: dict[str, list[Finding]] = {}
    for finding in (f for f in earlier.findings if f.finding_id in cited):
        by_page.setdefault(finding.source_url, []).append(finding)
    changed, gone = [], []
    for url, findings in by_page.items():
        page, span_id = await task.tools.page(url)
        if page is None and task.tools.is_out_of_reach(url):
            task.notes.append(f"{url} could not be fetched, so its claims were not checked again.")
            _keep_unchecked(task, found, findings, span_id)
        elif page is None:
            gone.append(url)
        elif all(finding.page_hash == page.hash for finding in findings):
            found.unchanged[url] = page.hash
            _keep(task, found, findings, page, span_id)
        else:
            changed.append(url)
            await _reread(task, found, findings, page, span_id, earlier.unanswered)
    for url, hash_ in pages_seen(earlier).items():
        if url not in by_page and task.tools.corpus_hash(url) == hash_:
            found.unchanged[url] = hash_
    found.changed = changed + gone
    await task.trace.decision("sources", changed=changed, gone=gone, unchanged=found.unchanged)
    followed = found.held.keys() | found.replaced.keys()
    lost = [f for own in by_page.values() for f in own if f.finding_id not in followed]
    found.findings = task.evidence.of(AGENT_ID)
    found.gaps = list(dict.fromkeys([*(f.topic or f.claim for f in lost), *found.follow_ups]))
    return found


def _keep(
    task: Task, found: Rechecked, findings: Sequence[Finding], page: Page, span_id: int
) -> None:
    """Carry over the findings whose quotes are still on the page."""
    for old in findings:
        said = old.model_dump(include={"topic", "claim", "quote", "confidence"})
        if new := task.evidence.add(AGENT_ID, page, span_id, **said):
            found.held[old.finding_id] = new.finding_id


def _keep_unchecked(
    task: Task, found: Rechecked, findings: Sequence[Finding], span_id: int
) -> None:
    for old in findings:
        found.held[old.finding_id] = name = f"{AGENT_ID}-{len(task.evidence.of(AGENT_ID)) + 1}"
        moved = {"agent_id": AGENT_ID, "finding_id": name, "fetch_span_id": span_id}
        task.evidence.restore([old.model_copy(update=moved)])


async def _reread(
    task: Task,
    found: Rechecked,
    findings: Sequence[Finding],
    page: Page,
    span_id: int,
    gaps: Sequence[str],
) -> None:
    """A quote that is still there may have been overtaken, so the model sees every finding."""
    shown = [
        {"id": f.finding_id, "topic": f.topic, "claim": f.claim, "quote": f.quote}
        | {"is_on_page": is_on_page(f.quote, page)}
        for f in findings
    ]
    room = task.caller.endpoints["worker"].context_tokens // 3
    payload = task.asked | {
        "page": page.model_dump(include={"url", "title", "date"}),
        "passages": take(_passages(page, findings, gaps), room, str),
        "findings": shown,
        "gaps": take(gaps, _SPARE_TOKENS, str),
    }
    check = None
    async with task.step("recheck", task.deadline(lead_shares=1)):
        tokens = _SPARE_TOKENS + 2 * count_tokens(to_json(shown))
        request = task.caller.request("worker", "recheck", payload, tokens)
        check = await task.caller.structured(request, PageCheck, task.research_ledger())
    if check is None:
        found.status = "failed"
        return
    old = {finding.finding_id: finding for finding in findings}
    overtaken = {said.replaces for said in check.findings}
    _keep(task, found, [f for f in findings if f.finding_id not in overtaken], page, span_id)
    for said in check.findings:
        was = old.get(said.replaces)
        fields = said.model_dump(exclude={"replaces"})
        fields["topic"] = was.topic if was else said.topic
        if not (new := task.evidence.add(AGENT_ID, page, span_id, **fields)):
            why = "the quote is not on that page"
            await task.trace.decision("reject", **fields, url=page.url, why=why)
        elif was:
            found.replaced.setdefault(was.finding_id, []).append(new.finding_id)
    found.follow_ups += filter(None, map(one_line, check.follow_ups))


def _passages(page: Page, findings: Sequence[Finding], gaps: Sequence[str]) -> list[str]:
    if count_tokens(page.text) <= _SHORT_PAGE_TOKENS:
        return [page.text]
    wanted = [(f.quote, 1) for f in findings] + [(f.topic, _PASSAGES_A_FINDING) for f in findings]
    wanted += [(gap, 1) for gap in gaps]
    found = (p for query, most in wanted for p in find_passages(page.text, query, most))
    return list(dict.fromkeys(passage.shown for passage in found))
