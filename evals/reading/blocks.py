"""Flatten Markdown into headings, paragraphs and table rows, with their citations marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

from evals.reading.dialects import as_markdown
from evals.reading.sentences import MARK

_OPEN, _CLOSE, _LINK = "\ue001", "\ue002", "\ue003"
_RESERVED = re.compile("[\ue000-\ue003]")
_ESCAPED = {"[": _OPEN, "]": _CLOSE}
_MAX_RANGE = 50

_NUMBERS = r"\d{1,3}(?: ?[-–—,;，、] ?\d{1,3}){0,30}"
URL = r"https?://(?:[^\s<>()\[\]\ue000-\ue003\u3000-\u303f\uff00-\uffef]|\([^\s()]{0,100}\))+"
_CITATION = re.compile(
    rf"{_LINK}|[\[【](?:(?i:source|ref)\.?:? ?)?(?P<numbers>{_NUMBERS})(?:†[^\]】]{{0,40}})?[\]】]"
    rf"|\[\^(?P<note>[\w-]{{1,40}})\]|(?P<url>{URL})(?<![.,;:!?])"
)
_NOT_PROSE = re.compile(rf"\[?\^?{_NUMBERS}\]?|\S+://\S+|sources?|link|ref", re.I)
_EMPTY_BRACKETS = re.compile(
    rf"[(\[（](?i:(?:sources?|see):? )?((?:{MARK}[,; ]{{0,2}}){{1,60}})[)\]）]"
)
_BETWEEN_MARKS = re.compile(rf"(?<={MARK})[,; ]{{1,2}}(?={MARK})")
_DEFINITION = re.compile(r"^( {0,3}\[(?:\d{1,4}|\^[\w-]{1,40})\]):", re.M)
_TAG = re.compile(r"</?(?:br|sup|sub|b|i|em|strong|u|span|small|p|div) ?/?>", re.I)


class _Parser(MarkdownIt):
    """Leaves addresses as they were written: they are looked up, never rendered."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True


# Without `text_join` an escaped bracket stays a token of its own, and so is no citation.
_PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": 40})
    .enable(["table", "strikethrough"])
    .disable(["text_join", "code"])
)


@dataclass(frozen=True)
class Citation:
    """An address, or the label of an entry in the reference list."""

    url: str = ""
    label: str = ""


@dataclass(frozen=True)
class Line:
    """Plain text with a `MARK` for each group of `citations`."""

    text: str
    citations: tuple[tuple[Citation, ...], ...] = ()
    bold: bool = False

    @property
    def plain(self) -> str:
        return without_marks(self.text)


@dataclass
class Block:
    """A heading (`level` above 0), a table row (`header` given) or a paragraph's lines."""

    lines: list[Line]
    level: int = 0
    header: Sequence[Line] = field(default_factory=list)
    depth: int = 0
    """How many lists it stands in."""
    number: str = ""
    """Its number, where it opens an item of a numbered list."""
    quoted: bool = False


def without_marks(text: str) -> str:
    return " ".join(text.replace(f" {MARK}", "").replace(MARK, "").split())


def read_blocks(markdown: str) -> Iterator[Block]:
    # "[1]: url" would make "[1][2]" one link; as plain text it is read like any other reference.
    tokens = _PARSER.parse(_DEFINITION.sub(r"\1 ", _RESERVED.sub("", as_markdown(markdown))))
    depth = quotes = 0
    number = ""
    header: list[Line] = []
    row: list[Line] = []
    for index, token in enumerate(tokens):
        match token.type:
            case "list_item_open" | "list_item_close":
                depth += token.nesting
                number = token.info
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "table_open":
                header = []
            case "tr_close":
                if header:
                    yield Block(row, header=header, depth=depth)
                header, row = header or row, []
            case "inline":
                opener, lines = tokens[index - 1], _lines(token.children or [])
                if opener.tag in ("th", "td"):
                    row.append(join(lines))
                elif opener.type == "heading_open":
                    yield Block([join(lines)], level=int(opener.tag[1]))
                else:
                    yield Block(lines, depth=depth, number=number, quoted=quotes > 0)
                    number = ""


def join(lines: Sequence[Line]) -> Line:
    citations = tuple(group for line in lines for group in line.citations)
    return Line(" ".join(line.text for line in lines), citations, all(x.bold for x in lines))


def _lines(tokens: Sequence[Token]) -> list[Line]:
    lines: list[list[Token]] = [[]]
    in_link = 0
    for token in tokens:
        in_link += token.nesting if token.tag == "a" else 0
        if token.type in ("softbreak", "hardbreak") and not in_link:
            lines.append([])
        elif token.type != "text" or token.content:
            lines[-1].append(token)
    return [_line(line) for line in lines]


def _line(tokens: Sequence[Token]) -> Line:
    parts: list[str] = []
    links: list[str] = []
    link_start = strong = struck = 0
    bold = True
    for token in tokens:
        match token.type:
            case "strong_open" | "strong_close":
                strong += token.nesting
            case "s_open" | "s_close":
                struck += token.nesting
            case "link_open":
                link_start = len(parts)
                links.append(str(token.attrs["href"]))
            case "link_close":
                before = "".join(parts[max(0, link_start - 2) : link_start]).rstrip()
                aside = before.endswith(("(", "（", f"{_LINK},", f"{_LINK};"))
                if aside or _NOT_PROSE.fullmatch("".join(parts[link_start:])):
                    del parts[link_start:]
                parts.append(_LINK)
            case "softbreak" | "hardbreak":
                parts.append(" ")
            case "text" | "text_special" | "code_inline" if not struck:
                bold = bold and (strong > 0 or not token.content.strip(": "))
                parts.append(_text(token))
    return _marked("".join(parts), links, bold)


def _text(token: Token) -> str:
    if token.type == "text":
        return _TAG.sub(" ", token.content)
    return _RESERVED.sub("", token.content).translate(str.maketrans(_ESCAPED))


def _marked(text: str, links: Sequence[str], bold: bool) -> Line:
    groups: list[tuple[Citation, ...]] = []
    addresses = iter(links)

    def mark(found: re.Match[str]) -> str:
        if found["numbers"]:
            groups.append(tuple(Citation(label=label) for label in _labels(found["numbers"])))
        elif found["note"]:
            groups.append((Citation(label=found["note"]),))
        else:
            groups.append((Citation(url=found["url"] or next(addresses)),))
        return MARK

    text = _CITATION.sub(mark, " ".join(text.split()))
    text = _BETWEEN_MARKS.sub("", _EMPTY_BRACKETS.sub(r"\1", text))
    return Line(text.replace(_OPEN, "[").replace(_CLOSE, "]"), tuple(groups), bold)


def _labels(numbers: str) -> Iterator[str]:
    for part in re.split("[,;，、]", numbers):
        ends = [int(end) for end in re.split("[-–—]", part)]
        is_range = 0 < ends[-1] - ends[0] <= _MAX_RANGE
        yield from map(str, range(ends[0], ends[-1] + 1) if is_range else ends)
