"""Markdown and plain text, put into the form in which pages are read: a statement to a line."""

import re
import unicodedata

from research_system.documents.extracted import Extracted
from research_system.languages.scripts import UNSPACED

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n((?=[\w-]+:).*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"^(title|date|updated):[ \t]*(?![>|])(.+)\n?", re.M | re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))([^\n|#`]{1,120})\n(={3,}|-{3,})[ \t]*$", re.M)
_FENCED = re.compile(r"(^```.*?(?:^```|\Z))", re.M | re.S)
# Inline code may show a comment, and one that is never closed is no comment.
_COMMENT = re.compile(r"`[^`\n]*`|<!--.*?(?:(-->)|\Z)", re.S)
_HEADING = re.compile(r"^# +(.+)", re.M)
_OPENS = re.compile(r"\s*(?:[#>|•●▪]|[-*+–] |\d{1,3}[.)、] ?\D|[^\s:：][^:：]{0,30}(?:: |：))")
_ENDS = re.compile(r"[.!?:。！？：।؟][\"”’)）」]?$")
_UNSPACED_JOINT = re.compile(rf"[{UNSPACED}，、；（「][{UNSPACED}，、；。（）「」]")
_WRAPPED_COLUMNS = 40
_TITLE_CHARS = 80


def read_plain(text: str) -> Extracted:
    fields: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        fields = {key.lower(): value.strip(" \t\"'") for key, value in _FIELD.findall(front[1])}
        # Its other lines may be facts too.
        text = f"{_FIELD.sub('', front[1])}\n\n{text[front.end() :]}"
    parts = _FENCED.split(text.strip())
    parts[::2] = map(_prose, parts[::2])
    heading = _HEADING.search("\n".join(parts[::2]))
    text = "".join(parts).strip()
    title = fields.get("title") or (heading[1].strip("#* ") if heading else opening_title(text))
    return Extracted(title, text, iso_date(fields.get("updated") or fields.get("date", "")))


def _prose(text: str) -> str:
    seen = _COMMENT.sub(lambda found: "" if found[1] else found[0], text)
    return unwrap(_UNDERLINED.sub(_as_heading, seen))


def iso_date(text: str) -> str:
    """Only 2026-03-01 is taken for a date: 01/03/2026 has two meanings."""
    return found[0] if (found := _DATE.match(text.strip())) else ""


def opening_title(text: str) -> str:
    """The first line, where it looks like a title."""
    first, _, rest = text.partition("\n")
    is_title = rest.strip() and len(first) <= _TITLE_CHARS and first[:1].isalnum()
    return first.strip() if is_title and not (_OPENS.match(first) or _ENDS.search(first)) else ""


def unwrap(text: str, *, hyphenated: bool = False) -> str:
    """Join the lines that were broken only to fit a width, so that a sentence is on one line."""
    known = set(re.findall(r"\w+", text.lower())) if hyphenated else set()
    return "\n\n".join(_unwrap(block.split("\n"), known) for block in text.split("\n\n"))


def _unwrap(lines: list[str], known: set[str]) -> str:
    lines = [line.rstrip() for line in lines]
    full = max(0.75 * max(map(_columns, lines)), _WRAPPED_COLUMNS)
    pieces = lines[:1]
    for above, line in zip(lines, lines[1:], strict=False):  # noqa: RUF007
        start = line.lstrip()
        goes_on = start[:1].islower() and _columns(above) >= _WRAPPED_COLUMNS / 2
        is_prose = start and "|" not in above + line and not above.startswith("#")
        is_broken = is_prose and not _ENDS.search(above) and not _OPENS.match(line)
        if not (is_broken and (goes_on or _columns(above) >= full)):
            pieces += ["\n", line]
        elif above.endswith("-") and above[-2:-1].isalpha():
            # "inter-national" loses its hyphen where the document also has the word whole.
            word = above.split()[-1][:-1] + re.split(r"\W", start, maxsplit=1)[0]
            pieces[-1:] = [pieces[-1][:-1] if word.lower() in known else pieces[-1], start]
        else:
            pieces += ["" if _UNSPACED_JOINT.fullmatch(above[-1] + start[0]) else " ", start]
    return "".join(pieces)


def _columns(line: str) -> int:
    if line.isascii():
        return len(line)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def _as_heading(underlined: re.Match[str]) -> str:
    return f"{'#' if underlined[2][0] == '=' else '##'} {underlined[1].strip()}"
