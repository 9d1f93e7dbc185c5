"""Text from questions, pages and models, made safe for a page and for a Markdown file."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from evals.reporting.blocks import TableBlock
from research_system.markdown import markdown_table

# An underscore inside a word means nothing in Markdown. The last two stop bare addresses
# from being made links.
_SPECIAL = re.compile(r"[\\`*\[\]>|&~$@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.I)


class _Reports(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


def _fit_into_page(state: StateCore) -> None:
    """A report's headings rank below those of the page around it."""
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + 3)}"


_REPORTS = _Reports("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
_REPORTS.core.ruler.push("fit_into_page", _fit_into_page)


def report_html(markdown: str) -> Markup:
    """A report as HTML: no raw HTML, no images, and no links but http and https."""
    return Markup(_REPORTS.render(markdown))


def markdown_text(text: object) -> str:
    """Text for the inside of a Markdown line or table cell."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(str(text).split()))


def template_environment(package: str, *, html: bool) -> Environment:
    """Jinja for a package's templates, in which no value reaches the file unescaped."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=html,
        finalize=None if html else _as_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _as_markdown(value: object) -> str:
    if isinstance(value, TableBlock):
        header, *rows = (list(map(markdown_text, row)) for row in (value.header, *value.rows))
        return markdown_table(header, rows, value.labels)
    return markdown_text(value)
