"""The `lexical` judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from evals import reading
from evals.judges.judge import CoverageItem, Judgment, SupportItem, Thresholds
from evals.judges.lexical.coverage import value_coverage, word_coverage
from evals.judges.lexical.facts import target_of
from evals.judges.lexical.statements import read_claims
from evals.judges.lexical.support import Evidence, support
from evals.judges.versions import source_digest
from evals.reading.cues import NOT_FOUND

RULES = ("judges/lexical/*.py", "reading/*.py")


@dataclass(frozen=True, kw_only=True)
class LexicalJudge(Thresholds):
    """Judges by words, numbers and names. It never fails, so it leaves nothing unjudged."""

    name: ClassVar[str] = "lexical"
    support_threshold: float = 0.52
    coverage_threshold: float = 0.28

    @property
    def version(self) -> str:
        return self._version(source_digest(*RULES))

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return [self._judgment("support", *_support(item)) for item in items]

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return [self._judgment("coverage", *_coverage(item)) for item in items]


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
