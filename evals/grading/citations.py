"""Citation precision: does what a claim cites support it?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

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
    quotes: int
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
    def quotes_absent(self) -> int:
        return len(self.absent)

    @property
    def usd(self) -> float:
        """What the judge cost."""
        return sum(result.judgment.usd for result in self.claim_results)

    @property
    def citation_precision(self) -> float | None:
        judged = self.claims_cited - self.claims_unjudged
        return self.claims_supported / judged if judged else None


async def grade_citations(
    markdown: str, quotes: Sequence[Quote], pages: Mapping[str, Page], judge: Judge
) -> CitationGrade:
    """Judge each cited claim of a report against all that it cites, taken together."""
    claims = read_report(markdown).claims
    cited = [claim for claim in claims if claim.cited]
    library = _Library(pages, quotes)
    shown = [library.evidence(claim) for claim in cited]
    items = [
        SupportItem(split_attribution(claim.text)[1], evidence, claim.context)
        for claim, (evidence, _) in zip(cited, shown, strict=True)
        if evidence
    ]
    answers = iter(await judge.support(items) if items else [])
    results = []
    for claim, (evidence, fault) in zip(cited, shown, strict=True):
        judgment = next(answers) if evidence else Judgment(False, 0.0, fault)
        results.append(ClaimResult(claim.text, claim.urls, evidence, judgment, claim.context))
    return CitationGrade(
        claim_results=tuple(results),
        uncited=tuple(claim.text for claim in claims if not claim.cited),
        quotes=len(quotes),
        absent=tuple(quote for quote in quotes if library.excerpt(quote) is None),
    )


class _Library:
    """The pages that a report may cite, and the quotes offered from them."""

    def __init__(self, pages: Mapping[str, Page], quotes: Sequence[Quote]) -> None:
        self._pages = pages
        self._sources: dict[str, Source | None] = {}
        self._quotes: dict[str, list[tuple[str, Quote]]] = {}
        for quote in quotes:
            self._quotes.setdefault(_address(quote.url), []).append((_gist(quote.claim), quote))

    def excerpt(self, quote: Quote) -> str | None:
        source = self._source(quote.url)
        return source.excerpt(quote.text) if source else None

    def evidence(self, claim: Claim) -> tuple[str, str]:
        """What to show the judge, or else why there is nothing to show."""
        if claim.missing_references:
            return "", f"reference {claim.missing_references[0]} is not in the list"
        parts: list[str | None] = []
        for url in claim.urls:
            if (source := self._source(url)) is None:
                return "", f"there is no page at {url}"
            quotes = self._offered(claim, url)
            parts += [source.excerpt(quote.text) for quote in quotes] or [source.whole()]
        return "\n\n".join(dict.fromkeys(filter(None, parts))), "no quote is in its page"

    def _offered(self, claim: Claim, url: str) -> list[Quote]:
        gist, offers = _gist(claim.text), self._quotes.get(_address(url), [])
        # A system may draw the line between its claims elsewhere than a reader does.
        return [quote for text, quote in offers if text == gist] or [
            quote for text, quote in offers if text and (gist in text or text in gist)
        ]

    def _source(self, url: str) -> Source | None:
        if url not in self._sources:
            spellings = (url, url.partition("#")[0], _address(url), _address(url) + "/")
            page = next(filter(None, map(self._pages.get, spellings)), None)
            self._sources[url] = Source(page) if page else None
        return self._sources[url]


def _address(url: str) -> str:
    return unquote(url.partition("#")[0]).rstrip("/")


def _gist(claim: str) -> str:
    text = split_attribution(normalise(UNVERIFIED.sub("", claim)))[1]
    return "".join(filter(str.isalnum, text.casefold()))
