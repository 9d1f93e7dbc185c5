"""A task's fetches: from an address to a page's text, or to the reason that there is none."""

from research_system.config import Config
from research_system.files import digest
from research_system.recording.tape import Player
from research_system.text import to_json
from research_system.tools.web import recorded
from research_system.tools.web.download import Downloader
from research_system.tools.web.extraction import extract
from research_system.tools.web.failures import Unreachable, UnreadablePage
from research_system.trace import Trace

_SHAPING = {"max_bytes", "max_redirects", "robots", "user_agent", "allow"}


class Fetched(recorded.CallResult):
    title: str = ""
    text: str = ""
    date: str = ""
    redirected_to: str = ""
    failure: str = ""
    unreachable: bool = False


class Fetcher:
    def __init__(self, config: Config, trace: Trace, player: Player | None) -> None:
        self._seconds = config.web.fetch_seconds
        self._downloader = Downloader(config.web, config.sources)
        # A page that was recorded under looser rules must not come back under stricter ones.
        self._rules = to_json([config.web.model_dump(include=_SHAPING), config.sources])
        self._trace = trace
        self._player = player

    async def fetch(self, url: str) -> Fetched:
        key = digest("fetch", url, self._rules)
        late = Fetched(failure=f"it took more than {self._seconds:g} s", unreachable=True)
        async with self._trace.span("web", "fetch", url=url) as span:
            fetched = await recorded.call(
                self._player, span, key, self._seconds, lambda: self._live(url), late
            )
            span.error = fetched.failure or None
            span.details |= fetched.model_dump(
                include={"redirected_to", "unreachable"}, exclude_defaults=True
            )
        return fetched

    async def _live(self, url: str) -> Fetched:
        try:
            download = await self._downloader.get(url)
            title, text, date, _ = await extract(download.body, download.kind, download.charset)
        except UnreadablePage as why:
            return Fetched(failure=str(why), unreachable=isinstance(why, Unreachable))
        moved = download.url if download.url != url else ""
        return Fetched(title=title, text=text, date=date, redirected_to=moved)
