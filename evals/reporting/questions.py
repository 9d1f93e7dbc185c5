"""Each question with both arms' reports, repeat by repeat."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from evals.reporting.arms import ArmNames, ArmTables
from evals.reporting.metrics import amount, score
from evals.runs.facts import FactRow
from evals.runs.folder import DEFAULT_ARMS, Run


@dataclass(frozen=True)
class TaskView:
    """One arm's run of one repeat."""

    score: float | None
    """Its value of the metric by which questions are ranked."""
    failed: bool
    details: str
    markdown: str
    recalled: Mapping[str, bool | None]
    """By the text of each fact."""


@dataclass
class QuestionView:
    id: str
    names: ArmNames
    kind: str = ""
    text: str = ""
    repeats: dict[int, dict[str, TaskView]] = field(default_factory=lambda: defaultdict(dict))

    def mean(self, arm: str) -> float | None:
        scores = [arms[arm].score for arms in self.repeats.values() if arm in arms]
        known = [value for value in scores if value is not None]
        return fmean(known) if known else None

    @property
    def difference(self) -> float | None:
        old, new = map(self.mean, self.names)
        return None if old is None or new is None else round(new - old, 10)

    @property
    def telling_repeat(self) -> int:
        """The repeat that differs most in the way that the question does, or else at all."""

        def telling(repeat: int) -> tuple[float, int, bool]:
            old, new = (self.repeats[repeat].get(arm) for arm in self.names)
            if not (old and new):
                return -math.inf, 0, False
            gap = 0.0 if old.score is None or new.score is None else new.score - old.score
            along = gap * math.copysign(1, self.difference) if self.difference else abs(gap)
            facts = sum(len(self.only_in(arm, repeat)) for arm in self.names)
            return round(along, 10), facts, old.markdown != new.markdown

        return max(sorted(self.repeats), key=telling)

    def only_in(self, arm: str, repeat: int) -> list[str]:
        """The facts that this arm's report has, and the other's was judged to lack."""
        tasks = self.repeats[repeat]
        own = tasks[arm].recalled if arm in tasks else {}
        others = [task.recalled for name, task in tasks.items() if name != arm]
        return [fact for fact in own if own[fact] and any(o.get(fact) is False for o in others)]

    @property
    def failed(self) -> bool:
        return any(attempt.failed for arms in self.repeats.values() for attempt in arms.values())


def question_views(
    baseline: Run,
    candidate: Run,
    names: ArmNames = DEFAULT_ARMS,
    metric: str = "fact_recall",
    facts: Sequence[Sequence[FactRow]] = ((), ()),
) -> list[QuestionView]:
    """The largest differences in `metric` come first. `facts` are the rows of each run."""
    views: dict[str, QuestionView] = {}
    tables = ArmTables.of(baseline.scores, candidate.scores, names).items()
    for (arm, scores), run, judged in zip(tables, (baseline, candidate), facts, strict=True):
        recalled: defaultdict[tuple[str, int], dict[str, bool | None]] = defaultdict(dict)
        for fact in judged:
            recalled[fact.id, fact.repeat][fact.fact] = fact.recalled
        reports = {(report.id, report.repeat): report for report in run.reports}
        for row in scores.to_dict("records"):
            question_id, repeat = row["question_id"], int(row["repeat"])
            view = views.setdefault(question_id, QuestionView(question_id, names))
            report = reports.get((question_id, repeat))
            view.kind = view.kind or row["kind"]
            view.text = view.text or (report.question if report else "")
            view.repeats[repeat][arm] = TaskView(
                score=None if math.isnan(row[metric]) else row[metric],
                failed=row["failed"] == 1,
                details=" · ".join(filter(None, [_details(row), report.error if report else None])),
                markdown=report.markdown if report else "",
                recalled=recalled[question_id, repeat],
            )
    return sorted(views.values(), key=lambda view: (-abs(view.difference or 0), view.id))


def _details(row: dict[Any, Any]) -> str:
    of = f"of {row['claims_cited']:,.0f} cited claims"
    parts = [
        (row["status"], row["status"].replace("_", " ")),
        (row["fact_recall"] >= 0, f"recall {score(row['fact_recall'])}"),
        (row["criteria_score"] >= 0, f"criteria {score(row['criteria_score'])}"),
        (row["passed"] >= 0, "passed" if row["passed"] else "not passed"),
        (row["claims_unsupported"] > 0, f"{row['claims_unsupported']:,.0f} {of} unsupported"),
        (row["claims_unjudged"] > 0, f"{row['claims_unjudged']:,.0f} {of} unjudged"),
        (row["invented"] > 0, "invented an answer"),
        (row["forbidden_asserted"] > 0, "asserted a forbidden statement"),
        (row["usd"] >= 0, f"{amount(row['usd'] if row['usd'] >= 0 else None)} USD"),
        (row["hit_cap"] == 1, "hit the cap"),
        (row["hit_other_limit"] == 1, "hit a step or time limit"),
    ]
    # A missing number is NaN, which fails each of these comparisons.
    return " · ".join(text for applies, text in parts if applies)
