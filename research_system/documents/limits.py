"""How large a corpus and its parts may be. docs/reference/documents.md gives the same figures."""

MB = 1_000_000

PAGE_BYTES = 5 * MB
"""Of one page's text, as UTF-8."""
ROW_CHARS = 4 * PAGE_BYTES
"""Of a row of corpus.jsonl, in which JSON's escapes can make a page three times as long."""
CORPUS_BYTES = 2_000 * MB
"""Of corpus.jsonl, or of the text of a folder's documents."""
HTML_BYTES = 20 * MB
PDF_BYTES = 100 * MB
PDF_PAGES = 2_000
OFFICE_BYTES = 100 * MB
OFFICE_XML_BYTES = 100 * MB
"""Of what a Word, PowerPoint or Excel file unpacks to, pictures aside."""
TABLE_CELLS = 1_000_000


def over(what: str, size: int, limit: int) -> str:
    return f"{what} has {size:,} bytes, over the limit of {limit / MB:,g} MB; split it"
