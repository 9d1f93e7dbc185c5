"""What every judge is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

from evals.reading import ReadReport
from evals.suites.question import Fact
from research_system.errors import InputError
from research_system.files import digest
from research_system.report import ClaimKind

JudgeTask = Literal["support", "coverage"]

VETOED = 0.2
"""The most that an item scores if a rule has refused it."""


@dataclass(frozen=True)
class SupportItem:
    """Does `evidence` support all of `claim`?"""

    claim: str
    evidence: str
    context: tuple[str, ...] = ()
    """What the claim stands under or follows, outermost first. It needs no support itself."""
    before: str = ""
    """The earlier sentences of its paragraph, which a pronoun in it may point to."""
    kind: ClaimKind = "fact"
    """Only a language model is asked about another kind. Code has checked any arithmetic."""


@dataclass(frozen=True)
class CoverageItem:
    """Does `report` assert `fact`?"""

    fact: Fact
    report: ReadReport
    checklist: tuple[Fact, ...] = ()
    """The question's facts, which show what other subjects and attributes are about."""
    whole: bool = False
    """Whether a long fact must be asserted in full. Otherwise its main part is enough."""


@dataclass(frozen=True)
class CriterionItem:
    """Does `report`, the Markdown that answers `question`, meet `criterion`?"""

    criterion: str
    question: str
    report: str


@dataclass(frozen=True)
class PreferenceItem:
    """Is `first` the better answer to `question`?"""

    question: str
    first: str
    second: str


@dataclass(frozen=True)
class Judgment:
    """Both `supported` and `score` are None where the judge failed: the item is unjudged."""

    supported: bool | None
    score: float | None
    """From 0 to 1, higher for more support. It ranks items and is not a probability."""
    reason: str = ""
    usd: float = 0.0
    """What it cost, failed attempts included. A judgment from the cache costs nothing."""


class Judge(Protocol):
    """Each method gives one judgment per item, in the items' order."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """Changes whenever the judge's behaviour can change."""

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]: ...

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]: ...


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The base of judges that accept an item when its score reaches the task's threshold.

    Scores do not depend on the thresholds, so one pass over labelled items can refit them.
    """

    support_threshold: float
    coverage_threshold: float

    def __post_init__(self) -> None:
        for task in get_args(JudgeTask):
            if not 0 < (threshold := self.threshold(task)) <= 1:
                raise InputError(
                    f"{task}_threshold is {threshold}; use a number above 0 and at most 1."
                )

    def threshold(self, task: JudgeTask) -> float:
        return float(self.support_threshold if task == "support" else self.coverage_threshold)

    def _version(self, *parts: str) -> str:
        return digest(*parts, *(repr(self.threshold(task)) for task in get_args(JudgeTask)))

    def _judgment(self, task: JudgeTask, score: float, reason: str) -> Judgment:
        score = round(score, 4)
        supported = score >= self.threshold(task)
        return Judgment(supported, score, "" if supported else reason)
