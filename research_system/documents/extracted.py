"""What is read from a document, and why one may not be."""

from typing import NamedTuple

import webencodings


class Extracted(NamedTuple):
    title: str
    text: str
    date: str = ""
    missing: str = ""
    """What part of the document gave no text, and why."""


class Unreadable(Exception):
    """The message is the cause and the fix, to stand after the name of the file."""


def decode(data: bytes, charset: str | None = None, *, lossy: bool = False) -> str:
    """Text as its byte-order mark says, or else its declared `charset`, or else as UTF-8."""
    encoding = webencodings.lookup(charset or "") or webencodings.UTF8
    try:
        text, _ = webencodings.decode(data, encoding, errors="replace" if lossy else "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not {error.encoding.upper()}; save it as UTF-8") from None
    if "\0" in text:
        raise Unreadable("it is binary, or UTF-16 with no byte-order mark; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
