"""All of an HTML document's content as Markdown, with its headings, lists and tables.

Not a main-text extractor: those guess at what is boilerplate, and drop short tables and lists.
"""

import re
from collections.abc import Iterator

import lxml.etree
import lxml.html
from lxml.html import HtmlComment, HtmlElement, HtmlEntity, HtmlProcessingInstruction

from research_system.documents.extracted import Extracted, Unreadable, decode
from research_system.documents.limits import TABLE_CELLS
from research_system.documents.plain import iso_date
from research_system.documents.struck import mark_struck
from research_system.markdown import markdown_table
from research_system.text import one_line

_CHARSET = re.compile(
    rb"<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)\s*=\s*[\"']?(?!utf-?16)([\w-]+)", re.I
)
_UNSEEN = frozenset(
    "title script style template noscript nav svg iframe select button rt rp".split()  # noqa: SIM905
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_BLOCKS = frozenset(
    """address article aside blockquote body caption center details div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table tbody td
    tfoot th thead tr ul dd""".split()  # noqa: SIM905
)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_DATES = ("article:modified_time", "datemodified", "article:published_time", "datepublished",
          "date", "dc.date", "dcterms.date")  # fmt: skip


def markup_of(data: bytes, charset: str | None = None) -> str:
    """The text of an HTML file, in `charset` or else in the one that the file declares."""
    declared = found[1].decode() if (found := _CHARSET.search(data)) else None
    return decode(data, charset or declared)


def utf8_parser(*, huge_tree: bool = False) -> lxml.html.HTMLParser:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=huge_tree)
    # The usual look-up, for the sake of forms, calls Python for each element that is touched.
    classes = HtmlElement, HtmlComment, HtmlProcessingInstruction, HtmlEntity
    parser.set_element_class_lookup(lxml.etree.ElementDefaultClassLookup(*classes))
    return parser


def read_html(data: bytes, charset: str | None = None) -> Extracted:
    return read_markup(markup_of(data, charset))


def read_markup(markup: str) -> Extracted:
    parser = utf8_parser(huge_tree=True)
    try:
        root = lxml.html.document_fromstring(markup.encode(), parser)
        # The parser gives up at a certain depth, and returns what it has.
        if any(error.level_name == "FATAL" for error in parser.error_log):
            raise RecursionError
        mark_struck(root)
        text = "\n\n".join(_blocks(root))
    except lxml.etree.ParserError:
        return Extracted("", "")
    except RecursionError:
        raise Unreadable("its elements are nested too deeply; save it as text") from None
    titles = (_line(e) for path in ("head/title", ".//h1") if (e := root.find(path)) is not None)
    said = {
        (e.get("property") or e.get("name") or e.get("itemprop") or "").lower(): e.get(
            "content", ""
        )
        for e in root.iter("meta")
    }
    dates = (iso_date(said.get(name, "")) for name in _DATES)
    return Extracted(next(filter(None, titles), ""), text, next(filter(None, dates), ""))


def _is_seen(element: HtmlElement) -> bool:
    return (
        isinstance(element.tag, str)
        and element.tag not in _UNSEEN
        and element.get("hidden") is None
        and element.get("role") != "navigation"
        and not ((style := element.get("style")) and _HIDDEN.search(style))
    )


def _contents(element: HtmlElement) -> Iterator[str | HtmlElement]:
    """Text, with a line end for each <br>, and the blocks that stand between it."""
    if text := element.text:
        yield text.replace("\n", " ")
    for child in element:
        if not _is_seen(child):
            pass
        elif child.tag in _BLOCKS:
            yield child
        elif child.tag == "br":
            yield "\n"
        elif child.tag == "sup":
            # Or 10<sup>2</sup>, and a price with a footnote, would read as other numbers.
            yield _line(child).translate(_RAISED)
        else:
            yield from _contents(child)
        if tail := child.tail:
            yield tail.replace("\n", " ")


