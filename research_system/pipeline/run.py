"""The pipeline from question to report."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from research_system.config import Config, Mode, Route
from research_system.documents.attachments import check_attachments
from research_system.errors import InputError
from research_system.evidence import Finding
from research_system.models.catalog import open_endpoints
from research_system.pipeline.agent import ALREADY_NOTED, AgentOutcome, Assignment, run_agent
from research_system.pipeline.assemble import assemble
from research_system.pipeline.follow_up import reuse
from research_system.pipeline.orchestrate import orchestrate
from research_system.pipeline.plan import SubQuestion, notes, plan
from research_system.pipeline.pool import BudgetPool
from research_system.pipeline.steps import count
from research_system.pipeline.synthesize import synthesize
from research_system.pipeline.task import Resources, Task
from research_system.pipeline.triage import triage
from research_system.pipeline.verify import verify
from research_system.pipeline.workflow import run_workflow
from research_system.prompts import Prompts
from research_system.report import Claim, Report
from research_system.tools.corpus import Corpus, load_corpus

MAX_QUESTION_CHARS = 8_000


async def research(
    question: str,
    config: Config | None = None,
    *,
    mode: Mode = "auto",
    sources: str | Sequence[str] = (),
    files: str | Path | Sequence[str | Path] = (),
) -> Report:
    """Research a question and return a cited report.

    `sources` limits it to some collections or domains, in place of `config.sources`. `files` are
    documents to search beside the corpus or the web, or alone where the config names neither.

    Limits and model faults give a report with another `status`, not an exception. Bad settings
    raise `InputError` before any call, and a provider that refuses the key raises `FatalError`.

        report = await research("Who founded Paylane?", config=Config(corpus="pages.jsonl"))
    """
    config = config or Config()
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(
            f"The question is longer than {MAX_QUESTION_CHARS:,} characters; attach long text as"
            " a file."
        )
    if not question.strip():
        raise InputError("The question is empty.")
    if mode not in get_args(Mode):
        raise InputError(f'mode is {mode!r}; use "auto", "single", "multi" or "workflow".')
    if names := [sources] if isinstance(sources, str) else list(sources or ()):
        if not all(name.strip() for name in names):
            raise InputError("sources: a name is empty; give a collection or a domain.")
        config = config.model_copy(update={"sources": tuple(name.strip() for name in names)})
    paths = [Path(file) for file in ([files] if isinstance(files, str | Path) else files or ())]
    resources = await asyncio.to_thread(load_resources, config, paths)
    return await run(Task(question.strip(), config, resources), mode)


async def run(task: Task, mode: Mode, *, triage_only: bool = False) -> Report:
    claims: list[Claim] = []
    unanswered: list[str] = []
    async with task.trace.span("task", "research", mode=mode):
        task.triage_route = await task.unit(
            "triage", task.ledger, Route | None, partial(triage, task)
        )
        if not triage_only:
            reused = await reuse(task)
            outcomes = await _investigate(task, mode, reused.findings)
            outcomes += [reused] if reused.findings else []
            task.notes += [outcome.note for outcome in outcomes if outcome.note]
            claims, unanswered = await _write_up(task, outcomes)
    return assemble(task, claims, unanswered)


async def _investigate(task: Task, mode: Mode, known: list[Finding]) -> list[AgentOutcome]:
    """Research on the chosen route. Only `auto` may change its mind, and only once."""
    if mode == "workflow":
        task.route = "single"
        return [await task.unit("a", task.ledger, AgentOutcome, partial(run_workflow, task))]
    auto = mode == "auto"
    if mode == "multi" or (auto and task.triage_route == "multi"):
        task.route = "multi"
        steps = await _plan(task, known)
        if not auto or count(steps) >= task.config.plan.min_subquestions:
            return await orchestrate(task, steps)
        await task.trace.decision("fallback", to="single", subquestions=count(steps))
        return [await _single_agent(task, known, hand_off=False)]
    alone = await _single_agent(task, known, hand_off=auto)
    if not alone.handed_off:
        return [alone]
    await task.trace.decision("fallback", to="multi", findings=len(alone.findings))
    task.route, alone.gaps = "multi", []
    return [alone, *await orchestrate(task, await _plan(task, alone.findings + known))]


async def _plan(task: Task, known: Sequence[Finding]) -> list[SubQuestion]:
    steps = await task.unit("plan", task.ledger, list[SubQuestion], partial(plan, task, known))
    # Without a plan the question is the only step. Not validated: it may itself hold "{item}".
    return steps or [SubQuestion.model_construct(id=1, text=task.question)]


async def _single_agent(task: Task, known: Sequence[Finding], *, hand_off: bool) -> AgentOutcome:
    task.route = "single"
    noted = notes(known, task.config.workers.return_tokens)
    ledger = task.research_ledger()
    assignment = Assignment(
        agent_id="a",
        brief=task.asked | ({ALREADY_NOTED: noted} if noted else {}),
        ledger=ledger,
        pool=BudgetPool(task, {"a": ledger}, is_last=True),
        max_steps=task.config.single.max_steps,
        deadline=task.deadline(lead_shares=1),
        hand_off=hand_off,
    )
    return await run_agent(task, assignment)


async def _write_up(task: Task, outcomes: Sequence[AgentOutcome]) -> tuple[list[Claim], list[str]]:
    """The report's claims, and the parts of the question that it leaves unanswered."""
    written, unanswered = await task.unit(
        "synthesis", task.ledger, tuple[list[Claim], list[str]], partial(synthesize, task, outcomes)
    )
    claims = await task.unit(
        "verification", task.ledger, list[Claim], partial(verify, task, written)
    )
    unanswered += _lost(outcomes, written, claims)
    if not (claims or unanswered):
        unanswered = [task.question]
    if task.config.report.unsupported == "mark":
        standing = {claim.claim_id: claim for claim in claims}
        claims = [standing.get(claim.claim_id, claim) for claim in written]
    return claims, unanswered


def _lost(
    outcomes: Sequence[AgentOutcome], written: Sequence[Claim], kept: Sequence[Claim]
) -> list[str]:
    """Parts that had findings and yet have no claim: the lead left them out, or the verifier."""
    in_draft, in_report = (
        {finding_id for claim in claims for finding_id in claim.finding_ids}
        for claims in (written, kept)
    )
    found = [(outcome, finding) for outcome in outcomes for finding in outcome.findings]
    used = {outcome.part for outcome, f in found if f.finding_id in in_draft}
    answered = {f.topic or outcome.question for outcome, f in found if f.finding_id in in_report}
    removed = [f.topic or outcome.question for outcome, f in found if f.finding_id in in_draft]
    left_out = [outcome.part for outcome, _ in found if outcome.part and outcome.part not in used]
    return left_out + [topic for topic in removed if topic not in answered]


def load_resources(config: Config, files: Sequence[Path] = ()) -> Resources:
    """Raises `InputError` for a model, prompt, corpus or source that cannot be used."""
    check_attachments(files)
    endpoints, prompts = open_endpoints(config), Prompts(config.prompts)
    # Someone who attaches a contract does not want it answered from the generated pages.
    alone = config.live or (files and not config.corpus)
    corpus = (Corpus([]) if alone else load_corpus(config.corpus)).with_files(files)
    if config.live:
        from research_system.tools.web import check_web

        check_web(config)
    else:
        corpus.within(config.sources)
    corpus.prepare()
    return Resources(endpoints, prompts, corpus)
