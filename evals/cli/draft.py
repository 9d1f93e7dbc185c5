"""`research draft`."""

import shlex
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, ConfigFile, JudgeName, ModelName, Sets
from evals.terminal import show, show_json, tell

if TYPE_CHECKING:
    from evals.curation.drafting.drafter import Draft

_QUIET_SECONDS = 3


def draft(
    documents: Annotated[Path, Argument(metavar="DOCUMENTS", help="A folder of documents.")],
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="The suite's folder.")],
    model: ModelName = None,
    questions: Annotated[int, Option(min=1, max=5_000, metavar="N", help="How many.")] = 150,
    judge: JudgeName = None,
    max_total_usd: Annotated[
        float, Option(min=0, metavar="USD", help="The cap for the model and the judge together.")
    ] = 10.0,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Draft a suite from your documents, as a spreadsheet to review.

    Every fact has a quote that is in its source. The same command resumes, or adds questions.
    """
    from evals.curation.drafting.by_model import ModelWriter
    from evals.curation.drafting.by_rule import RuleWriter
    from evals.curation.drafting.drafter import Drafter
    from evals.curation.drafting.folder import (
        SHEET,
        bring_documents,
        require_replaceable,
        write_draft,
    )
    from evals.curation.drafting.journal import DraftJournal, Row
    from evals.curation.drafting.proposal import MIX
    from evals.judges import judge_config, load_judge
    from evals.judges.choice import choose_judge
    from evals.judges.spending import SpendCap, judging_under
    from evals.runner.planned import locked
    from evals.runs.preparation import given_settings, pipeline_config
    from evals.runs.project import config_for
    from evals.suites.catalog import BUNDLED
    from research_system import InputError
    from research_system.background import run_blocking
    from research_system.config import EMBEDDED_MODEL
    from research_system.models.catalog import open_endpoints
    from research_system.tools.corpus import load_corpus

    settings = given_settings(config_for(config, out), sets, model=model, judge=judge)
    own = pipeline_config(settings)
    by_rule = open_endpoints(own)["lead"].config.name == EMBEDDED_MODEL
    chosen, judge_note = choose_judge(judge_config(settings), [[own.model_for("lead")]])
    loaded = load_judge(chosen)
    with locked(out):
        journal = DraftJournal(out)
        require_replaceable(out, journal)
        corpus = load_corpus(bring_documents(documents.expanduser(), out, journal), warn=False)
        spent = sum(row.usd for row in journal.rows)
        cap = SpendCap(max_total_usd, spent, lambda usd: journal.add(Row(usd=usd)))
        writer = RuleWriter(corpus) if by_rule else ModelWriter(own, corpus, cap)
        limit = "" if by_rule else f", for at most {max_total_usd:g} USD"
        tell(f"{writer.name} drafts from {len(corpus.pages):,} documents{limit}. {judge_note}")
        told = time.monotonic()

        def on_progress(so_far: "Draft") -> None:
            nonlocal told
            if time.monotonic() - told > _QUIET_SECONDS:
                told = time.monotonic()
                dropped = so_far.dropped.total()
                tell(f"{len(so_far.kept)}/{questions} kept, {dropped} dropped, {cap.spent:.2f} USD")

        async def work() -> "Draft":
            with judging_under(cap):
                drafter = Drafter(corpus, writer, loaded, journal, is_free=by_rule)
                return await drafter.draft(questions, on_progress)

        made = run_blocking(work())
        reasons = ", ".join(f"{n:,} {why}" for why, n in made.dropped.most_common())
        dropped = f" Dropped: {reasons}." if reasons else ""
        if not made.kept:
            raise InputError(f"No question was drafted: {made.shortfall}.{dropped}")
        write_draft(out, made.kept, writer.name, journal)

    shapes = Counter(proposal.shape for proposal in made.kept)
    used = len({fact.source for proposal in made.kept for fact in proposal.facts})
    if as_json:
        counts = {"questions": len(made.kept), "shapes": shapes, "dropped": made.dropped}
        rest = {"documents_used": used, "shortfall": made.shortfall or None, "usd": cap.spent}
        show_json({"format_version": 1, "folder": str(out)} | counts | rest)
        return
    cost = "" if by_rule else f" The draft has cost {cap.spent:.2f} USD."
    mix = ", ".join(f"{shapes[shape]:,} {shape}" for shape in MIX)
    show(f"Wrote {len(made.kept):,} questions to {out / SHEET}: {mix}.")
    show(f"They cite {used:,} of {len(corpus.pages):,} documents.{cost}{dropped}")
    if made.shortfall:
        show(f"That is fewer than {questions:,}, because {made.shortfall}.")
    show("They are model-written. Read them, and correct or delete rows. Then:")
    show(f"research run --suite {shlex.quote('./' * (str(out) in BUNDLED) + str(out))}")
