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
from research_system.pipeline.agent import ALREADY_NOTED, AgentOutcome, run_single_agent
from research_system.pipeline.assemble import assemble
from research_system.pipeline.clarify import clarify
from research_system.pipeline.follow_up import reuse
from research_system.pipeline.orchestrate import orchestrate
from research_system.pipeline.plan import SubQuestion, notes, plan, review
from research_system.pipeline.steps import count
from research_system.pipeline.task import Resources, Task, UserReply
from research_system.pipeline.triage import triage
from research_system.pipeline.update import check_earlier, update
from research_system.pipeline.workflow import run_workflow
from research_system.pipeline.write_up import write_up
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
    clarify: UserReply[str, str] | None = None,
    review: UserReply[list[SubQuestion], list[SubQuestion]] | None = None,
    update: Report | None = None,
) -> Report:
    """Research a question and return a cited report.

    `sources` limits it to some collections or domains, in place of `config.sources`. `files` are
    documents to search beside the corpus or the web, or alone where the config names neither.

    `clarify` is called with one question for the user, if theirs is ambiguous. `review` is called
    with the plan before any research, and may return an edited one. `update` is an earlier report
    on the same question, which is brought up to date.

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
    check_options(mode, clarify=bool(clarify), review=bool(review), update=bool(update))
    paths = [Path(file) for file in ([files] if isinstance(files, str | Path) else files or ())]
    if update and update.sources and not config.sources:
        config = config.model_copy(update={"sources": tuple(update.sources)})
    resources = await asyncio.to_thread(load_resources, config, paths)
    task = Task(question.strip(), config, resources)
    task.ask_user, task.review_plan, task.updates = clarify, review, update
    if update:
        check_earlier(task, update)
    return await run(task, mode)


def check_options(mode: Mode, *, clarify: bool, review: bool, update: bool) -> None:
    """Raises `InputError` for options that exclude each other."""
    if update and (clarify or review or mode != "auto"):
        raise InputError("An update keeps its question and has no mode or plan; leave those out.")
    if review and mode == "workflow":
        raise InputError("The mode workflow has no plan to review.")


async def run(task: Task, mode: Mode, *, triage_only: bool = False) -> Report:
    claims: list[Claim] = []
    unanswered: list[str] = []
    async with task.trace.span("task", "research", mode=mode):
        if task.updates:
            claims, unanswered = await update(task, task.updates)
        else:
            if task.config.clarify or task.ask_user:
                await clarify(task)
            task.triage_route = await task.unit(
                "triage", task.ledger, Route | None, partial(triage, task)
            )
        if not (triage_only or task.updates):
            reused = await reuse(task)
            outcomes = await _investigate(task, mode, reused.findings)
            outcomes += [reused] if reused.findings else []
            task.notes += [outcome.note for outcome in outcomes if outcome.note]
            claims, unanswered = await write_up(task, outcomes)
    return assemble(task, claims, unanswered)


async def _investigate(task: Task, mode: Mode, known: list[Finding]) -> list[AgentOutcome]:
    """Research on the chosen route. Only `auto` may change its mind, and only once."""
    if mode == "workflow":
        task.route = "single"
        return [await task.unit("a", task.ledger, AgentOutcome, partial(run_workflow, task))]
    if task.review_plan:
        proposed = await _plan(task, known)
        steps = await task.unit(
            "review", task.ledger, list[SubQuestion], partial(review, task, proposed)
        )
        kept = {step.text for step in steps}
        task.assumptions += [
            f"Not in the plan as reviewed: {s.text}" for s in proposed if s.text not in kept
        ]
        if mode == "single":
            return [await _single_agent(task, known, hand_off=False, steps=steps)]
        task.route = "multi"
        return await orchestrate(task, steps)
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


async def _single_agent(
    task: Task, known: Sequence[Finding], *, hand_off: bool, steps: Sequence[SubQuestion] = ()
) -> AgentOutcome:
    task.route = "single"
    told = {
        ALREADY_NOTED: notes(known, task.config.workers.return_tokens),
        "plan": [step.text for step in steps],
    }
    brief = task.asked | {key: own for key, own in told.items() if own}
    return await run_single_agent(task, brief, hand_off=hand_off)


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
    corpus.prepare(config.tools.embeddings)
    return Resources(endpoints, prompts, corpus)
