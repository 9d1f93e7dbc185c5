"""Text that an HTML page shows as struck out, such as an old price."""

import re
from collections.abc import Iterator
from contextlib import suppress

import cssselect
import lxml.etree
import tinycss2
from lxml.html import HtmlElement

from research_system.text import one_line

_LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.I)
# The classes are those of CSS frameworks, whose rules stand in another file.
_CLASS = re.compile(r"(?:^|\s)(?:[a-z-]*line-through|strike(?:-?through)?)(?:\s|$)", re.I)
_TAGS = ("del", "s", "strike")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def mark_struck(root: HtmlElement) -> None:
    """Put `~~` around each struck run of text, and take away the markup that struck it."""
    struck = {*root.iter(*_TAGS), *_by_style_sheet(root)} | {
        element
        for element in root.xpath(".//*[@style or @class]")
        if _LINE_THROUGH.search(element.get("style", "")) or _CLASS.search(element.get("class", ""))
    }
    for element in struck:
        if struck.isdisjoint(element.iterancestors()):
            for inner in element.iter():
                if isinstance(inner.tag, str):
                    inner.text = _marked(inner.text)
                if inner is not element:
                    inner.tail = _marked(inner.tail)
    for element in struck:
        element.attrib.pop("style", None)
        element.attrib.pop("class", None)
        if element.tag in _TAGS:
            element.tag = "span"


def _marked(text: str | None) -> str | None:
    words = one_line(_UNPRINTABLE.sub(" ", text or "")).replace("~", "∼")
    return f" ~~{words}~~ " if words else text and " "


def _by_style_sheet(root: HtmlElement) -> Iterator[HtmlElement]:
    sheets = (style.text or "" for style in root.iter("style"))
    for sheet in filter(_LINE_THROUGH.search, sheets):
        for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True):
            if rule.type == "qualified-rule" and _LINE_THROUGH.search(
                tinycss2.serialize(rule.content)
            ):
                with suppress(cssselect.SelectorError, lxml.etree.XPathError):
                    selector = tinycss2.serialize(rule.prelude)
                    yield from root.xpath(cssselect.HTMLTranslator().css_to_xpath(selector))
