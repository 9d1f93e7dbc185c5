"""The two things that can be labelled, under the names of the judge's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evals.judges.judge import JudgeTask
from evals.labels.items import Judged, judged_claims, judged_facts
from evals.runs.folder import Run
from evals.stats.correction import CorrectedMetric


@dataclass(frozen=True)
class LabelTask:
    name: JudgeTask
    metric: CorrectedMetric
    noun: str
    """What one label is given to. Its first letter starts every id."""
    answer: str
    """What yes means, and the sheet's column for it."""
    context: str
    evidence: str
    """These two are what a labeller's screen and sheet call an item's other parts."""
    rule: str
    nothing: str
    """Why a run can have nothing to label."""
    folder: str
    """Where its draw and labels are kept, inside the run's or the comparison's folder."""
    read: Callable[[Path, Run], list[Judged]]
    by_weight: bool = False
    """Whether an item is drawn in proportion to its part in the metric. Else all are alike."""

    @property
    def title(self) -> str:
        return self.metric.replace("_", " ")

    @property
    def short(self) -> str:
        """The metric in one word, as in JSON."""
        return self.metric.partition("_")[2]

    @property
    def flags(self) -> list[str]:
        """What selects it on the command line."""
        return [] if self.name == "support" else ["--task", self.name]


SUPPORT = LabelTask(
    name="support",
    metric="citation_precision",
    noun="claim",
    answer="supported",
    context="context",
    evidence="evidence",
    rule="Say yes when the evidence alone supports all of the claim: every name, number and date."
    " Say no when it supports only a part, or none, even if you know the claim to be true.",
    nothing="no claim cites any evidence",
    folder="labels",
    read=judged_claims,
)
COVERAGE = LabelTask(
    name="coverage",
    metric="fact_recall",
    noun="fact",
    answer="covered",
    context="question",
    evidence="report",
    rule="Say yes when the report states the fact, in any words; of a long fact, its main part is"
    " enough. Say no when the fact is missing, has another value or subject, is denied, or is only"
    " a guess or marked unverified. Citations do not matter.",
    nothing="no report was graded against a checklist of facts",
    folder="labels/coverage",
    read=judged_facts,
    by_weight=True,
)
TASKS = {task.name: task for task in (SUPPORT, COVERAGE)}
