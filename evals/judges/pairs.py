"""Judging plain rows of claim and evidence, as users bring them."""

from collections.abc import AsyncIterator, Sequence

from pydantic import BaseModel, ConfigDict, field_validator

from evals.judges.judge import CoverageItem, Judge, JudgeTask, Judgment, SupportItem
from evals.reading import read_report
from evals.suites.question import Fact, NonBlank

# Enough to sort into batches of like length, and few enough to show progress.
_CHUNK = 256


class Pair(BaseModel):
    """For coverage, `claim` is the fact and `evidence` the report, as Markdown."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    claim: NonBlank
    evidence: str
    question: str | None = None
    subject: str | None = None
    aliases: tuple[NonBlank, ...] | None = None
    values: tuple[NonBlank, ...] | None = None

    @field_validator("evidence", mode="before")
    @classmethod
    def _joined(cls, evidence: object) -> object:
        if isinstance(evidence, list) and all(isinstance(part, str) for part in evidence):
            return "\n\n".join(evidence)
        return evidence

    def coverage_item(self) -> CoverageItem:
        subject = (self.subject or "").strip()
        given = {"subject": subject, "aliases": self.aliases, "values": self.values}
        fact = Fact.model_validate({"text": self.claim, **given})
        return CoverageItem(fact, read_report(self.evidence, question=self.question or ""))


async def judge_pairs(
    judge: Judge, task: JudgeTask, pairs: Sequence[Pair]
) -> AsyncIterator[list[Judgment]]:
    """The judgments of `pairs` in their order, some at a time."""
    for start in range(0, len(pairs), _CHUNK):
        chunk = pairs[start : start + _CHUNK]
        if task == "support":
            yield await judge.support([SupportItem(pair.claim, pair.evidence) for pair in chunk])
        else:
            yield await judge.coverage([pair.coverage_item() for pair in chunk])
