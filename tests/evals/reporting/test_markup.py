from html import unescape

import pytest
from markdown_it import MarkdownIt

from evals.reporting.markup import markdown_text, report_html


@pytest.mark.parametrize(
    "target", ["javascript:void(0)", "data:image/png;base64,AA", "file:x", "//a.example", "#top"]
)
def test_only_http_links_become_links(target):
    assert "<a" not in report_html(f"[x]({target}) <{target}> [y]\n\n[y]: {target}")
    assert '<a href="https://a.example" rel="noreferrer">' in report_html("[x](https://a.example)")


def test_raw_html_and_images_are_off():
    html = report_html("<b>x</b> ![y](https://a.example/y.png)")
    assert "<b>" not in html
    assert "<img" not in html


@pytest.mark.parametrize(
    "text", ["a|b", r"a\|b", "<b>x</b>", "![x](y)", "**a** _b_ `c` ~~d~~", "&lt;", "__a_b__"]
)
def test_text_survives_a_markdown_table_cell(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    html = parser.render(f"| h |\n|---|\n| {markdown_text(text)} |")
    cell = html.split("<td>")[1].split("</td>")[0]
    assert "<" not in cell
    assert unescape(cell) == text