def _blocks(element: HtmlElement) -> list[str]:
    blocks: list[str] = []
    text: list[str] = []
    for part in (*_contents(element), None):
        if isinstance(part, str):
            text.append(part)
            continue
        if text:
            blocks.append("\n".join(map(one_line, "".join(text).split("\n"))).strip())
            text = []
        if part is not None:
            blocks += _block(part)
    return list(filter(None, blocks))


def _block(element: HtmlElement) -> list[str]:
    tag = str(element.tag)
    if tag[0] == "h" and tag[1:].isdigit():
        return [f"{'#' * int(tag[1])} {text}"] if (text := _line(element)) else []
    if tag in ("ul", "ol"):
        return ["\n".join(_items(element))]
    if tag == "dl":
        return ["\n".join(_definitions(element))]
    if tag == "pre":
        return [element.text_content().strip("\n")]
    # A table that holds tables or headings only lays the page out.
    if tag == "table" and not element.xpath(".//table | .//h1 | .//h2"):
        return _table(element)
    return _blocks(element)


def _line(element: HtmlElement) -> str:
    return one_line(" ".join(_blocks(element)))


def _items(listing: HtmlElement) -> Iterator[str]:
    start = listing.get("start", "")
    number = int(start) if start.isdecimal() and len(start) < 9 else 1
    for part in _contents(listing):
        if isinstance(part, str):
            yield from filter(None, [one_line(part)])
        elif part.tag != "li":
            yield from _block(part)
        elif text := "\n".join(_blocks(part)):
            yield (f"{number}. " if listing.tag == "ol" else "- ") + text.replace("\n", "\n  ")
            number += 1


def _definitions(listing: HtmlElement) -> Iterator[str]:
    waiting, term = "", ""
    for part in _contents(listing):
        if isinstance(part, str):
            yield from filter(None, [one_line(part)])
        elif part.tag == "dt":
            yield from filter(None, [waiting])
            waiting = term = _line(part).rstrip(":：")
        elif part.tag == "dd":
            waiting = ""
            yield ": ".join(filter(None, [term, _line(part)]))
        else:
            yield from _definitions(part)
    yield from filter(None, [waiting])


def _table(table: HtmlElement) -> list[str]:
    captions = [_line(caption) for caption in table.findall("caption")]
    rows = [row for row in table.iter("tr") if _is_seen(row) and _is_seen(row.getparent())]
    grid = _grid(rows)
    width = max(map(len, grid), default=0)
    if width < 2:
        return _blocks(table)
    grid = [cells + [""] * (width - len(cells)) for cells in grid]
    is_header = [row.getparent().tag == "thead" or row.find("td") is None for row in rows]
    heads = next((at for at, is_one in enumerate(is_header) if not is_one), 1)
    # With no <th> in its first row, a table of two columns is taken for labels and values.
    heads = heads or int(width > 2)
    header = [" ".join(dict.fromkeys(row[at] for row in grid[:heads])) for at in range(width)]
    body = (map(str.strip, cells) for cells in grid[heads:] if any(cells))
    return [*captions, markdown_table([cell.strip() for cell in header], body)]


def _grid(rows: list[HtmlElement]) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers, so that none changes column."""
    placed: list[dict[int, str]] = [{} for _ in rows]
    room = TABLE_CELLS
    for at, row in enumerate(rows):
        column = 0
        for cell in filter(_is_seen, row.iter("td", "th")):
            while column in placed[at]:
                column += 1
            text = _line(cell).replace("|", "¦")
            across, covered = _span(cell, "colspan"), placed[at : at + _span(cell, "rowspan")]
            room -= across * len(covered) * (1 + len(text) // 100)
            if room < 0 or (column + across) * len(rows) > TABLE_CELLS:
                raise Unreadable(f"a table has over {TABLE_CELLS:,} cells; split it")
            for cells in covered:
                cells |= dict.fromkeys(range(column, column + across), text)
    return [[cells.get(at, "") for at in range(max(cells, default=-1) + 1)] for cells in placed]


def _span(cell: HtmlElement, name: str) -> int:
    given = cell.get(name, "").strip()
    return max(int(given), 1) if given.isdecimal() and len(given) < 4 else 1
