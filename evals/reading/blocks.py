"""Flatten Markdown into headings, paragraphs and table rows, with their citations marked."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from evals.reading.dialects import as_markdown
from evals.reading.markers import (
    FILE,
    LINK,
    RESERVED,
    SOURCE_WORD,
    URL,
    Citation,
    Line,
    join,
    labels_of,
    marked,
    shield,
)
from evals.reading.sentences import UNSPACED

_URL = re.compile(URL)
_NOT_PROSE = re.compile(
    rf"\S+://\S+|www\.\S+|(?:{SOURCE_WORD}|(?i:link)|链接|原文) ?\d{{0,3}}|{SOURCE_WORD}[:：].*|\W*"
)
_NAME_OF_PAGE = re.compile(rf"[\w.-]{{1,100}}\.[a-z]{{2,12}}|.{{1,200}}{FILE}")
_OPENS_ASIDE = re.compile(rf"(?:[(（\[【]|{SOURCE_WORD}[:：])$")
_CLOSES_ASIDE = re.compile(r"$| ?[)）\]】,;，；、]|[.。]? ?$")
_ENDS_SENTENCE = re.compile(r"(?:\w\w|[\d%)\"”])[.!?][\"”)]?$|[。！？][”）]?$")
_AFTER_LINK = re.compile(rf"{LINK}[,;，；、]?$")
_STANDS_ALONE = re.compile(r"[.。,;，；、]? ?$|\.? [A-Z]")
_GOES_ON = re.compile(rf" [a-z]{{2}}|[{UNSPACED}]")
_NOT_A_PAGE = ("#", "mailto:", "tel:", "javascript:")
_DEFINITION = re.compile(r"^( {0,3}\[(?:\d{1,4}|\^[\w.:-]{1,60})\]):", re.M)
_ENTRY_ZERO = re.compile(r"^[-* ]{0,6}(?:\[\^?0\]|0\. )", re.M)
# Bold that ends in a Chinese colon is not bold to CommonMark, and its asterisks are left over.
_LEFT_OVER = re.compile(r"(?<![a-zA-Z\d ])\*\*|\*\*(?![a-zA-Z\d ])")
_TAG = re.compile(r"</?(?:br|sup|sub|b|i|em|strong|u|span|small|p|div) ?/?>", re.I)
# Such as <Model name="x">. One with an address cites it.
_OWN_TAG = re.compile(
    r""" ?<[A-Za-z][\w:-]{0,40}(?![^<>]{0,600}://) [\w:-]{1,40}=[^<>]{1,600}>(?=([.,;:]|))"""
    r"| ?</[A-Za-z][\w:-]{0,40}>(?=([.,;:]|))|^<(?i:answer|final_answer|report|output|response)>"
)
_NEAR_CHARS = 40


class _Parser(MarkdownIt):
    """Leaves addresses as they were written: they are looked up, never rendered."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Take the rest of an address as it stands: the underscores of /__init__/ are no emphasis."""
    if silent or not state.src.startswith("://", state.pos):
        return False
    start = state.src.rfind("http", max(0, state.pos - 5), state.pos)
    if start < 0 or not (found := _URL.match(state.src, start, state.posMax)):
        return False
    rest = state.src[state.pos : found.end()].partition("`")[0]
    rest = rest.rstrip("_") if state.src[start - 1 : start] == "_" else rest
    state.push("text", "", 0).content = unescapeAll(rest)
    state.pos += len(rest)
    return True


# Without `text_join` an escaped bracket stays a token of its own, and so is no citation.
_PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": 40})
    .enable(["table", "strikethrough"])
    .disable(["text_join", "code"])
)
_PARSER.inline.ruler.after("text", "bare_address", _bare_address)


@dataclass
class MarkdownBlock:
    """A heading (`level` above 0), a table row (`header` given) or a paragraph's lines."""

    lines: list[Line]
    level: int = 0
    header: Sequence[Line] = field(default_factory=list)
    depth: int = 0
    """How many lists it stands in."""
    opens_item: bool = False
    number: str = ""
    """Its number, where it opens an item of a numbered list."""
    quoted: bool = False
    code: bool = False

    def with_lines(self, change: Callable[[Line], Line]) -> "MarkdownBlock":
        return replace(self, lines=[change(line) for line in self.lines])


