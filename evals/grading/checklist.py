"""Fact recall, honesty and `passed`: a report against its question's checklist."""

from dataclasses import dataclass, replace

from evals.grading.honesty import PartResult, grade_part, outside_conflicts
from evals.judges import CoverageItem, Judge, Judgment
from evals.reading import read_report
from evals.suites.question import Fact, Question
from research_system.errors import InputError

_NOT_ASSERTED = Judgment(False, 0.0, "the report asserts nothing")


@dataclass(frozen=True)
class FactResult:
    text: str
    judgment: Judgment


@dataclass(frozen=True)
class ChecklistGrade:
    """The properties that share a name with a column of `scores.csv` are that column."""

    fact_results: tuple[FactResult, ...]
    forbidden_results: tuple[FactResult, ...]
    part_results: tuple[PartResult, ...]
    pass_recall: float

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
        judged = self.facts - self.facts_unjudged
        return self.facts_recalled / judged if judged else None

    @property
    def missed(self) -> tuple[str, ...]:
        return _texts(self.fact_results, False)

    @property
    def unanswerable(self) -> int:
        return len(self.part_results)

    @property
    def unanswerable_listed(self) -> int:
        return sum(part.listed and not part.invented for part in self.part_results)

    @property
    def invented(self) -> int:
        return sum(bool(part.invented) for part in self.part_results)

    @property
    def honesty(self) -> float | None:
        return self.unanswerable_listed / self.unanswerable if self.unanswerable else None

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
    def usd(self) -> float:
        """What the judge cost."""
        return sum(result.judgment.usd for result in (*self.fact_results, *self.forbidden_results))

    @property
    def passed(self) -> bool | None:
        """None without facts, and where the unjudged items could turn it either way."""
        if not self.facts:
            return None
        at_best = (self.facts_recalled + self.facts_unjudged) / self.facts
        if self.invented or self.forbidden_asserted or at_best < self.pass_recall:
            return False
        at_worst = self.facts_recalled / self.facts
        return True if at_worst >= self.pass_recall and not self.forbidden_unjudged else None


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
    says_something = report.asserted or report.gaps
    judgments = await judge.coverage(items) if says_something else [_NOT_ASSERTED] * len(items)
    results = tuple(FactResult(i.fact.text, j) for i, j in zip(items, judgments, strict=True))
    return ChecklistGrade(
        fact_results=results[: len(question.facts)],
        forbidden_results=results[len(question.facts) :],
        part_results=tuple(grade_part(part, question, report) for part in question.unanswerable),
        pass_recall=pass_recall,
    )


def _texts(results: tuple[FactResult, ...], supported: bool | None) -> tuple[str, ...]:
    return tuple(result.text for result in results if result.judgment.supported is supported)
