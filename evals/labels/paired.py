"""The corrected difference of any two run folders, each with its own or its comparison's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evals.labels.figures import LabelledArm, corrected, labelled_run
from evals.labels.tasks import TASKS
from evals.runs.table import read_scores
from evals.stats import Corrected
from evals.stats.display import figure
from research_system.errors import InputError


@dataclass(frozen=True, repr=False, kw_only=True)
class CorrectedPair(Corrected):
    """Candidate minus baseline, with what each arm's figure is and rests on."""

    baseline_mean: float
    candidate_mean: float
    baseline_labels: int
    candidate_labels: int
    by_people: bool

    def _table(self) -> tuple[str, dict[str, str]]:
        by = "labels" if self.by_people else "model labels"
        return f"{self.metric}, corrected by {by}: candidate minus baseline", {
            "baseline": f"{figure(self.baseline_mean)} ({self.baseline_labels:,} labelled)",
            "candidate": f"{figure(self.candidate_mean)} ({self.candidate_labels:,} labelled)",
            "difference": figure(self.estimate, "+"),
            "95% interval": f"{figure(self.low, '+')} to {figure(self.high, '+')}",
        }


def corrected_pair(
    baseline: Path, candidate: Path, metric: str, ids: Mapping[str, str], seed: int = 0
) -> CorrectedPair | None:
    """On the questions that both runs have. `ids` renames the candidate's to the baseline's.

    None where neither has labels for the metric. Raises `InputError` where only one has.
    """
    task = next((task for task in TASKS.values() if task.metric == metric), None)
    if task is None:
        return None
    old, new = (
        labelled_run(path, task) if path.is_dir() else None for path in (baseline, candidate)
    )
    if old is None and new is None:
        return None
    if old is None or new is None:
        raise InputError(
            f"{candidate if old else baseline} has no labelled {task.noun}s, and a corrected"
            " difference needs them in both run folders."
        )
    before, after = (
        read_scores(path / "scores.csv")["question_id"] for path in (baseline, candidate)
    )
    shared = set(before) & {ids.get(id, id) for id in after}
    old, new = _on(old, shared, {}, baseline), _on(new, shared, ids, candidate)
    return CorrectedPair(
        **vars(corrected(old, new, seed=seed)),
        baseline_mean=corrected(old).estimate,
        candidate_mean=corrected(new).estimate,
        baseline_labels=old.labels,
        candidate_labels=new.labels,
        by_people=old.kind == new.kind == "person",
    )


def _on(arm: LabelledArm, questions: set[str], ids: Mapping[str, str], path: Path) -> LabelledArm:
    table = arm.table.assign(question_id=[ids.get(id, id) for id in arm.table["question_id"]])
    table = table[table["question_id"].isin(questions)]
    table.attrs["name"] = str(path)
    return replace(arm, table=table)
