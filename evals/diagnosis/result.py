"""The diagnosis of one run."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from math import nan
from typing import Any

import pandas as pd

from evals.diagnosis.stages import CAUSES, LABELS, STAGES, LossStage, LostFact
from evals.diagnosis.walk import FactTracer
from evals.judges import Judge, load_judge
from evals.runs.manifest import Manifest
from evals.runs.traces import TraceRow
from evals.stats.tables import count
from research_system.errors import InputError
from research_system.tools.corpus import Corpus

FORMAT_VERSION = 1

_TASK = ["question_id", "repeat"]
_COUNTS = [*_TASK, "group", "facts", "facts_unjudged", *STAGES]
_LOSSES = [*_TASK, "kind", "fact", *(field.name for field in fields(LostFact))]


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """Where a run lost the facts that it missed. In a notebook it shows as its funnel."""

    counts: pd.DataFrame
    """A row for each task: its facts, those unjudged, and those lost at each stage.

    Where facts have weights, `recall_STAGE` is the part of fact recall that the stage lost.
    """
    losses: pd.DataFrame
    """A row for each missed fact, with its stage, cause and evidence."""

    @property
    def missed(self) -> int:
        return len(self.losses)

    @property
    def unjudged(self) -> int:
        return int(self.counts["facts_unjudged"].sum())

    @property
    def judged(self) -> int:
        return int(self.counts["facts"].sum()) - self.unjudged

    @property
    def stages(self) -> dict[LossStage, int]:
        """They add up to `missed`."""
        return {stage: int(self.counts[stage].sum()) for stage in STAGES}

    @property
    def funnel(self) -> pd.DataFrame:
        """The judged facts that each stage lost, and those that were left after it."""
        lost = pd.Series(self.stages).rename_axis("stage")
        return pd.DataFrame({"lost": lost, "left": self.judged - lost.cumsum()})

    @property
    def causes(self) -> pd.DataFrame:
        """Each cause with what to change, the one that lost most facts first."""
        rows = [
            (stage, cause, len(facts), *CAUSES[str(cause)])
            for (stage, cause), facts in self.losses.groupby(["stage", "cause"])
        ]
        table = pd.DataFrame(rows, columns=["stage", "cause", "facts", "what", "change"])
        return table.sort_values("facts", ascending=False, kind="stable", ignore_index=True)

    @property
    def summary(self) -> str:
        if not self.judged:
            return "No fact was judged, so there is nothing to diagnose."
        said = f"{self.missed:,} of {count(self.judged, 'judged fact')} missed."
        if self.missed:
            stage = max(STAGES, key=self.stages.__getitem__)
            said += f" The largest loss: {self.stages[stage]:,} {LABELS[stage].lower()}."
        if crashed := int((self.losses["cause"] == "crashed").sum()):
            said += f" Crashed tasks took {crashed:,} of the missed facts."
        if self.unjudged:
            said += f" Left out: {count(self.unjudged, 'fact')} on which the judge failed."
        return said

    def to_dict(self, *, losses: bool = True) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "summary": self.summary,
            "judged": self.judged,
            "unjudged": self.unjudged,
            "missed": self.missed,
            "stages": self.stages,
            "causes": _records(self.causes),
        } | ({"losses": _records(self.losses)} if losses else {})

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.funnel}"

    def _repr_html_(self) -> str:
        return f"<p>{self.summary}</p>{self.funnel.to_html()}"


def diagnose_rows(rows: Iterable[TraceRow], walker: FactTracer) -> Diagnosis:
    counts: list[list[object]] = []
    losses: list[dict[str, object]] = []
    shares: list[list[float]] = []
    is_weighted = False
    for row in rows:
        question, lost = row.question, walker.losses(row)
        stages = [loss.stage for loss in lost.values()]
        task = [row.id, row.repeat, question.group, len(row.recalled), row.recalled.count(None)]
        counts.append([*task, *map(stages.count, STAGES)])
        weights = [fact.weight for fact in question.facts]
        judged = sum(w for w, r in zip(weights, row.recalled, strict=False) if r is not None) or nan
        shares.append(
            [sum(weights[at] for at in lost if lost[at].stage == s) / judged for s in STAGES]
        )
        is_weighted = is_weighted or len(set(weights)) > 1
        losses += [
            {"question_id": row.id, "repeat": row.repeat, "kind": question.kind}
            | {"fact": question.facts[at].text}
            | asdict(loss)
            for at, loss in lost.items()
        ]
    found = pd.DataFrame(losses, columns=_LOSSES).astype({"span_id": "Int64"})
    table = pd.DataFrame(counts, columns=_COUNTS)
    if is_weighted:
        table[[f"recall_{stage}" for stage in STAGES]] = shares
    return Diagnosis(table, found)


def stage_counts(rows: Iterable[TraceRow], corpus: Corpus, manifest: Manifest) -> pd.DataFrame:
    """For each task, how many facts each stage lost. `stage_difference` compares two of these."""
    if corpus.hash != manifest.suite.corpus_hash:
        raise InputError(f"{manifest.suite.name}: these are not the pages that the run had.")
    return diagnose_rows(rows, FactTracer(corpus, judge_of(manifest))).counts


def judge_of(manifest: Manifest) -> Judge:
    """The run's judge, with the thresholds that it had. Its card's file may be gone."""
    card = manifest.judge.card
    used = {f"{task}_threshold": of.threshold for task, of in card.tasks.items()} if card else {}
    own = used if manifest.judge.config.card else {}
    return load_judge(manifest.judge.config.model_copy(update={"card": None, **own}))


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
