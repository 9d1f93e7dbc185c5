"""The text layer of a PDF."""

import logging
import re
import unicodedata
from contextlib import suppress
from io import BytesIO

import pypdf

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, parsing
from research_system.documents.pdf_tables import pages_with_tables
from research_system.documents.plain import opening_title, unwrap
from research_system.text import encodable, one_line, size

# It reports each small repair on stderr, without the name of the file.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

# Ligatures, and the look-alikes that fonts give for Chinese and Arabic letters.
_GLYPHS = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_NO_TITLE = re.compile(r"^\W*(?:untitled|anonymous|microsoft \w+ -|slide 1$)|\.\w{3,4}$", re.I)
_GAPPED = re.compile(r"\S  +\S.*")
_NO_TEXT = "no text, as in a scan; run OCR on it"
_BLANK_BYTES = 200
_PAGES_NAMED = 10


def read_pdf(data: bytes) -> Extracted:
    with parsing("PDF"):
        try:
            return _read(data)
        except pypdf.errors.FileNotDecryptedError:
            raise Unreadable("it needs a password; save a copy without one") from None


def _read(data: bytes) -> Extracted:
    reader = pypdf.PdfReader(BytesIO(data))
    if len(reader.pages) > limits.PDF_PAGES:
        raise Unreadable(
            f"it has {len(reader.pages):,} pages, over the limit of {limits.PDF_PAGES:,}; split it"
        )
    texts, lacking, total = {}, [], 0
    for number, page in enumerate(reader.pages, start=1):
        text = page.extract_text()
        if (total := total + size(text)) > limits.PAGE_BYTES:
            raise Unreadable(limits.over(f"its text to page {number}", total, limits.PAGE_BYTES))
        if text.strip() and 3 * len(_UNMAPPED.findall(text)) < len(text):
            texts[number] = text
        elif text.strip() or not _is_blank(page):
            lacking.append(str(number))
    if not texts:
        raise Unreadable(f"it has {_NO_TEXT}")
    texts |= pages_with_tables(data, [n for n in texts if _has_columns(reader.pages[n - 1])])
    text = "\n\n".join(_UNMAPPED.sub(" ", text).strip() for text in texts.values())
    text = _GLYPHS.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), text)
    text = unwrap(encodable(text), hyphenated=True)
    title, date = _about(reader)
    return Extracted(title or opening_title(text), text, date, _missing(lacking))


def _has_columns(page: pypdf.PageObject) -> bool:
    """A quick test, since looking for tables takes ten times as long as reading the text."""
    return len(_GAPPED.findall(page.extract_text(extraction_mode="layout"))) > 1


def _is_blank(page: pypdf.PageObject) -> bool:
    contents = page.get_contents()
    return contents is None or (0 < len(contents.get_data()) < _BLANK_BYTES and not page.images)


def _about(reader: pypdf.PdfReader) -> tuple[str, str]:
    title = date = ""
    # Programs write all sorts into these fields, and the text is good without them.
    with suppress(ValueError, TypeError, AttributeError, pypdf.errors.PyPdfError):
        if said := reader.metadata:
            title = one_line(encodable(said.title or ""))
            date = said.creation_date.date().isoformat() if said.creation_date else ""
    return "" if _NO_TITLE.search(title) else title, date


def _missing(pages: list[str]) -> str:
    if len(pages) < 2:
        return f"page {pages[0]} has {_NO_TEXT}" if pages else ""
    more = f" and {len(pages) - _PAGES_NAMED} more" if len(pages) > _PAGES_NAMED else ""
    return f"pages {', '.join(pages[:_PAGES_NAMED])}{more} have {_NO_TEXT}"
