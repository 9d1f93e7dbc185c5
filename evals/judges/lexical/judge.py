"""The `lexical` judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

from evals import reading
from evals.judges.judge import CoverageItem, Judgment, SupportItem
from evals.judges.lexical.coverage import value_coverage, word_coverage
from evals.judges.lexical.facts import target_of
from evals.judges.lexical.statements import read_claims
from evals.judges.lexical.support import Evidence, support
from evals.reading.cues import NOT_FOUND
from research_system.errors import InputError
from research_system.files import digest


@dataclass(frozen=True, kw_only=True)
class LexicalJudge:
    """Judges by words, numbers and names. It never fails, so it leaves nothing unjudged.

    An item is supported when its score reaches the task's threshold. Scores do not depend on
    the thresholds, so one pass over labelled items is enough to refit them.
    """

    name: ClassVar[str] = "lexical"
    support_threshold: float = 0.52
    coverage_threshold: float = 0.28

    def __post_init__(self) -> None:
        for name, threshold in vars(self).items():
            if not 0 < threshold <= 1:
                raise InputError(f"{name} is {threshold}; use a number above 0 and at most 1.")

    @property
    def version(self) -> str:
        return digest(_rules(), repr(self.support_threshold), repr(self.coverage_threshold))

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return [_judgment(*_support(item), self.support_threshold) for item in items]

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return [_judgment(*_coverage(item), self.coverage_threshold) for item in items]


def _support(item: SupportItem) -> tuple[float, str]:
    claim = read_claims((reading.Claim(item.claim, context=item.context),), with_gaps=True)
    return support(claim, Evidence(item.evidence))


def _coverage(item: CoverageItem) -> tuple[float, str]:
    target = target_of(item.fact, item.checklist)
    # A fact may itself be that something is unknown.
    is_gap = bool(NOT_FOUND.search(item.fact.text))
    claims = item.report.asserted
    if is_gap:
        claims += tuple(reading.Claim(gap.text, context=gap.context) for gap in item.report.gaps)
    report = read_claims(claims, with_gaps=is_gap)
    if target.values:
        return value_coverage(target, report)
    return word_coverage(target, report, whole=item.whole)


def _judgment(score: float, reason: str, threshold: float) -> Judgment:
    return Judgment(score >= threshold, score, "" if score >= threshold else reason)


@cache
def _rules() -> str:
    """A digest of all the code that a judgment depends on."""
    folders = (Path(__file__).parent, Path(reading.__file__).parent)
    files = [file for folder in folders for file in sorted(folder.glob("*.py"))]
    libraries = map(version, ("pystemmer", "markdown-it-py"))
    return digest(*(file.read_text(encoding="utf-8") for file in files), *libraries)
