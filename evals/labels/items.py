"""A run's claims, or its facts with their reports, in the one form in which they are labelled."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evals.reading.cues import split_attribution
from evals.runs import facts
from evals.runs.folder import Run
from evals.stats.correction import fact_weights
from research_system.errors import InputError
from research_system.files import digest

# The pipeline quotes nothing but its own notes, and one about a worker gives the arm away.
_NOTE = re.compile(r"^> .*\n+", re.MULTILINE)


def blinded(run: Run, markdown: str) -> str:
    """A report without the pipeline's notes, which would tell which arm wrote it."""
    return (markdown if run.manifest.agent else _NOTE.sub("", markdown)).strip()


@dataclass(frozen=True)
class Judged:
    """One verdict of the judge. As in `research judge`, a fact is a claim, its report evidence."""

    question_id: str
    repeat: int
    content: str
    """A hash of what is to be decided, the same for copies in other repeats and arms."""
    claim: str = ""
    context: tuple[str, ...] = ()
    evidence: str = ""
    """Empty where there is nothing to read. The answer is then no, by rule."""
    verdict: bool | None = False
    weight: float = 1.0
    """Its part in the metric."""
    fact_weight: float = 1.0
    """As its checklist gives it."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What else `research calibrate` needs to ask a judge the same."""


def judged_claims(folder: Path, run: Run) -> list[Judged]:
    return [
        Judged(
            row.id,
            row.repeat,
            digest(row.id, row.claim, row.evidence, *row.context),
            # As for the judge: "According to a.example (2026-01-02)" is ours, and in no evidence.
            split_attribution(row.claim)[1],
            tuple(row.context),
            row.evidence,
            row.supported,
            details={"context": row.context},
        )
        for row in run.claims
    ]


def judged_facts(folder: Path, run: Run) -> list[Judged]:
    """Every fact of every task. One that crashed before it was graded has one row, with no text."""
    if not ((folder / facts.NAME).is_file() or any(report.markdown for report in run.reports)):
        raise InputError(
            f"{folder}: it holds no reports. If it is an accepted baseline, label the run that it"
            " was made from, and accept that again."
        )
    by_task = defaultdict(list)
    for row in facts.read_facts(folder):
        by_task[row.id, row.repeat].append(row)
    reports = {(report.id, report.repeat): report for report in run.reports}
    scores = run.scores.reindex(columns=["question_id", "repeat", "facts", "fact_recall"])
    found: list[Judged] = []
    for id, repeat, expected, recall in scores.itertuples(index=False):
        rows, report = by_task[id, repeat], reports.get((id, repeat))
        if len(rows) < expected or (recall > 0 and not rows) or (rows and not report):
            raise InputError(
                f"{folder}: {facts.NAME} or reports.jsonl lacks rows of question {id}, repeat"
                f" {repeat}; restore the file. {facts.how_to_regrade(folder)}"
            )
        if not (rows and report):
            found += [Judged(id, repeat, digest(id))] if recall == 0 else []
            continue
        shown = digest(text := blinded(run, report.markdown))
        found += [
            Judged(
                id,
                repeat,
                digest(id, row.fact, shown),
                row.fact,
                (report.question, *_other_names(row)),
                text,
                row.recalled,
                fact_weight=row.weight,
                details={"question": report.question}
                | row.model_dump(include={"subject", "aliases", "values"}, exclude_defaults=True),
            )
            for row in rows
        ]
    weights = fact_weights(
        [row.question_id for row in found],
        [row.repeat for row in found],
        [row.fact_weight for row in found],
    )
    return [replace(row, weight=w) for row, w in zip(found, weights.tolist(), strict=True)]


def _other_names(row: facts.FactRow) -> list[str]:
    """The judge is told a subject's aliases, so the labeller must be too."""
    if not (row.subject and row.aliases):
        return []
    return [f"{row.subject} is also called {' or '.join(row.aliases)}."]
