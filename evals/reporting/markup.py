"""Text from questions, pages and models, made safe for a page and for a Markdown file."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evals.reporting.blocks import TableBlock
from research_system.markdown import markdown_table
from research_system.views import brief_html

# An underscore inside a word means nothing in Markdown. The last two stop bare addresses
# from being made links.
_SPECIAL = re.compile(r"[\\`*\[\]>|&~$@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.I)
_VIEWS = PackageLoader("research_system", "views")


def report_html(markdown: str) -> Markup:
    """A report as HTML, with its headings below those of the page."""
    return Markup(brief_html(markdown, top_level=4))


def markdown_text(text: object) -> str:
    """Text for the inside of a Markdown line or table cell."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(str(text).split()))


def template_environment(package: str, *, html: bool) -> Environment:
    """Jinja for a package's templates, in which no value reaches the file unescaped."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__), _VIEWS]),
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
