"""What is read from a document, and why one may not be."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import webencodings

from research_system.text import one_line

# What another encoding, or damaged UTF-8, looks like when it is taken for Windows-1252.
_GARBLED = re.compile(
    r"(?=[^\x00-\x7f]{4})[^\x00-\x7f]*?([À-ÿ])(?!\1)[À-ÿ]"
    r"|[a-z](?:(?<!m)³|[¹¿¯])[a-z]|[a-z][ŽÕ]|[ÂÃ][¡-¿]|â[€‚]"
)


class Extracted(NamedTuple):
    title: str
    text: str
    date: str = ""
    missing: str = ""
    """What part of the document gave no text, and why."""


class Unreadable(Exception):
    """The message is the cause and the fix, to stand after the name of the file."""


def decode(data: bytes, charset: str | None = None) -> str:
    """Text by its byte-order mark or declared `charset`, or else as UTF-8 or Windows-1252."""
    from bs4 import UnicodeDammit

    # Servers say Latin-1 of anything, and nearly all bytes are valid in it, so it comes last.
    known = webencodings.lookup(charset or "")
    declared = [known.codec_info.name] if known and known.name != "windows-1252" else []
    read = UnicodeDammit(data, user_encodings=[*declared, "utf-8", "windows-1252"])
    text, used = read.unicode_markup or "", read.original_encoding or "utf-8"
    is_sure = used in declared or used.startswith("utf-")
    if not is_sure and (used != "windows-1252" or _GARBLED.search(text)):
        raise Unreadable("it is neither UTF-8 nor Windows-1252, or is damaged; save it as UTF-8")
    if "\0" in text:
        raise Unreadable("it is binary, or UTF-16 with no byte-order mark; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Raise `Unreadable` for any error: on a damaged file, parsers raise every type."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        said = one_line(str(error))[:100] or type(error).__name__
        raise Unreadable(f"it is damaged or is no {what} ({said}); export it again") from error
