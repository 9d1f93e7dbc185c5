"""What a claim's citations lead to, and what follows where they lead to no page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from evals.grading.addresses import Addresses, AddressMatch
from evals.grading.evidence import Quote, SourcePage, normalise
from evals.grading.sources import CitedText
from evals.judges import Judgment
from evals.reading import ReadClaim
from evals.reading.cues import UNVERIFIED, split_attribution
from research_system.tools.page import Page

# How the reason of an unjudged claim begins, where it is not the judge that failed.
NO_PAGES = "there are no pages to check the citation against"
NOT_READ = "the cited page was not read"
PARTLY_READ = "a cited page was not read, and the others do not support the claim"

# The repeats of a question cite the same pages, and a long one takes a while to index.
_source_of = lru_cache(maxsize=16)(SourcePage)


@dataclass(frozen=True)
class CitedEvidence:
    text: str = ""
    """What to show the judge. Empty where it is not to be asked."""
    fault: str = ""
    """Why the claim is unsupported, whatever a judge would say."""
    unread: str = ""
    """Why a page that the claim cites is not in `text`."""

    def verdict(self, answer: Judgment | None) -> Judgment:
        """The claim's judgment, given the judge's answer on `text`."""
        if answer is None:
            return Judgment(False, 0.0, self.fault) if self.fault else _unjudged(self.unread)
        if self.unread and answer.supported is False:
            reason = self.unread.replace(NOT_READ, PARTLY_READ, 1)
            return replace(_unjudged(reason), usd=answer.usd)
        return answer


class CitedPages:
    """The pages that a report may cite, and the quotes offered from them."""

    def __init__(
        self,
        pages: Mapping[str, Page] | None,
        sources: Sequence[CitedText],
        quotes: Sequence[Quote],
        *,
        had_only_pages: bool,
    ) -> None:
        self._has_pages = pages is not None or bool(sources)
        self._is_closed = had_only_pages and pages is not None
        self._own = {source.url: source for source in sources if source.text}
        self._pages = {} if pages is None else pages
        self._indexes = Addresses(self._own), Addresses.of(self._pages)
        self._by_id = {source.id: source.url for source in reversed(sources) if source.id}
        self._sources: dict[str, SourcePage] = {}
        self._quotes: dict[str, list[tuple[str, Quote]]] = {}
        for quote in quotes:
            for url in self._find(quote.url).urls:
                self._quotes.setdefault(url, []).append((_gist(quote.claim), quote))

    def excerpt(self, quote: Quote) -> str | None:
        sources = map(self._source, self._find(quote.url).urls)
        return next(filter(None, (source.excerpt(quote.text) for source in sources)), None)

    def evidence(self, claim: ReadClaim, before: str) -> CitedEvidence:
        """All that a claim cites, as the judge is to see it."""
        cited = list(claim.urls)
        for label, entry in zip(claim.missing_references, claim.missing_entries, strict=True):
            if not (entry or label in self._by_id):
                return CitedEvidence(fault=f"reference {label} is not in the list")
            is_titled = entry and self._find(entry).urls
            cited.append(entry if is_titled else self._by_id.get(label, entry))
        if not self._has_pages:
            return CitedEvidence(unread=NO_PAGES)
        parts: list[str | None] = []
        unread = []
        for address in cited:
            found = self._find(address)
            if not found.urls and self._is_closed:
                return CitedEvidence(fault=found.fault)
            if self._is_closed or any(self._page(url).text.strip() for url in found.urls):
                parts += self._parts(claim, before, found.urls)
            else:
                unread.append(address)
        text = "\n\n".join(dict.fromkeys(filter(None, parts)))
        if text or unread:
            return CitedEvidence(text, unread=f"{NOT_READ}: {', '.join(unread)}" if unread else "")
        return CitedEvidence(
            fault="no quote is in its page" if None in parts else "the page is empty"
        )

    def _find(self, cited: str) -> AddressMatch:
        own, shared = self._indexes
        found = own.find(cited) if self._own else AddressMatch()
        return found if found.urls else shared.find(cited)

    def _parts(self, claim: ReadClaim, before: str, urls: Sequence[str]) -> Iterator[str | None]:
        """None for a quote that is not in its page."""
        for url in urls:
            source, quotes = self._source(url), self._offered(claim, url)
            excerpts = [source.excerpt(quote.text) for quote in quotes]
            yield from excerpts or [source.about(claim.text, claim.context, before)]

    def _offered(self, claim: ReadClaim, url: str) -> list[Quote]:
        gist, offers = _gist(claim.text), self._quotes.get(url, [])
        # A system may draw the line between its claims elsewhere than a reader does.
        return [quote for text, quote in offers if text == gist] or [
            quote for text, quote in offers if text and (gist in text or text in gist)
        ]

    def _page(self, url: str) -> Page:
        return self._own.get(url) or self._pages[url]

    def _source(self, url: str) -> SourcePage:
        if url not in self._sources:
            self._sources[url] = _source_of(self._page(url))
        return self._sources[url]


def _unjudged(reason: str) -> Judgment:
    return Judgment(None, None, reason)


def _gist(claim: str) -> str:
    text = split_attribution(normalise(UNVERIFIED.sub("", claim)))[1]
    return "".join(filter(str.isalnum, text.casefold()))
