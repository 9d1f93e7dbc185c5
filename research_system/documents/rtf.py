"""Rich Text Format."""

import re
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from research_system.documents.extracted import Extracted, Unreadable, parsing
from research_system.documents.plain import opening_title
from research_system.markdown import markdown_table
from research_system.text import one_line

# The converter keeps no formatting, and these kinds change what the text says.
_FORMATTED = re.compile(
    r"\\(strike|striked|deleted|super)1?(?![a-z\d]) ?(.*?)"
    r"(?=[{}]|\\(?:\1[0]|nosupersub|plain|par|cell)\b)",
    re.S,
)
_MARKED = re.compile(r"\x02(\w+)\x03(.*?)\x04", re.S)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def read_rtf(data: bytes) -> Extracted:
    if not data.lstrip().startswith(b"{\\rtf"):
        raise Unreadable("it is damaged or is no RTF file; export it again")
    with parsing("RTF file"):
        # RTF is ASCII, and names the code page of its own escapes.
        source = _FORMATTED.sub("\x02\\1\x03\\2\x04", data.decode("cp1252", "replace"))
        text = _MARKED.sub(_as_text, rtf_to_text(source))  # type: ignore[no-untyped-call]
    lines = (one_line(line) for line in re.sub("[\0-\x08]", "", text).split("\n"))
    blocks: list[str] = []
    for is_table, run in groupby(filter(None, lines), lambda line: line.endswith("|")):
        if is_table:
            head, *rows = ([cell.strip() for cell in line[:-1].split("|")] for line in run)
            blocks.append(markdown_table(head, rows))
        else:
            blocks += run
    text = "\n\n".join(blocks)
    return Extracted(opening_title(text), text)


def _as_text(marked: re.Match[str]) -> str:
    how, text = marked[1], marked[2]
    if how == "super":
        return text.translate(_RAISED)
    return "" if how == "deleted" else f"~~{text.strip()}~~ " if text.strip() else text
