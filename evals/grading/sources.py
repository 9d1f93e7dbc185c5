"""The texts that a report brings with it: its `sources`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from research_system.text import encodable
from research_system.tools.page import Page

# How GPT Researcher writes down what it read.
_CHUNK = re.compile(r"^Source: (\S+)\nTitle: ?(.*)\nContent: ?", re.M)
_TEXTS = ("text", "snippets", "snippet", "content")


class CitedText(Page):
    """A page as a report's author read it. One with no text was not read."""

    id: str = ""
    """The marker that cites it, without brackets."""


def read_sources(given: object) -> list[CitedText]:
    """Read a list of `{url or id, title, text or snippets}`, or GPT Researcher's source text.

    Entries for one address are joined. Raises `ValueError` with the entry and the cause.
    """
    if isinstance(given, str) and given.lstrip().startswith("["):
        with suppress(ValueError):  # A spreadsheet's cell holds the list as JSON.
            given = json.loads(given)
    if isinstance(given, str):
        return _joined(_chunks(given))
    if not isinstance(given, list | None):
        raise ValueError("sources is not a list; give a list of {url, title, text}")
    return _joined(_source(entry, number) for number, entry in enumerate(given or (), 1))


def _chunks(text: str) -> Iterator[CitedText]:
    parts = _CHUNK.split(encodable(text))[1:]
    for url, title, content in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield CitedText(url=url, title=title, text=content.strip())


def _source(entry: Any, number: int) -> CitedText:
    entry = {"url": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, dict):
        raise ValueError(f"source {number} is not an object; give it as {{url, title, text}}")
    url, label, title = (_text(entry, key, number) for key in ("url", "id", "title"))
    label = label.strip("[]^ ")
    if not (url or label or title):
        raise ValueError(f"source {number} has no url, id or title; give the one that is cited")
    text = next(filter(None, (_text(entry, key, number) for key in _TEXTS)), "")
    # A bare number would be taken for the end of any title that ends in it.
    name = f"source:{label}" if label.isdecimal() else label
    return CitedText(url=url or name or title, id=label, title=title, text=text)


def _text(entry: dict[str, Any], key: str, number: int) -> str:
    value = entry.get(key)
    parts = value if isinstance(value, list) and key in _TEXTS else [value]
    if not all(isinstance(part, str | int | None) for part in parts):
        raise ValueError(f"the {key} of source {number} is not text; give it as text")
    texts = (encodable(str(part)).strip() for part in parts if part is not None)
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _joined(sources: Iterable[CitedText]) -> list[CitedText]:
    """Each address gets all its texts, under each of its ids."""
    texts: dict[str, dict[str, None]] = {}
    firsts: dict[tuple[str, str], CitedText] = {}
    for source in sources:
        texts.setdefault(source.url, {})[source.text] = None
        firsts.setdefault((source.url, source.id), source)
    return [
        source.model_copy(update={"text": "\n\n".join(filter(None, texts[source.url]))})
        for source in firsts.values()
    ]
