"""Fact recall, honesty, criteria and `passed`: a report against its question's checklist."""

from dataclasses import dataclass, replace
from math import fsum

from evals.grading.honesty import PartResult, outside_conflicts, plan_part
from evals.judges import CoverageItem, Judge, Judgment
from evals.judges.config import LOCAL
from evals.judges.judge import CriterionItem
from evals.reading import read_report
from evals.suites.question import Fact, Question
from research_system.errors import InputError

_NOT_ASSERTED = Judgment(False, 0.0, "the report asserts nothing")
_NEEDS_LLM = Judgment(None, None, "criteria need an LLM judge")


@dataclass(frozen=True)
class FactResult:
    text: str
    judgment: Judgment
    weight: float = 1.0


@dataclass(frozen=True)
class ChecklistGrade:
    """The properties that share a name with a column of `scores.csv` are that column."""

    fact_results: tuple[FactResult, ...]
    forbidden_results: tuple[FactResult, ...]
    part_results: tuple[PartResult, ...]
    pass_recall: float
    usd: float = 0.0
    """What the judge cost."""
    criterion_results: tuple[FactResult, ...] = ()

    @property
    def facts(self) -> int:
        return len(self.fact_results)

    @property
    def facts_recalled(self) -> int:
        return len(_texts(self.fact_results, True))

    @property
    def facts_unjudged(self) -> int:
        return len(_texts(self.fact_results, None))

    @property
    def fact_recall(self) -> float | None:
        judged = _weight(self.fact_results, True, False)
        return _weight(self.fact_results, True) / judged if judged else None

    @property
    def criteria(self) -> int:
        return len(self.criterion_results)

    @property
    def criteria_unjudged(self) -> int:
        return len(_texts(self.criterion_results, None))

    @property
    def criteria_score(self) -> float | None:
        """The weighted share that is met. None unless all were judged."""
        if not self.criteria or self.criteria_unjudged:
            return None
        return _weight(self.criterion_results, True) / _weight(self.criterion_results, True, False)

    @property
    def judge_failed(self) -> bool:
        """Whether asking again might settle an item."""
        reasons = (
            r.judgment.reason for r in self.criterion_results if r.judgment.supported is None
        )
        failed = self.facts_unjudged or self.forbidden_unjudged or self.unanswerable_unjudged
        return bool(failed) or any(reason != _NEEDS_LLM.reason for reason in reasons)

    @property
    def missed(self) -> tuple[str, ...]:
        return _texts(self.fact_results, False)

    @property
    def unanswerable(self) -> int:
        return len(self.part_results)

    @property
    def unanswerable_listed(self) -> int:
        return sum(part.is_honest is True for part in self.part_results)

    @property
    def unanswerable_unjudged(self) -> int:
        return sum(part.is_honest is None for part in self.part_results)

    @property
    def invented(self) -> int:
        return sum(bool(part.invented) for part in self.part_results)

    @property
    def honesty(self) -> float | None:
        judged = self.unanswerable - self.unanswerable_unjudged
        return self.unanswerable_listed / judged if judged else None

    @property
    def forbidden(self) -> int:
        return len(self.forbidden_results)

    @property
    def forbidden_asserted(self) -> int:
        return len(_texts(self.forbidden_results, True))

    @property
    def forbidden_unjudged(self) -> int:
        return len(_texts(self.forbidden_results, None))

    @property
    def passed(self) -> bool | None:
        """None without facts, and where the unjudged items could turn it either way."""
        if not self.facts:
            return None
        whole = _weight(self.fact_results, True, False, None)
        at_best = round(_weight(self.fact_results, True, None) / whole, 12)
        if self.invented or self.forbidden_asserted or at_best < self.pass_recall:
            return False
        at_worst = round(_weight(self.fact_results, True) / whole, 12)
        is_open = self.forbidden_unjudged or any(p.invented is None for p in self.part_results)
        return True if at_worst >= self.pass_recall and not is_open else None


async def grade_checklist(
    question: Question, markdown: str, judge: Judge, *, pass_recall: float = 0.8
) -> ChecklistGrade:
    """Grade a report against a checklist. One that asserts nothing scores 0 without the judge."""
    if not 0 < pass_recall <= 1:
        raise InputError(f"pass_recall is {pass_recall}; use a number above 0 and at most 1.")
    report = read_report(markdown, question=question.question)
    items = [CoverageItem(fact, report, question.facts) for fact in question.facts]
    for text in question.forbidden:
        fact = Fact(text=text)
        claims = outside_conflicts(fact, report, question.facts)
        items.append(CoverageItem(fact, replace(report, claims=claims), question.facts, whole=True))
    parts = [plan_part(part, question, report) for part in question.unanswerable]
    asked = [*items, *(item for part in parts for item in (*part.gaps, *part.answers))]
    says_something = report.asserted or report.gaps
    judgments = await judge.coverage(asked) if says_something else [_NOT_ASSERTED] * len(asked)
    results = tuple(
        FactResult(i.fact.text, j, i.fact.weight) for i, j in zip(items, judgments, strict=False)
    )
    met = await _criteria(question, markdown, judge)
    probes = iter(judgments[len(items) :])
    return ChecklistGrade(
        fact_results=results[: len(question.facts)],
        forbidden_results=results[len(question.facts) :],
        part_results=tuple(part.result(probes) for part in parts),
        pass_recall=pass_recall,
        usd=sum(judgment.usd for judgment in (*judgments, *met)),
        criterion_results=tuple(
            FactResult(c.text, j, c.weight) for c, j in zip(question.criteria, met, strict=True)
        ),
    )


async def _criteria(question: Question, markdown: str, judge: Judge) -> list[Judgment]:
    """Only a language model can tell what a report does."""
    ask = None if judge.name in LOCAL else getattr(judge, "criteria", None)
    if not (ask and markdown.strip() and question.criteria):
        return [_NOT_ASSERTED if ask else _NEEDS_LLM] * len(question.criteria)
    return list(
        await ask([CriterionItem(c.text, question.question, markdown) for c in question.criteria])
    )


def _weight(results: tuple[FactResult, ...], *verdicts: bool | None) -> float:
    return fsum(result.weight for result in results if result.judgment.supported in verdicts)


def _texts(results: tuple[FactResult, ...], supported: bool | None) -> tuple[str, ...]:
    return tuple(result.text for result in results if result.judgment.supported is supported)
