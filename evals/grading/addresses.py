"""Which page of a corpus a citation means."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from research_system.tools.page import Page

_WEB = re.compile(r"(https?)://([^/?#]*)([^?#]*)(?:\?([^#]*))?", re.I)
_TRACKING = re.compile(
    r"(?:utm_\w*|mc_[ce]id|_ga|_gl|_hs(?:enc|mi)|(?:g|d|fb|ms|y|tw|tt)cli?k?id|[gw]braid|igshid"
    r"|srsltid|mkt_tok|ref_src|spm)(?:=|$)",
    re.I,
)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_MAX_PARTS = 30


class Found(NamedTuple):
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

    def find(self, cited: str) -> Found:
        if cited in self._pages:
            return Found((cited,))
        for key in _readings(cited):
            if urls := self._by_key.get(key):
                return Found(_parts(cited, urls))
        for name in () if _WEB.match(cited) else _endings(_key(cited), " "):
            if urls := next(filter(None, map(self._by_key.get, _endings(name, "/"))), None):
                return Found(_parts(cited, urls))
            if keys := self._by_ending.get(name.casefold()):
                if len(keys) > 1:
                    return Found(fault=f"{cited} could be any of {len(keys)} documents")
                return Found(_parts(cited, self._by_key[keys[0]]))
        return Found(fault=f"there is no page at {cited}")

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
