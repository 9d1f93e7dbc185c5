"""Citation precision: does what a claim cites support it?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from evals.grading.addresses import Addresses
from evals.grading.evidence import Quote, Source, normalise
from evals.judges import Judge, Judgment, SupportItem
from evals.reading import Claim, read_report
from evals.reading.cues import UNVERIFIED, split_attribution
from research_system.tools.page import Page


@dataclass(frozen=True)
class ClaimResult:
    claim: str
    urls: tuple[str, ...]
    evidence: str
    """What the judge was shown. Empty where there was nothing to show, and it was not asked."""
    judgment: Judgment
    context: tuple[str, ...] = ()
    """The headings and lead-ins that the claim stands under."""


@dataclass(frozen=True)
class CitationGrade:
    """The properties that share a name with a column of `scores.csv` are that column."""

    claim_results: tuple[ClaimResult, ...]
    """One for each cited claim."""
    uncited: tuple[str, ...]
    quotes: int | None
    absent: tuple[Quote, ...]

    @property
    def claims_cited(self) -> int:
        return len(self.claim_results)

    @property
    def claims_supported(self) -> int:
        return sum(result.judgment.supported is True for result in self.claim_results)

    @property
    def claims_unjudged(self) -> int:
        return sum(result.judgment.supported is None for result in self.claim_results)

    @property
    def claims_uncited(self) -> int:
        return len(self.uncited)

    @property
    def quotes_absent(self) -> int | None:
        return None if self.quotes is None else len(self.absent)

    @property
    def usd(self) -> float:
        """What the judge cost."""
        return sum(result.judgment.usd for result in self.claim_results)

    @property
    def citation_precision(self) -> float | None:
        judged = self.claims_cited - self.claims_unjudged
        return self.claims_supported / judged if judged else None


async def grade_citations(
    markdown: str, quotes: Sequence[Quote] | None, pages: Mapping[str, Page] | None, judge: Judge
) -> CitationGrade:
    """Judge each cited claim of a report against all that it cites, taken together.

    `quotes` is None for a system that offers none. `pages` is None where it is not known what the
    system could read: its citations are then unjudged, and not all wrong.
    """
    claims = read_report(markdown).claims
    cited = [claim for claim in claims if claim.cited]
    library = _Library(pages, quotes or ())
    shown = [library.evidence(claim) for claim in cited]
    items = [
        SupportItem(split_attribution(claim.text)[1], evidence, claim.context)
        for claim, evidence in zip(cited, shown, strict=True)
        if isinstance(evidence, str)
    ]
    answers = iter(await judge.support(items) if items else [])
    results = [
        ClaimResult(claim.text, claim.urls, evidence, next(answers), claim.context)
        if isinstance(evidence, str)
        else ClaimResult(claim.text, claim.urls, "", evidence, claim.context)
        for claim, evidence in zip(cited, shown, strict=True)
    ]
    return CitationGrade(
        claim_results=tuple(results),
        uncited=tuple(claim.text for claim in claims if not claim.cited),
        quotes=None if quotes is None else len(quotes),
        absent=tuple(quote for quote in quotes or () if library.excerpt(quote) is None),
    )


class _Library:
    """The pages that a report may cite, and the quotes offered from them."""

    def __init__(self, pages: Mapping[str, Page] | None, quotes: Sequence[Quote]) -> None:
        self._is_known = pages is not None
        self._pages = {} if pages is None else pages
        self._addresses = Addresses.of(self._pages)
        self._sources: dict[str, Source] = {}
        self._quotes: dict[str, list[tuple[str, Quote]]] = {}
        for quote in quotes:
            for url in self._addresses.find(quote.url).urls:
                self._quotes.setdefault(url, []).append((_gist(quote.claim), quote))

    def excerpt(self, quote: Quote) -> str | None:
        sources = map(self._source, self._addresses.find(quote.url).urls)
        return next(filter(None, (source.excerpt(quote.text) for source in sources)), None)

    def evidence(self, claim: Claim) -> str | Judgment:
        """What to show the judge, or the judgment where there is nothing to show."""
        for label, entry in zip(claim.missing_references, claim.missing_entries, strict=True):
            if not entry:
                return _unsupported(f"reference {label} is not in the list")
        if not self._is_known:
            return Judgment(None, None, "there are no pages to check the citation against")
        parts: list[str | None] = []
        # An entry with no address may still end in a page's name, where those are no addresses.
        for cited in (*claim.urls, *claim.missing_entries):
            found = self._addresses.find(cited)
            if not found.urls:
                return _unsupported(found.fault)
            for url in found.urls:
                source, quotes = self._source(url), self._offered(claim, url)
                excerpts = [source.excerpt(quote.text) for quote in quotes]
                parts += excerpts or [source.about(claim.text, claim.context)]
        fault = "no quote is in its page" if None in parts else "the page is empty"
        return "\n\n".join(dict.fromkeys(filter(None, parts))) or _unsupported(fault)

    def _offered(self, claim: Claim, url: str) -> list[Quote]:
        gist, offers = _gist(claim.text), self._quotes.get(url, [])
        # A system may draw the line between its claims elsewhere than a reader does.
        return [quote for text, quote in offers if text == gist] or [
            quote for text, quote in offers if text and (gist in text or text in gist)
        ]

    def _source(self, url: str) -> Source:
        if url not in self._sources:
            self._sources[url] = _source_of(self._pages[url])
        return self._sources[url]


# The repeats of a question cite the same pages, and a long one takes a while to index.
_source_of = lru_cache(maxsize=16)(Source)


def _unsupported(reason: str) -> Judgment:
    return Judgment(False, 0.0, reason)


def _gist(claim: str) -> str:
    text = split_attribution(normalise(UNVERIFIED.sub("", claim)))[1]
    return "".join(filter(str.isalnum, text.casefold()))
