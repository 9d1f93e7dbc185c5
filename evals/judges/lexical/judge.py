"""The `lexical` judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from evals import reading
from evals.judges.judge import CoverageItem, Judgment, SupportItem, Thresholds
from evals.judges.lexical.coverage import short_coverage, value_coverage
from evals.judges.lexical.facts import target_of
from evals.judges.lexical.gist import Match, best_matches
from evals.judges.lexical.scripts import judging
from evals.judges.lexical.statements import Text, read_claims
from evals.judges.lexical.support import VETOED, Evidence, support
from evals.judges.versions import source_digest
from evals.reading.cues import NOT_FOUND
from research_system.languages.phrases import is_other_script

RULES = (
    "judges/lexical/*.py",
    "judges/lexical/scripts/*.py",
    "reading/*.py",
    "../research_system/languages/*.py",
    "../research_system/text.py",
)
_SHORT_FACT_WORDS = 5
_TOO_FEW = "too few of the fact's words are in one passage"


@dataclass(frozen=True, kw_only=True)
class LexicalJudge(Thresholds):
    """Judges by words, numbers and names. It never fails, so it leaves nothing unjudged."""

    name: ClassVar[str] = "lexical"
    support_threshold: float = 0.51
    coverage_threshold: float = 0.31

    @property
    def version(self) -> str:
        return self._version(source_digest(*RULES))

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return [self._judgment("support", *read_support(item)) for item in items]

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        results = map(read_coverage, items)
        return [self._judgment("coverage", found.score, found.reason) for found in results]


class Coverage(NamedTuple):
    score: float
    reason: str
    matches: Sequence[Match] = ()
    """The passages that may say it in other words. None for a fact with a value."""


def read_claim(text: str, context: tuple[str, ...] = ()) -> Text:
    return read_claims((reading.Claim(text, context=context),), with_gaps=True)


def read_support(item: SupportItem) -> tuple[float, str]:
    if is_other_script(item.claim):
        return judging.support(item.claim, item.evidence, item.context)
    return support(read_claim(item.claim, item.context), Evidence(item.evidence))


def read_coverage(item: CoverageItem) -> Coverage:
    # A fact may itself be that something is unknown.
    is_gap = bool(NOT_FOUND.search(item.fact.text))
    claims = item.report.asserted
    if is_gap:
        claims += tuple(reading.Claim(gap.text, context=gap.context) for gap in item.report.gaps)
    if is_other_script(item.fact.text):
        return Coverage(*judging.coverage(item.fact, claims, item.checklist, whole=item.whole))
    target = target_of(item.fact, item.checklist)
    report = read_claims(claims, with_gaps=is_gap)
    if target.values:
        return Coverage(*value_coverage(target, report))
    matches = best_matches(target, report, whole=item.whole)
    if target.subject.names and 0 < len(target.attribute.keys) <= _SHORT_FACT_WORDS:
        return Coverage(*short_coverage(target, report), matches)
    results = [(m.score * VETOED, m.fault) if m.fault else (m.score, _TOO_FEW) for m in matches]
    return Coverage(*max(results, default=(0.0, _TOO_FEW)), matches)