def read_blocks(markdown: str) -> Iterator[MarkdownBlock]:
    markdown = as_markdown(RESERVED.sub("", markdown))
    zero = bool(_ENTRY_ZERO.search(markdown))
    # "[1]: url" would make "[1][2]" one link; as plain text it is read like any other reference.
    tokens = _PARSER.parse(_DEFINITION.sub(r"\1 :", markdown))
    quotes = 0
    lists: list[list[str]] = []
    opens, number = False, ""
    header: list[Line] = []
    row: list[Line] = []
    for index, token in enumerate(tokens):
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                lists.append([])
            case "bullet_list_close" | "ordered_list_close":
                lists.pop()
            case "list_item_open":
                lists[-1].append(token.info)
                opens, number = True, _number(lists[-1])
            case "list_item_close":
                opens, number = False, ""
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "fence":
                code = RESERVED.sub("", token.content).split("\n")
                yield MarkdownBlock([marked(line, (), zero=zero) for line in code], code=True)
            case "table_open":
                header = []
            case "tr_close":
                if header:
                    yield MarkdownBlock(row, header=header, depth=len(lists))
                header, row = header or row, []
            case "inline":
                opener, lines = tokens[index - 1], _lines(token.children or [], zero)
                if opener.tag in ("th", "td"):
                    row.append(join(lines))
                elif opener.type == "heading_open":
                    yield MarkdownBlock([join(lines)], level=int(opener.tag[1]))
                else:
                    yield MarkdownBlock(
                        lines, depth=len(lists), opens_item=opens, number=number, quoted=quotes > 0
                    )
                    opens, number = False, ""


def _number(written: Sequence[str]) -> str:
    """That of the last item. A list of nothing but "1." is shown counted."""
    if not written[-1]:
        return ""
    is_lazy = written[-1] == written[0] == written[:2][-1]
    return str(int(written[-1]) + (len(written) - 1) * is_lazy)


def _lines(tokens: Sequence[Token], zero: bool) -> list[Line]:
    lines: list[list[Token]] = [[]]
    in_link = 0
    for token in tokens:
        in_link += token.nesting if token.tag == "a" else 0
        if token.type in ("softbreak", "hardbreak") and not in_link:
            lines.append([])
        elif token.type != "text" or token.content:
            lines[-1].append(token)
    return [_line(line, zero) for line in lines]


def _line(tokens: Sequence[Token], zero: bool) -> Line:
    # Text and the text of a link take turns.
    runs: list[list[str]] = [[]]
    addresses: list[str] = []
    strong = struck = nested = 0
    bold, bold_start = True, ""
    for token in tokens:
        match token.type:
            case "strong_open" | "strong_close":
                strong += token.nesting
            case "s_open" | "s_close":
                struck += token.nesting
            case "link_open" if not nested:
                nested += 1
                runs.append([])
                addresses.append(str(token.attrs["href"]))
            case "link_open" | "link_close":
                nested += token.nesting
                runs += [] if nested else [[]]
            case "softbreak" | "hardbreak":
                runs[-1].append(" ")
            case "text" | "text_special" | "code_inline" if not struck:
                bold = bold and (strong > 0 or not token.content.strip(":： "))
                runs[-1].append(_text(token))
                bold_start += token.content if bold and len(bold_start) < _NEAR_CHARS * 2 else ""
    text, links = _with_links(list(map("".join, runs)), addresses)
    line = marked(text, links, bold=bold, zero=zero)
    return replace(line, bold_start=bold_start.strip()) if bold_start else line


def _text(token: Token) -> str:
    if token.type == "text":
        text = _TAG.sub(" ", RESERVED.sub("", token.content))
        return _LEFT_OVER.sub("", _OWN_TAG.sub(lambda tag: "" if any(tag.groups()) else " ", text))
    return shield(RESERVED.sub("", token.content))


def _with_links(
    runs: Sequence[str], addresses: Sequence[str]
) -> tuple[str, list[tuple[Citation, ...]]]:
    """A line's text with a `LINK` for each link that cites, and their citations."""
    parts = [runs[0]]
    links: list[tuple[Citation, ...]] = []
    near, aside = runs[0][-_NEAR_CHARS:], False
    for url, text, after in zip(addresses, runs[1::2], runs[2::2], strict=True):
        labels = labels_of(text)
        if url and not url.startswith(_NOT_A_PAGE):
            links.append((Citation(url=url, label=labels[0] if labels else ""),))
        elif labels:
            links.append(tuple(Citation(label=label) for label in labels))
        else:
            parts += [shield(text), after]
            near = (near + text + after)[-_NEAR_CHARS:]
            continue
        aside = bool(labels) or _is_aside(text, near.rstrip(), after[:_NEAR_CHARS], aside)
        if _GOES_ON.match(after):
            text = text.rstrip(".!?。！？")  # A title's own stop does not end the sentence.
        parts += ["" if aside else shield(text), LINK, after]
        near = (LINK + after)[-_NEAR_CHARS:]
    return "".join(parts), links


def _is_aside(text: str, before: str, after: str, follows_aside: bool) -> bool:
    """Whether a link's text only names its source, and is no part of the sentence."""
    if _NOT_PROSE.fullmatch(text):
        return True
    if _OPENS_ASIDE.search(before) or (follows_aside and _AFTER_LINK.search(before)):
        return bool(_CLOSES_ASIDE.match(after) or _STANDS_ALONE.match(after))
    is_apart = _ENDS_SENTENCE.search(before) or (before and _NAME_OF_PAGE.fullmatch(text))
    return bool(is_apart and _STANDS_ALONE.match(after))
