"""Rich Text Format."""

import re
from collections.abc import Iterator
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from research_system.documents.extracted import Extracted, parsing
from research_system.documents.plain import opening_title
from research_system.markdown import markdown_table
from research_system.text import one_line

_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S)
# The converter keeps no formatting, and these kinds change what the text says. So each is given to
# it as a character, which holds until the next.
_PLAIN, _STRUCK, _RAISED, _UNSEEN = "\x01\x02\x03\x04"
_MARKS = {
    **dict.fromkeys(("strike", "striked"), _STRUCK),
    **dict.fromkeys(("deleted", "v"), _UNSEEN),
    "super": _RAISED,
}
_RUN = re.compile("([\x02-\x04])([^\x01-\x04]*)")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def read_rtf(data: bytes) -> Extracted:
    with parsing("RTF file"):
        # RTF is ASCII, and names the code page of its own escapes.
        source = data.decode("cp1252", "replace").strip("\0 \r\n")
        if not (source.startswith("{\\rtf") and source.endswith("}")):
            raise ValueError("its start or its end is missing")
        text: str = rtf_to_text("".join(_marked(source)))  # type: ignore[no-untyped-call]
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    lines = map(one_line, _RUN.sub(_as_text, text).replace(_PLAIN, "").split("\n"))
    blocks: list[str] = []
    for is_table, run in groupby(filter(None, lines), lambda line: line.endswith("|")):
        if is_table:
            head, *rows = ([cell.strip() for cell in line[:-1].split("|")] for line in run)
            blocks.append(markdown_table(head, rows))
        else:
            blocks += run
    text = "\n\n".join(blocks)
    return Extracted(opening_title(text), text)


def _marked(source: str) -> Iterator[str]:
    """With its marks, a table's row on one line, and each footnote in brackets at its place."""
    marks, shown, in_row = [_PLAIN], _PLAIN, False
    footnote_depth = 0
    source = re.sub(r"\{(?:\\\*)?\\footnote\b", r"{\\footnote", source)
    for token in _TOKEN.finditer(source):
        text, word = token[0], token[1]
        if text == "{":
            marks.append(marks[-1])
        elif text == "}" and marks[1:]:
            if len(marks) == footnote_depth:
                text, footnote_depth = ")}", 0
            marks.pop()
        elif word in (*_MARKS, "plain", "nosupersub"):
            marks[-1] = _PLAIN if token[2] == "0" else _MARKS.get(word, _PLAIN)
        elif word == "footnote":
            text, footnote_depth, marks[-1] = f"{_PLAIN} (", len(marks), _PLAIN
            shown = _PLAIN
        elif word in ("trowd", "intbl", "row"):
            in_row = word != "row"
        elif word in ("par", "line") and (in_row or footnote_depth):
            text = " "
        elif (word == "u" or not word) and text.strip() and text != "\\*" and shown != marks[-1]:
            yield (shown := marks[-1])
        yield text


def _as_text(run: re.Match[str]) -> str:
    if run[1] == _RAISED:
        return run[2].translate(_SUPERSCRIPTS)
    kept = " ~~\\g<0>~~ " if run[1] == _STRUCK else ""
    return re.sub(r"[^\s|](?:[^\n|]*[^\s|])?", kept, run[2])
