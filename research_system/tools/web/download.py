"""Getting a page's bytes: every hop is checked, and robots.txt is obeyed."""

import asyncio
import re
import socket
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import PurePath

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from protego import Protego
from yarl import URL

from research_system.config import WebConfig
from research_system.documents.kinds import KINDS, FileKind
from research_system.tools.sources import allows
from research_system.tools.web.addresses import check_address, check_url
from research_system.tools.web.failures import Unreachable, UnreadablePage

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""A host name's addresses. Raises `OSError`."""

_OFFICE = "application/vnd.openxmlformats-officedocument"
_KINDS: dict[str, FileKind] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "text/plain": "text",
    "text/markdown": "text",
    "text/csv": "csv",
    "text/x-rst": "rst",
    "text/rtf": "rtf",
    "application/rtf": "rtf",
    "application/json": "text",
    f"{_OFFICE}.wordprocessingml.document": "word",
    f"{_OFFICE}.presentationml.presentation": "slides",
    f"{_OFFICE}.spreadsheetml.sheet": "workbook",
}
_MEDIA = ("image/", "audio/", "video/", "font/")
_PDF = re.compile(rb"\W{0,1024}%PDF-\d")
_HTML = re.compile(rb"\W{0,1024}<(?:!doctype html|html)", re.I)

_PACKED = ("gzip", "x-gzip", "deflate", "br", "zstd")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_PDF_TAIL_BYTES = 4_096
_NO_DOCUMENT = "the page is not HTML, text or a document"
_CUT_SHORT = "the site's answer was malformed or cut short"

_REDIRECTS = (301, 302, 303, 307, 308)
# RFC 9309 asks for at least these.
_ROBOTS_BYTES = 512_000
_ROBOTS_REDIRECTS = 5


@dataclass(frozen=True)
class Download:
    url: str
    """After redirects."""
    kind: FileKind
    charset: str | None
    body: bytes


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(place[0]) for *_, place in found))


class _CheckedResolver(AbstractResolver):
    """The client connects to what this returns, so no second look-up can give another answer."""

    def __init__(self, resolve: Resolver, allow: Sequence[str]) -> None:
        self._resolve = resolve
        self._allow = allow

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await self._resolve(host)
        for address in addresses:
            check_address(host, address, self._allow)
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        """It holds nothing."""


