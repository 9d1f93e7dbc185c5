"""The URL of a document: its path from the corpus's folder, in a form that a link can hold."""

import re
import unicodedata
from pathlib import PurePath
from urllib.parse import quote

# Letters of any script stay as they are, so that a model can copy a URL and a person read it.
_ESCAPED = re.compile(r"[^\w./~+,=@-]")
_ADDRESS = re.compile(r"(?!/)[^\s\x00-\x1f:#?<>()\[\]\\\"'`|*&]+\.\w{2,8}")


def address(path: PurePath) -> str:
    """
    >>> address(PurePath("报告/Q3 plan (old).md"))
    '报告/Q3%20plan%20%28old%29.md'
    """
    # macOS stores "é" as two characters, and the others as one.
    return _ESCAPED.sub(_escape, unicodedata.normalize("NFC", path.as_posix()))


def is_address(url: str) -> bool:
    """Whether a URL is a relative path that can stand in a Markdown link as it is."""
    return bool(_ADDRESS.fullmatch(url)) and url.isprintable()


def _escape(match: re.Match[str]) -> str:
    is_mark = unicodedata.category(match[0]).startswith("M")
    return match[0] if is_mark else quote(match[0], safe="", errors="surrogateescape")
