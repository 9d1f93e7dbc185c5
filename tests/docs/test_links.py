"""Every relative link in the README and the docs leads to a file, and to a heading in it."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.paths import ROOT

START = ROOT / "docs" / "README.md"
PAGES = [ROOT / "README.md", *sorted(START.parent.rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    blocks, seen = tokens(page), Counter()
    for at, block in enumerate(blocks):
        if block.type == "heading_open":
            title = "".join(part.content for part in blocks[at + 1].children)
            slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    """Each relative link or picture: its address, the file and the anchor."""
    for part in (part for block in tokens(page) for part in block.children or ()):
        address = part.attrs.get("href") or part.attrs.get("src")
        if address and not (url := urlsplit(address)).scheme:
            file = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield address, file, unquote(url.fragment)


def broken(page):
    return [
        address
        for address, file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    assert broken(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `a.b` file\n\n[1](#the-ab-file) [2](#gone) ![3](gone.png) `[4](code)`")
    assert broken(page) == ["#gone", "gone.png"]


def test_the_start_page_lists_every_page():
    listed = {file for _, file, _ in links(START)}
    assert [page for page in PAGES[1:] if page not in {START, *listed}] == []
