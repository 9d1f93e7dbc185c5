"""Questions that a language model writes."""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from pydantic import BaseModel

from evals.curation.drafting.excerpts import Excerpt, Excerpts
from evals.curation.drafting.proposal import (
    MIX,
    UNUSABLE,
    Attempt,
    DraftFact,
    Dropped,
    Proposal,
    Shape,
    Unsettled,
)
from evals.grading.evidence import normalise
from evals.judges.spending import CapReached, SpendCap
from research_system.budget import Amount, BudgetExhausted, Ledger
from research_system.config import Config, Role
from research_system.files import digest, read_text
from research_system.models.caller import Caller
from research_system.models.catalog import open_endpoints
from research_system.models.estimates import PROVIDER_PREAMBLE
from research_system.models.protocol import InvalidOutput, ModelError, Refused
from research_system.models.schemas import Output
from research_system.prompts import Prompts
from research_system.text import one_line, take, to_json
from research_system.tools.corpus import Corpus
from research_system.trace import Trace

_PROMPTS = Path(__file__).with_name("prompts")
_EXCERPT_TOKENS = 700
_ANSWER_TOKENS = 400
_PAGES_SEARCHED = 8


class _Fact(BaseModel):
    quote: str
    answer: str
    fact: str


class _Narrow(BaseModel):
    """Flat, since a small model loses its way in a list."""

    quote: str
    question: str
    answer: str
    fact: str

    @property
    def facts(self) -> list[_Fact]:
        return [_Fact(quote=self.quote, answer=self.answer, fact=self.fact)]


class _Written(BaseModel):
    facts: list[_Fact]
    question: str


class _WithGap(BaseModel):
    facts: list[_Fact]
    unanswerable: str
    question: str


class _Answer(BaseModel):
    answer: str


class _Quote(BaseModel):
    quote: str


_FORMS: dict[Shape, tuple[type[_Narrow | _Written | _WithGap], int]] = {
    "narrow": (_Narrow, 300),
    "broad": (_Written, 1_500),
    "chained": (_Written, 600),
    "unanswerable": (_WithGap, 400),
}
"""The reply to ask for, and its length in tokens."""


class ModelWriter:
    """The `lead` role writes, and the `verifier` role tries to answer."""

    at_once = 8

    def __init__(self, config: Config, corpus: Corpus, cap: SpendCap) -> None:
        """Raises `InputError` for a model with no key or no price."""
        self._endpoints, self._corpus, self._cap = open_endpoints(config), corpus, cap
        texts = {path.stem: read_text(path).strip() for path in _PROMPTS.glob("*.md")}
        shared = texts.pop("question")
        steps = texts | {shape: f"{shared}\n\n{texts[shape]}" for shape in MIX if shape != "narrow"}
        self._prompts, self._seed = Prompts.of(steps), config.seed
        lead = self._endpoints["lead"]
        self.name = lead.config.name
        self._excerpts = Excerpts(corpus, min(_EXCERPT_TOKENS, lead.context_tokens // 12))

    @cached_property
    def _caller(self) -> Caller:
        """Made on first use, since a trace needs a running loop."""
        return Caller(self._endpoints, self._prompts, Trace(), self._seed)

    def attempts(self, shape: Shape) -> Iterator[Attempt]:
        for excerpts in self._excerpts.sets(shape):
            key = digest(self.name, shape, to_json([excerpt.shown for excerpt in excerpts]))
            yield Attempt(key, partial(self._write, shape, excerpts))

    async def from_memory(self, question: str) -> str:
        asked = {"question": question}
        said = await self._ask("verifier", "answer_from_memory", asked, _ANSWER_TOKENS, _Answer)
        return said.answer

    async def is_answered(self, part: str) -> bool:
        hits = self._corpus.search(part, _PAGES_SEARCHED, passages=3)
        found = (Excerpt(hit.page, passage.shown) for hit in hits for passage in hit.passages)
        room = self._endpoints["verifier"].context_tokens // 3
        shown = [excerpt.shown for excerpt in take(found, room, lambda excerpt: excerpt.shown)]
        asked = {"excerpts": shown, "wanted": part}
        said = await self._ask("verifier", "answer_from_excerpts", asked, _ANSWER_TOKENS, _Quote)
        quote = normalise(said.quote)
        return bool(quote) and any(quote in normalise(excerpt["text"]) for excerpt in shown)

    async def _write(self, shape: Shape, excerpts: Sequence[Excerpt]) -> Proposal:
        shown = {"excerpts": [excerpt.shown for excerpt in excerpts]}
        form, tokens = _FORMS[shape]
        written = await self._ask("lead", shape, shown, tokens, form)
        if not (written.question.strip() and written.facts):
            raise Dropped("where the model found nothing to ask")
        facts = [
            DraftFact(
                text=one_line(fact.fact),
                quote=fact.quote.strip(),
                answer=one_line(fact.answer),
                source=_source_of(fact, excerpts),
            )
            for fact in written.facts
        ]
        gap = one_line(written.unanswerable) if isinstance(written, _WithGap) else ""
        question = one_line(written.question)
        return Proposal(shape=shape, question=question, facts=facts, unanswerable=gap)

    async def _ask(
        self, role: Role, step: str, data: object, tokens: int, output: type[Output]
    ) -> Output:
        """Raises `Dropped` or `CapReached`."""
        endpoint = self._endpoints[role]
        request = self._caller.request(role, step, data, tokens, output)
        room = request.max_tokens + endpoint.reasoning_tokens
        once = endpoint.price.worst(request.size + PROVIDER_PREAMBLE, room).usd
        worst = once * (1 + endpoint.config.max_repairs)
        async with self._cap.hold(worst) as affordable:
            if not affordable:
                raise CapReached(worst)
            ledger = Ledger(Amount.of(worst, sys.maxsize))
            try:
                return await self._caller.structured(request, output, ledger)
            except (InvalidOutput, Refused, BudgetExhausted):
                raise Dropped(UNUSABLE) from None
            except ModelError as error:
                raise Unsettled(f"on which the provider failed ({error!s:.100})") from None
            finally:
                self._cap.pay(ledger.spent.usd)


def _source_of(fact: _Fact, excerpts: Sequence[Excerpt]) -> str:
    """Of several pages that have the quote, the one whose title the fact names."""
    quote, said = normalise(fact.quote), set(fact.fact.casefold().split())
    pages = [excerpt.page for excerpt in excerpts if quote in normalise(excerpt.text)]
    best = max(pages, key=lambda p: len(said & set(p.title.casefold().split())), default=None)
    return (best or excerpts[0].page).url
