"""Which page of a corpus a citation means."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations
from typing import NamedTuple
from urllib.parse import unquote

from research_system.text import words
from research_system.tools.page import Page

NO_SUCH_PAGE = "there is no page at"

_WEB = re.compile(r"(https?)://([^/?#]*)([^?#]*)(?:\?([^#]*))?", re.I)
_TRACKING = re.compile(
    r"(?:utm_\w*|mc_[ce]id|_ga|_gl|_hs(?:enc|mi)|(?:g|d|fb|ms|y|tw|tt)cli?k?id|[gw]braid|igshid"
    r"|srsltid|mkt_tok|ref_src|spm)(?:=|$)",
    re.I,
)
_SCHEME_AND_WWW = re.compile(r"^https?://(?:www\.)?")
_ARXIV = re.compile(
    r"(?:(?:^|//|\s)(?:www\.|export\.)?arxiv\.org/(?:abs|pdf|html)/|\b10\.48550/arxiv\.|\barxiv: ?)"
    r"(\d{4}\.\d{4,5}(?!\d)|[a-z.-]{2,20}/\d{7})"
)
_DOI = re.compile(r"(?:^|doi\.org/|/doi/(?:\w{1,8}/)?|doi:|[\s(])(10\.\d{4,9}/[^\s?#]+)")
_SITE_NAME = re.compile(r" [-–—|·] [^-–—|·]{1,40}$")
_FIELD_END = re.compile(r"[.,:;?!](?: |$)|[()\[\]\"“”《》。，：]| [-–—|] ")
_QUOTED = re.compile(r'["“《]([^"“”《》]+)["”》]')
_TITLE_WORDS = 3
"""With fewer, a part of an entry may as well be its journal or its author."""
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_MAX_PARTS = 30


class AddressMatch(NamedTuple):
    urls: tuple[str, ...] = ()
    """More than one where the corpus holds a page in parts, each with its own fragment."""
    fault: str = ""


class Addresses:
    """An exact address costs one look-up. Other spellings need an index, built on first use."""

    _last: "Addresses | None" = None

    def __init__(self, pages: Mapping[str, Page]) -> None:
        self._pages, self._size = pages, len(pages)

    @classmethod
    def of(cls, pages: Mapping[str, Page]) -> "Addresses":
        """A run grades all its reports against one corpus, which is then indexed once."""
        known = cls._last
        if known is None or known._pages is not pages or known._size != len(pages):
            known = cls._last = cls(pages)
        return known

    def find(self, cited: str) -> AddressMatch:
        """The page with an address, or else the one that a reference entry names."""
        if cited in self._pages:
            return AddressMatch((cited,))
        for key in _readings(cited):
            if urls := self._by_key.get(key):
                return AddressMatch(_parts(cited, urls))
        for key in _readings(cited):
            if keys := self._by_site.get(_site_key(key)):
                return self._page(cited, keys[:1])
        if (work := _work(cited)) and (urls := self._by_work.get(work)):
            return AddressMatch(tuple(urls))
        missing = AddressMatch(fault=f"{NO_SUCH_PAGE} {cited}")
        return missing if _WEB.match(cited) else self._named(cited) or missing

    def _named(self, entry: str) -> AddressMatch | None:
        """By a title that is the whole entry, a file's name at its end, or a title inside it."""
        titled = self._by_title.get(_title_key(entry), [])
        if len(titled) == 1:
            return self._page(entry, titled)
        for name in _endings(_key(entry), " "):
            if urls := next(filter(None, map(self._by_key.get, _endings(name, "/"))), None):
                return AddressMatch(_parts(entry, urls))
            if keys := self._by_ending.get(name.casefold()):
                return self._page(entry, keys)
        titled = titled or next(filter(None, map(self._by_title.get, _titles_in(entry))), [])
        return self._page(entry, titled) if titled else None

    def _page(self, cited: str, keys: list[str]) -> AddressMatch:
        if len(keys) > 1:
            return AddressMatch(fault=f"{cited} could be any of {len(keys)} documents")
        return AddressMatch(_parts(cited, self._by_key[keys[0]]))

    @cached_property
    def _by_site(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for key in self._by_key:
            index.setdefault(_site_key(key), []).append(key)
        return index

    @cached_property
    def _by_work(self) -> dict[str, list[str]]:
        """A paper's abstract and its full text are parts of one page."""
        index: dict[str, list[str]] = {}
        for url in self._pages:
            if work := _work(url):
                index.setdefault(work, []).append(url)
        return index

    @cached_property
    def _by_title(self) -> dict[str, list[str]]:
        """Pages by their title, and by that without a site's name where no page has that title."""
        whole: dict[str, dict[str, str]] = {}
        short: dict[str, dict[str, str]] = {}
        for key, urls in self._by_key.items():
            title, page = self._pages[urls[0]].title, _work(urls[0]) or _site_key(key)
            for index, text in ((whole, title), (short, _SITE_NAME.sub("", title))):
                index.setdefault(_title_key(text), {}).setdefault(page, key)
        return {title: list(keys.values()) for title, keys in (short | whole).items() if title}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for url in self._pages:
            index.setdefault(_key(url), []).append(url)
        return index

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        """Documents by their file name, and by each longer end of their path."""
        index: dict[str, list[str]] = {}
        for key in self._by_key:
            for ending in () if _WEB.match(key) else _endings(key.casefold(), "/"):
                index.setdefault(ending, []).append(key)
        return index


def _key(url: str) -> str:
    """What the spellings of one address have in common."""
    url = url.strip().partition("#")[0]
    if not (web := _WEB.match(url)):
        path = _decoded(re.sub(r"(?i)^file:", "", url)).replace("\\", "/")
        return posixpath.normpath(path).strip("/")
    scheme, host = web[1].lower(), web[2].lower()
    pairs = (pair.replace("+", " ") for pair in (web[4] or "").split("&") if pair)
    query = "&".join(_decoded(pair) for pair in pairs if not _TRACKING.match(pair))
    host = host.removesuffix(_DEFAULT_PORTS[scheme])
    return f"{scheme}://{host}{_decoded(web[3]).rstrip('/')}?{query}"


def _site_key(key: str) -> str:
    """The same for `http` and `https`, with `www.` and without."""
    return _SCHEME_AND_WWW.sub("//", key)


def _work(text: str) -> str:
    """The arXiv number or DOI in an address or a reference entry. Empty where there is none."""
    text = _decoded(text).lower()
    if arxiv := _ARXIV.search(text):
        return f"arxiv:{arxiv[1]}"
    if not (doi := _DOI.search(text)):
        return ""
    name = doi[1].rstrip(".,;/")
    return f"doi:{name.removesuffix(')') if name.count(')') > name.count('(') else name}"


def _title_key(title: str) -> str:
    return " ".join(re.findall(r"\w+|[+#]", unicodedata.normalize("NFKC", title).casefold()))


def _titles_in(entry: str) -> list[str]:
    """What may be the title in "Doe, J. (2020). All about tea. Tea Press", longest first."""
    fields = list(filter(None, map(_title_key, _FIELD_END.split(entry))))[:_MAX_PARTS]
    runs = (" ".join(fields[a:b]) for a, b in combinations(range(len(fields) + 1), 2))
    long = [run for run in runs if len(words(run)) >= _TITLE_WORDS]
    return sorted([*map(_title_key, _QUOTED.findall(entry)), *long], key=len, reverse=True)


def _readings(cited: str) -> Iterator[str]:
    yield _key(cited)
    if "://" not in cited:
        yield from (_key(f"{scheme}://{cited}") for scheme in _DEFAULT_PORTS)


def _decoded(text: str) -> str:
    # Not "replace", which would make all addresses in GBK or Latin-1 of one length the same.
    return unicodedata.normalize("NFC", unquote(text, errors="surrogateescape"))


def _endings(text: str, separator: str) -> Iterator[str]:
    """Longest first. A title may stand before a file's name, and folders before the corpus's."""
    parts = text.split(separator)[-_MAX_PARTS:]
    return (separator.join(parts[start:]) for start in range(len(parts)))


def _parts(cited: str, urls: list[str]) -> tuple[str, ...]:
    fragments = {_decoded(url.partition("#")[2]): url for url in reversed(urls)}
    own = _decoded(cited.partition("#")[2].partition(":~:")[0])
    best = fragments.get(own) or fragments.get("")
    return (best,) if best else tuple(reversed(fragments.values()))
