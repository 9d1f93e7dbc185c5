"""The kinds of document that can be read, and reading one from its bytes."""

from typing import Literal

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, decode
from research_system.documents.plain import read_plain
from research_system.text import size

FileKind = Literal["text", "html", "pdf"]

KINDS: dict[str, FileKind] = {
    ".md": "text",
    ".markdown": "text",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
}
MAX_BYTES: dict[FileKind, int] = {
    "text": limits.PAGE_BYTES,
    "html": limits.HTML_BYTES,
    "pdf": limits.PDF_BYTES,
}


def extract(
    data: bytes, kind: FileKind, charset: str | None = None, *, lossy: bool = False
) -> Extracted:
    """Raises `Unreadable`. With `lossy`, a byte that is not of the encoding becomes U+FFFD."""
    if kind == "pdf":
        from research_system.documents.pdf import read_pdf

        found = read_pdf(data)
    elif kind == "html":
        from research_system.documents.html import read_html

        found = read_html(data, charset, lossy=lossy)
    else:
        found = read_plain(decode(data, charset, lossy=lossy))
    if not found.text.strip():
        raise Unreadable("it has no text")
    if size(found.text) > limits.PAGE_BYTES:
        raise Unreadable(limits.over("its text", size(found.text), limits.PAGE_BYTES))
    return found
