"""`research ask`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evals.cli.options import AsJson, ConfigFile, MaxUsd, ModeChoice, ModelName, Sets
from evals.terminal import show, show_json, tell


def ask(
    question: Annotated[str, Argument(metavar="QUESTION")],
    corpus: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A folder of documents, or a corpus.jsonl.  [default: the generated one]",
        ),
    ] = None,
    files: Annotated[
        list[Path] | None,
        Option(
            "--file",
            metavar="FILE",
            help="A document to search beside --corpus, or alone without it. Repeatable.",
        ),
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option("--source", metavar="NAME", help="Use only this collection or domain. Repeatable."),
    ] = None,
    mode: Annotated[ModeChoice, Option(help="auto follows triage.")] = ModeChoice.auto,
    clarify: Annotated[
        bool, Option("--clarify", help="Ask you one question first, if yours is ambiguous.")
    ] = False,
    review: Annotated[
        bool, Option("--review", help="Show the plan, and let you edit it before the research.")
    ] = False,
    update: Annotated[
        Path | None,
        Option(metavar="EARLIER.json", help="Bring a report of `ask --json` up to date."),
    ] = None,
    model: ModelName = None,
    max_usd: MaxUsd = None,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Research one question and print a cited report.

    Exits 1 when the model or live search failed, so that there is no report.
    """
    import asyncio

    from evals.cli import dialogue
    from evals.runs.preparation import given_settings, pipeline_config
    from evals.runs.project import config_for
    from research_system import research
    from research_system.report import read_report

    settings = given_settings(config_for(config), sets, model=model, max_usd=max_usd, corpus=corpus)
    chosen = pipeline_config(settings)
    work = research(
        question,
        chosen,
        mode=mode.value,
        sources=sources or (),
        files=files or (),
        clarify=dialogue.ask_back if clarify else None,
        review=partial(dialogue.review_plan, most=chosen.plan.max_subquestions) if review else None,
        update=read_report(update) if update else None,
    )
    report = asyncio.run(work)
    if as_json:
        show_json(report.model_dump(mode="json", exclude={"pages"}))
    else:
        show(report.markdown)
        if update:
            dialogue.list_changes(report.changes)
        tell(f"{report.status}, {report.mode}, {report.cost_usd:.4f} USD, {report.seconds:.1f} s")
    if report.status == "failed":
        raise Exit(1)
