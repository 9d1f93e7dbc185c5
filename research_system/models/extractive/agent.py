"""The policy of the single agent and of every worker: search, read if need be, note, finish.

It works on one subject at a time. Where it has got to is written into its last message, since
a model has no memory but the request.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from pydantic import BaseModel

from research_system.languages.phrases import is_other_script
from research_system.models.extractive import answers, scripts
from research_system.models.extractive.answers import Answer
from research_system.models.extractive.attributes import keywords, search_words
from research_system.models.extractive.briefs import read_brief
from research_system.models.extractive.english import names
from research_system.models.extractive.ranking import (
    Lookup,
    Source,
    about_page,
    other_name,
    rank,
)
from research_system.models.extractive.thesaurus import other_words

Action = tuple[str, dict[str, Any]]

_SURE = 0.72
_PLAUSIBLE = 0.45
_LOOKS_PER_TURN = 4
_PAGES_PER_TURN = 2
_TRIES = 3
_GUESSES = 3


class State(BaseModel):
    subjects: list[str] = []
    """Those that earlier stages found. Empty until one has."""
    stage: int = 0
    batch: int = 0
    tries: int = 0
    settled: list[int] = []
    """The look-ups of this batch that have an answer."""
    gaps: list[str] = []


class Turn:
    """One step of an agent. `actions` and `state` are its reply."""

    def __init__(self, brief: dict[str, Any], state: State, seed: int) -> None:
        self.state = state
        self._question = str(brief.get("question", ""))
        self._job = read_brief(brief)
        self._seed = seed
        self._findings: list[dict[str, object]] = []

    def actions(
        self, sources: Sequence[Source], results: Sequence[Any], last: bool, given: bool = False
    ) -> list[Action]:
        """`sources` is all the text in the context, and `results` what the last turn brought.

        `given` means that it came with the brief, so it may hold what has not been looked for.
        """
        looks: list[Action] = []
        while not looks and (batch := self._batch()):
            if self.state.tries or given:
                self._settle(batch, sources, final=last or self.state.tries >= _TRIES)
            pending = [lookup for at, lookup in enumerate(batch) if at not in self.state.settled]
            if pending and not last and self.state.tries < _TRIES:
                looks = self._look(pending, sources, results)
                self.state.tries += 1
            else:
                self._advance(pending)
        notes: list[Action] = [("note", {"findings": self._findings})] if self._findings else []
        finish = {"answer": self.state.subjects, "gaps": [*self.state.gaps, *self._job.unasked]}
        return notes + (looks or [("finish", finish)])

    @property
    def _linking(self) -> bool:
        """Whether this stage finds the subjects of the next."""
        return self.state.stage < len(self._job.links)

    def _batches(self) -> list[list[Lookup]]:
        subjects = self.state.subjects or list(self._job.subjects)
        if self._linking:
            return [[Lookup(subjects[0] if subjects else "", self._job.links[self.state.stage])]]
        if self.state.stage > len(self._job.links):
            return []
        rows = self._job.lookups(
            subjects[:1] if self._job.follows_link(self.state.stage) else subjects
        )
        size = _LOOKS_PER_TURN
        return [row[at : at + size] for row in rows for at in range(0, len(row), size)]

    def _batch(self) -> list[Lookup]:
        batches = self._batches()
        return batches[self.state.batch] if self.state.batch < len(batches) else []

    def _advance(self, pending: Sequence[Lookup]) -> None:
        state = self.state
        state.gaps += map(str, pending)
        state.tries, state.settled = 0, []
        if not self._linking:
            state.batch += 1
        elif pending:
            # The chain is broken, so there is nothing to ask the rest of.
            state.gaps += [*self._job.links[state.stage + 1 :], *self._job.attributes]
            state.stage, state.subjects = len(self._job.links) + 1, []
        else:
            state.stage += 1

    def _settle(self, batch: Sequence[Lookup], sources: Sequence[Source], *, final: bool) -> None:
        bar = _PLAUSIBLE if final else _SURE
        for at, lookup in enumerate(batch):
            if at not in self.state.settled and (found := self._answer(lookup, sources, bar)):
                self._findings += [answers.finding(*pair) for pair in found]
                self.state.settled.append(at)

    def _answer(self, wanted: Lookup, sources: Sequence[Source], bar: float) -> list[Answer]:
        if self._linking and self._job.finds_set:
            listing = answers.members(wanted.attribute, sources)
            if not listing or listing[0].score < bar:
                return []
            self.state.subjects = listing[1]
            return [(wanted, listing[0])]
        if not self._chained:
            return answers.direct(wanted, sources, self._seed, bar)
        # A link is seldom stated in the question's words, and without it the chain ends.
        bar = bar if bar == _SURE else bar / (3 if self._linking else 1.5)
        found = answers.in_chain(self._guesses(wanted), sources, self._seed, bar)
        if self._linking:
            linked = answers.linked_names(found, self._question)[:_GUESSES]
            self.state.subjects = linked or self.state.subjects
            return found if linked else []
        return found

    @property
    def _chained(self) -> bool:
        stage = self.state.stage
        return self._job.follows_link(stage) or self._job.leads_on(stage)

    def _guesses(self, lookup: Lookup) -> list[Lookup]:
        """In a chain the subject is one of several names, the likeliest first."""
        if not self._chained:
            return [lookup]
        subjects = self.state.subjects or list(self._job.subjects)
        named = [name.text for name in names(lookup.attribute) if not name.text.isupper()]
        # Enough words can find the statement even when every guess is wrong.
        anyone = [""] if len(keywords(lookup.attribute)) >= 3 else []
        return [Lookup(s, lookup.attribute) for s in dict.fromkeys(subjects + named + anyone)]

    def _look(
        self, pending: Sequence[Lookup], sources: Sequence[Source], results: Sequence[Any]
    ) -> list[Action]:
        """First search, then read the likeliest pages, then search in other words."""
        guesses = (self._guesses(lookup) for lookup in pending)
        pending = [lookup for lookup in chain(*zip_longest(*guesses)) if lookup][:_LOOKS_PER_TURN]
        if self.state.tries == 1 and not self._renamed(pending, sources):
            return self._fetches(pending, sources, results)
        reworded = self.state.tries > 0 or self._job.retry
        named = [replace(x, subject=other_name(x.subject, sources) or x.subject) for x in pending]
        queries = [self._query(lookup, reworded) for lookup in named]
        if self.state.tries and queries == [self._query(x, self._job.retry, 0) for x in pending]:
            return []
        return [("search", {"query": query}) for query in dict.fromkeys(queries)]

    def _renamed(self, pending: Sequence[Lookup], sources: Sequence[Source]) -> bool:
        return other_name(pending[0].subject, sources) is not None

    def _query(self, lookup: Lookup, reworded: bool, tries: int | None = None) -> str:
        chance = random.Random(
            f"{self._seed}{lookup}{self.state.tries if tries is None else tries}"
        )
        others = [word for term in keywords(lookup.attribute) for word in other_words(term)]
        asked = search_words(lookup.attribute)
        if is_other_script(lookup.attribute):
            others, asked = scripts.other_words(lookup.attribute), [lookup.attribute]
        extra = chance.sample(others, min(len(others), 4 if reworded else chance.randint(0, 1)))
        query = " ".join([lookup.subject, *asked, *extra]).strip()
        return query or lookup.attribute

    def _fetches(
        self, pending: Sequence[Lookup], sources: Sequence[Source], results: Sequence[Any]
    ) -> list[Action]:
        partial = {h["url"] for r in results for h in r.get("hits", ()) if not h["whole_page"]}
        promise: dict[str, float] = {}
        for lookup in pending:
            for candidate in rank(lookup, sources, self._seed):
                source = candidate.source
                if source.url in partial:
                    score = candidate.score + about_page(lookup.subject, source)
                    promise[source.url] = max(promise.get(source.url, 0.0), score)
        best = sorted(promise, key=lambda url: -promise[url])[:_PAGES_PER_TURN]
        long = {hit["url"] for r in results for hit in r.get("hits", ()) if hit.get("long")}
        asked = [replace(lookup, subject="") for lookup in pending]
        query = " ".join(self._query(lookup, reworded=True) for lookup in asked)
        return [
            ("find", {"url": url, "query": query})
            if url in long
            else ("fetch", {"url": url, "offset": 0})
            for url in best
        ]
