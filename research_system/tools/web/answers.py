"""What a search provider answers, as it is shown to an agent and kept on a tape."""

import html
import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field

from research_system.text import cut, encodable, one_line
from research_system.tools.web.addresses import MAX_URL_CHARS
from research_system.tools.web.recorded import CallResult

Failure = Literal["refused", "rejected", "rate_limited", "unavailable", "timed_out"]

MOST_RESULTS = 20
"""More than this, most providers refuse."""

_SNIPPET_TOKENS = 300
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|mark)>")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class SearchHit(BaseModel):
    url: str
    title: str = ""
    date: str = ""
    snippet: str = ""


class SearchReply(CallResult):
    provider: str
    found: tuple[SearchHit, ...] = ()
    failure: Failure | None = None
    retry_after: float | None = None
    message: str = Field("", exclude=True)
    """What the provider said of a failure. It may name the account, so no tape keeps it."""


def clean_results(results: Iterable[Any]) -> tuple[SearchHit, ...]:
    """LiteLLM's results as plain, short text, with each web address once."""
    found: dict[str, SearchHit] = {}
    for result in results:
        url = encodable(result.url.strip())
        if re.match(r"https?://", url, re.IGNORECASE) and len(url) <= MAX_URL_CHARS:
            day = _ISO_DAY.match(result.date or "")
            title, snippet = one_line(_plain(result.title)), _plain(result.snippet)
            found.setdefault(
                url, SearchHit(url=url, title=title, date=day[0] if day else "", snippet=snippet)
            )
    return tuple(found.values())


def _plain(text: str) -> str:
    return cut(encodable(html.unescape(_HIGHLIGHT.sub("", text))).strip(), _SNIPPET_TOKENS)
