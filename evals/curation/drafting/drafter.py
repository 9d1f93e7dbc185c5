"""Has questions written and checked until there are enough of each shape."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from evals.curation.drafting.checks import check, evidence_for, is_duplicate
from evals.curation.drafting.journal import DraftJournal, Row
from evals.curation.drafting.proposal import (
    MISSHAPEN,
    MIX,
    UNUSABLE,
    Attempt,
    Dropped,
    Proposal,
    Shape,
    Unsettled,
    Writer,
)
from evals.judges import Judge
from evals.judges.spending import CapReached
from research_system.tools.corpus import Corpus

ATTEMPTS_A_QUESTION = 8
"""A shape that fails more often than this gives its places to the others."""

_FAILURES_IN_A_ROW = 8
_FOR_A_BAD_REPLY = 3
"""Further attempts that it counts as."""


@dataclass
class Draft:
    kept: list[Proposal] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """By the reason."""
    shortfall: str = ""
    """Why there are fewer than were asked for."""


@dataclass
class Drafter:
    corpus: Corpus
    writer: Writer
    judge: Judge
    journal: DraftJournal
    is_free: bool = False
    """Whether attempts cost nothing, so that all can be made."""

    async def draft(self, wanted: int, on_progress: Callable[[Draft], None]) -> Draft:
        draft, tried, failures = Draft(), Counter[Shape](), 0
        sources = {shape: self.writer.attempts(shape) for shape in MIX}
        while len(draft.kept) < wanted and not draft.shortfall:
            have, batch = (
                Counter(proposal.shape for proposal in draft.kept),
                list[tuple[Shape, Attempt]](),
            )
            hopeful = Counter(have)
            while sources and len(batch) < min(self.writer.at_once, wanted - len(draft.kept)):
                shape = min(sources, key=lambda own: (hopeful[own] + 0.5) / MIX[own])
                allowed = ATTEMPTS_A_QUESTION * (have[shape] + 2)
                if (self.is_free or tried[shape] < allowed) and (one := next(sources[shape], None)):
                    batch.append((shape, one))
                    tried[shape] += 1
                    hopeful[shape] += 1
                else:
                    del sources[shape]
            if not batch:
                draft.shortfall = self._why_no_more(tried, have)
            # All of a batch are awaited, so that what is paid for reaches the journal.
            work = (self._attempt(attempt) for _, attempt in batch)
            rows = await asyncio.gather(*work, return_exceptions=True)
            for (shape, _), row in zip(batch, rows, strict=True):
                if isinstance(row, CapReached):
                    draft.shortfall = "the cap was reached; raise --max-total-usd to go on"
                elif isinstance(row, Unsettled):
                    draft.dropped[str(row)] += 1
                    if (failures := failures + 1) >= _FAILURES_IN_A_ROW:
                        draft.shortfall = "the model or the judge keeps failing; repeat the command"
                elif isinstance(row, BaseException):
                    raise row
                else:
                    failures = 0
                    tried[shape] += _FOR_A_BAD_REPLY * (row.dropped in (UNUSABLE, MISSHAPEN))
                    self._count(row, draft)
            on_progress(draft)
        return draft

    async def _attempt(self, attempt: Attempt) -> Row:
        key = f"{attempt.key}-{self.judge.version}"
        if row := self.journal.attempts.get(key):
            return row
        row = Row(key=key)
        try:
            row.proposal = await attempt.write()
            await check(row.proposal, self.corpus, self.judge, self.writer)
        except Unsettled:
            raise
        except Dropped as why:
            row.dropped = str(why)
        if not self.is_free:
            self.journal.add(row)
        return row

    def _count(self, row: Row, draft: Draft) -> None:
        if row.dropped or not row.proposal:
            draft.dropped[row.dropped] += 1
        elif not all(evidence_for(fact, self.corpus) for fact in row.proposal.facts):
            draft.dropped["whose source has changed"] += 1
        elif is_duplicate(row.proposal, draft.kept):
            draft.dropped["as duplicates"] += 1
        else:
            draft.kept.append(row.proposal)

    def _why_no_more(self, tried: Counter[Shape], have: Counter[Shape]) -> str:
        if self.is_free:
            return (
                f"{self.writer.name} drafts only from tables and labelled values, and the documents"
                " have no more; name a language model with --model"
            )
        if any(tried[shape] >= ATTEMPTS_A_QUESTION * (have[shape] + 2) for shape in MIX):
            return "too few of the model's questions pass the checks; try a stronger model"
        return "every part of the documents has been used; add more"