class Downloader:
    """It reads each site's robots.txt once. The caller sets the time limit."""

    def __init__(
        self, config: WebConfig, sources: Sequence[str] = (), resolve: Resolver | None = None
    ) -> None:
        self._config = config
        self._sources = sources
        self._resolver = _CheckedResolver(resolve or system_resolver, config.allow)
        self._robots: dict[URL, Protego] = {}
        self._asking: defaultdict[URL, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, url: str) -> Download:
        """Raises `UnreadablePage`."""
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._resolver, use_dns_cache=False),
            headers={"User-Agent": self._config.user_agent, "Accept-Encoding": "gzip"},
            # aiohttp takes a compressed body that stops early for a whole one.
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(),
            # Large sites send security policies that are longer than the default allows.
            max_field_size=2**16,
            # A proxy would look the name up itself, and .netrc would send passwords.
            trust_env=False,
        )
        try:
            async with session, self._open(session, url, is_page=True) as response:
                return await self._read(response)
        except aiohttp.ClientSSLError:
            raise Unreachable("no trusted, secure connection could be made") from None
        except aiohttp.ClientConnectorDNSError:
            raise Unreachable("the site's name was not found") from None
        except (aiohttp.ClientConnectionError, OSError):
            raise Unreachable("the site could not be reached") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ValueError, zlib.error):
            raise UnreadablePage(_CUT_SHORT) from None

    @asynccontextmanager
    async def _open(
        self, session: aiohttp.ClientSession, url: str, *, is_page: bool
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        most = self._config.max_redirects if is_page else _ROBOTS_REDIRECTS
        for _ in range(most + 1):
            target = check_url(url, self._config.allow)
            if is_page:
                await self._require_leave(session, target)
            async with session.get(target, allow_redirects=False) as response:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    yield response
                    return
                url = str(target.join(URL(response.headers["Location"])))
        what = "the page" if is_page else "the site's robots.txt"
        raise UnreadablePage(f"{what} has more than {most} redirects")

    async def _require_leave(self, session: aiohttp.ClientSession, url: URL) -> None:
        if not allows(self._sources, str(url)):
            raise UnreadablePage("the page is outside this task's sources")
        if not self._config.robots:
            return
        site = url.origin()
        async with self._asking[site]:
            if site not in self._robots:
                self._robots[site] = await self._robots_of(session, site)
        rules, agent = self._robots[site], self._config.user_agent
        if not await asyncio.to_thread(rules.can_fetch, str(url), agent):
            raise UnreadablePage("the site's robots.txt forbids fetching it")

    async def _robots_of(self, session: aiohttp.ClientSession, site: URL) -> Protego:
        """As RFC 9309 has it: with no such file all is allowed, and while it fails nothing is."""
        async with self._open(session, str(site / "robots.txt"), is_page=False) as response:
            if _is_passing_fault(response.status):
                raise Unreachable(f"the site's robots.txt gave HTTP {response.status}")
            body = await _at_most(response, _ROBOTS_BYTES) if response.status < 300 else b""
        return await asyncio.to_thread(Protego.parse, body.decode("utf-8-sig", "replace"))

    async def _read(self, response: aiohttp.ClientResponse) -> Download:
        if response.status >= 300:
            failure = Unreachable if _is_passing_fault(response.status) else UnreadablePage
            raise failure(f"the site gave HTTP {response.status}")
        if response.content_type.startswith(_MEDIA):
            raise UnreadablePage(_NO_DOCUMENT)
        most = self._config.max_bytes
        too_large = UnreadablePage(f"the page is larger than {most:,} bytes")
        if (response.content_length or 0) > most:
            raise too_large
        if len(body := await _at_most(response, most + 1)) > most:
            raise too_large
        kind = _kind_of(response, body)
        if _is_cut_short(response, kind, body):
            raise UnreadablePage(_CUT_SHORT)
        return Download(str(response.url), kind, response.charset, body)


def _kind_of(response: aiohttp.ClientResponse, body: bytes) -> FileKind:
    """What the first bytes show comes before what the site says, which is often wrong."""
    if _PDF.match(body):
        return "pdf"
    kind = _KINDS.get(response.content_type)
    if kind != "text" and _HTML.match(body):
        return "html"
    if kind is None and response.content_disposition:
        kind = KINDS.get(PurePath(response.content_disposition.filename or "").suffix.lower())
    if kind := kind or KINDS.get(response.url.suffix.lower()):
        return kind
    raise UnreadablePage(_NO_DOCUMENT)


def _is_cut_short(response: aiohttp.ClientResponse, kind: FileKind, body: bytes) -> bool:
    """For the cuts that HTTP's own framing does not show."""
    if response.status == 206:
        return True
    if kind == "pdf":
        return b"%%EOF" not in body[-_PDF_TAIL_BYTES:]
    # With neither header the answer ends when the connection does, for whatever reason.
    is_framed = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
    markup = body.lower() if kind == "html" and not is_framed else b""
    return bool(re.search(b"<body|<html", markup)) and not re.search(b"</body|</html", markup)


def _is_passing_fault(status: int) -> bool:
    return status == 429 or status >= 500


async def _at_most(response: aiohttp.ClientResponse, size: int) -> bytes:
    """The start of the body. It is decompressed as it is read, so the rest never is."""
    is_packed = response.headers.get("Content-Encoding", "").lower() in _PACKED
    body, unpacker = bytearray(), zlib.decompressobj(_GZIP_OR_ZLIB)
    while len(body) < size and (part := await response.content.read(2**16)):
        while is_packed and part and len(body) < size:
            # A gzip stream may have several members.
            unpacker = zlib.decompressobj(_GZIP_OR_ZLIB) if unpacker.eof else unpacker
            body += unpacker.decompress(part, size - len(body))
            part = unpacker.unused_data.lstrip(b"\0\r\n")
        body += b"" if is_packed else part
    if is_packed and 0 < len(body) < size and not unpacker.eof:
        raise UnreadablePage(_CUT_SHORT)
    return bytes(body[:size])
