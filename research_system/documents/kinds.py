"""The kinds of document that can be read, and reading one from its bytes."""

from typing import Literal

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, decode
from research_system.documents.plain import read_plain
from research_system.text import encodable, size

FileKind = Literal["text", "html", "pdf", "word", "slides", "workbook", "csv", "rst", "rtf"]

KINDS: dict[str, FileKind] = {
    ".md": "text",
    ".markdown": "text",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "word",
    ".pptx": "slides",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".csv": "csv",
    ".tsv": "csv",
    ".rst": "rst",
    ".rtf": "rtf",
}
MAX_BYTES: dict[FileKind, int] = {
    "text": limits.PAGE_BYTES,
    "csv": limits.PAGE_BYTES,
    "rst": limits.PAGE_BYTES,
    "html": limits.HTML_BYTES,
    "rtf": limits.HTML_BYTES,
    "pdf": limits.PDF_BYTES,
    "word": limits.OFFICE_BYTES,
    "slides": limits.OFFICE_BYTES,
    "workbook": limits.OFFICE_BYTES,
}
SAVE_AS = {".doc": ".docx", ".odt": ".docx", ".pages": ".docx", ".epub": ".pdf", ".ppt": ".pptx",
           ".odp": ".pptx", ".xls": ".xlsx", ".ods": ".xlsx", ".numbers": ".xlsx"}  # fmt: skip
"""Formats that are not read, each with the nearest that is."""


def extract(data: bytes, kind: FileKind, charset: str | None = None) -> Extracted:
    """Raises `Unreadable`."""
    found = Extracted(*map(encodable, _read(data, kind, charset)))
    if not found.text.strip():
        raise Unreadable("it has no text")
    if size(found.text) > limits.PAGE_BYTES:
        raise Unreadable(limits.over("its text", size(found.text), limits.PAGE_BYTES))
    return found


def _read(data: bytes, kind: FileKind, charset: str | None) -> Extracted:
    # Each converter takes a while to import.
    match kind:
        case "text":
            return read_plain(decode(data, charset))
        case "html":
            from research_system.documents.html import read_html

            return read_html(data, charset)
        case "pdf":
            from research_system.documents.pdf import read_pdf

            return read_pdf(data)
        case "word" | "slides":
            from research_system.documents.office import read_slides, read_word

            return read_word(data) if kind == "word" else read_slides(data)
        case "workbook" | "csv":
            from research_system.documents.sheets import read_csv, read_sheets

            return read_csv(decode(data, charset)) if kind == "csv" else read_sheets(data)
        case "rst":
            from research_system.documents.rst import read_rst

            return read_rst(decode(data, charset))
        case "rtf":
            from research_system.documents.rtf import read_rtf

            return read_rtf(data)
