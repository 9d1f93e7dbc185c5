"""Which pages a task may read, given the collections and domains that it is limited to."""

import posixpath
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit


class _Place(NamedTuple):
    host: str
    port: int | None
    path: str


def allows(sources: Sequence[str], url: str, collection: str = "") -> bool:
    """Whether a page is in one of `sources`. With none, every page is.

    A source is a collection, with those inside it; or a domain, with its subdomains and perhaps
    a path; or one document.

    >>> allows(["acme.example"], "https://docs.acme.example/fees")
    True
    >>> allows(["acme.example"], "https://notacme.example/acme.example")
    False
    """
    if not sources:
        return True
    page = _place(url) if "://" in url else None
    own = [_path(name) for name in (collection, "" if "://" in url else unquote(url)) if name]
    return any(
        any(_under(name, _path(source)) for name in own) or (page and _on_site(page, source))
        for source in sources
        if _path(source)
    )


def covers(sources: Sequence[str], source: str) -> bool:
    """Whether every web page in `source` is in one of `sources`. With none, every page is."""
    inner, wide = _site(source)
    return not sources or any(
        inner is not None and _on_site(inner, outer) and (_site(outer)[1] or not wide)
        for outer in sources
    )


def lie_within(sources: Sequence[str], others: Sequence[str]) -> bool:
    """Whether each of `others` is one of `sources`, or a path under one.

    A subdomain does not count: "hr.acme.example" may be the name of a folder.
    """
    return all(any(_under(_path(other), _path(own)) for own in sources) for other in others)


def _under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder}/")


@lru_cache(maxsize=1_000)
def _path(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip().replace("\\", "/").casefold()
    return name.removeprefix("./").strip("/")


def _on_site(page: _Place, source: str) -> bool:
    site, ending = _site(source)
    return (
        site is not None
        and (page.host == site.host or (ending and page.host.endswith(f".{site.host}")))
        and site.port in (None, page.port)
        and _under(page.path, site.path)
    )


@lru_cache(maxsize=1_000)
def _site(source: str) -> tuple[_Place | None, bool]:
    """A source as a place on the web, and whether its subdomains belong to it."""
    name = source.strip().split("://", 1)[-1].removeprefix("*")
    site = _place(f"//{name.removeprefix('.')}")
    # The collection "legal" must not let in every site under .legal; ".legal" does.
    return site, bool(site and (name.startswith(".") or "." in site.host))


def _place(url: str) -> _Place | None:
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").removesuffix(".")
        host = host if host.isascii() else host.encode("idna").decode()
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    # Clients disagree on where a host with a backslash ends.
    if not host or "\\" in parts.netloc:
        return None
    return _Place(host, port, posixpath.normpath(unquote(parts.path) or "/").rstrip("/"))
