"""What models write in place of Markdown, put into the form that a parser knows."""

import re
from collections import Counter

from evals.reading.cues import UNVERIFIED
from evals.reading.markers import FILE, SOURCE_WORD
from evals.reading.notation import raised_as_markers, without_latex, without_raised_tags
from evals.reading.wrappers import unwrapped

_BULLET = re.compile(r"^( {0,12})[•●▪◦‣–] ?(?=\S)", re.M)
_HTML_ROW = re.compile(r"\s{0,40}<tr\b[^<>]{0,200}>((?:(?!<tr\b).){0,5000}?)</tr>", re.I | re.S)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]{0,200}>", re.I)
_HTML_FRAME = re.compile(r"</?(?:table|thead|tbody|td|th)\b[^<>]{0,200}>", re.I)
_HTML_LINK = re.compile(
    r"<a\s([^<>]{0,2000})>([^<]{0,500}(?:<(?!/?a\b)[^<]{0,500}){0,6})</a>", re.I
)
_HREF = re.compile(r"""\bhref=["']([^"'\n]+)["']""", re.I)
_HTML_ITEM = re.compile(r"[ \t]{0,12}<li\b[^<>]{0,200}>", re.I)
_HTML_LIST = re.compile(r"</?(?:ol|ul|li|details|summary)\b[^<>]{0,200}>", re.I)
_HTML_UNSEEN = re.compile(
    r"(?<![\\`])<(?:img\s[^<>]{0,2000}>|span style=.display: ?none;?.>[^<]{0,5000}</span>)", re.I
)
_HTML_STYLE = re.compile(r"(?<![\\`])(<(?:div|span|p|sup))\s+\w+=[^<>]{0,300}>", re.I)
_NUMBERED_ADDRESS = re.compile(r"^ {0,3}\[(\d{1,4})\]: *<?(https?://[^\s<>]+)", re.M)
_REFERENCE_LINK = re.compile(r"(?<!\\)(\[[^\[\]\n^]{1,300}\])\[(\d{1,4})\](?![(:])")
_LABEL = re.compile(rf"\[(?:{SOURCE_WORD}[:：]? ?|[A-Za-z])?[\d\W]*\]")
_LABEL_WORD = (
    rf"(?:{SOURCE_WORD}|(?i:(?:source|doc|ref|chunk|citation)?[ _]?id|src|document|chunk|passage"
    r"|snippet|quellen?|fuentes?|font[ei]s?|bron|источник|(?:ال)?مصدر|출처|文档|资料)|#)"
    r"[:：=_-]? ?#?"
)
_WORDED = rf"{_LABEL_WORD}\d{{1,3}}(?: ?[-–,;，；、،؛] ?(?:{_LABEL_WORD})?\d{{1,3}}){{0,60}}"
_WORDED_IN_BRACKETS = re.compile(rf"(?<!\\)[\[【] ?{_WORDED} ?[\]】](?!\()")
_WORDED_IN_PARENTHESES = re.compile(
    rf"(?<=[^\n\]])[(（](?=(?i:source|ref|quelle|fuente|fonte)|来源){_WORDED}[)）]"
)
_SPACED_LINK = re.compile(
    r"\]\((https?://[^\s()<>\[\]]{1,2000}(?: [^\s()<>\[\]\"']{1,200}){1,30}"
    rf"|[^\n()<>\[\]\"]{{1,200}}{FILE})\)"
)
_TEXT_FRAGMENT = re.compile(r"\]\((https?://[^\s#\[\]]{1,2000}#[^\s\[\]<>]{0,2000})\)")
_LINK = re.compile(r"\[[^\[\]\n]{0,300}\]\([^\s\[\]]{1,2000}\)")
_NAMED_ENTRY = re.compile(r"^[-* ]{0,6}\[([A-Za-z]{1,12}[ _-]?\d{1,4}[a-z]?)\].{0,500}?://", re.M)
_NAMES = re.compile(r"\[([A-Za-z][\w ,;-]{1,200})\](?!\()")
# A converter from HTML or Word escapes every bracket, those of the reference list too.
_ESCAPED_ENTRY = re.compile(r"^\\\[\d{1,3}\\\].{0,500}?://", re.M)
_ESCAPED_MARKER = re.compile(r"\\\[(\d[\d, –-]{0,60})\\\]")
_MARKER = re.compile(r"\w.{0,3}\[\d{1,3}\]")
_RULE = re.compile(r"[-|:+= ]+")
_DIRECTION = re.compile("[\u200e\u200f\u061c]")
_WIDE = 40
_MARKS = str.maketrans({**dict.fromkeys("✅✓✔☑", "yes"), **dict.fromkeys("❌✗✘✖", "no")})


def as_markdown(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = _without_comments(unwrapped(_DIRECTION.sub("", text)))
    text = without_latex(_BULLET.sub(r"\1- ", text))
    if "](" in text:
        text = _TEXT_FRAGMENT.sub(_unbalanced, _SPACED_LINK.sub(r"](<\1>)", text))
    if "<" in text:
        text = _HTML_STYLE.sub(r"\1>", _HTML_UNSEEN.sub("", text))
    if "</" in text:
        text = _html_lists(_HTML_LINK.sub(_link, without_raised_tags(text)))
    text = _WORDED_IN_BRACKETS.sub(_numbers_alone, _inline_links(text))
    if not _MARKER.search(text):
        text = _WORDED_IN_PARENTHESES.sub(_numbers_alone, text)
    if not text.isascii() and not _MARKER.search(text):
        text = raised_as_markers(text)
    if _ESCAPED_ENTRY.search(text):
        text = _ESCAPED_MARKER.sub(r"[\1]", text)
    text = _names_as_footnotes(text)
    if "</tr>" in text:
        text = _HTML_FRAME.sub("", _HTML_ROW.sub(_pipe_row, text))
    return _tables(text) if "|" in text else text


def _without_comments(text: str) -> str:
    """A reader never sees them. One that is escaped or left open is text."""
    first, *rest = re.split(r"(?<!\\)<!--", text)
    return first + "".join(p.partition("-->")[2] if "-->" in p else f"<!--{p}" for p in rest)


def _unbalanced(link: re.Match[str]) -> str:
    """A text fragment may quote half of a pair of brackets."""
    return f"](<{link[1]}>)" if link[1].count("(") > link[1].count(")") else link[0]


def _link(anchor: re.Match[str]) -> str:
    href = _HREF.search(anchor[1])
    return f"[{anchor[2]}](<{href[1]}>)" if href else anchor[2]


def _inline_links(text: str) -> str:
    """With "[1]: URL" below it, "[Tea Board][1]" is one link. "[2][1]" stays two markers."""
    defined = _NUMBERED_ADDRESS.findall(text)
    times = Counter(number for number, _ in defined)
    urls = {number: url for number, url in defined if times[number] == 1}

    def inline(found: re.Match[str]) -> str:
        name, number = found.groups()
        is_link = number in urls and not (_LABEL.fullmatch(name) or UNVERIFIED.match(name))
        return f"{name}(<{urls[number]}>)" if is_link else found[0]

    return _REFERENCE_LINK.sub(inline, text) if urls else text


def _numbers_alone(marker: re.Match[str]) -> str:
    numbers = re.findall(r"\d+(?:[-–]\d+)?", marker[0])
    return f"[{', '.join(numbers)}]"


def _html_lists(text: str) -> str:
    first, *rest = re.split(r"(?=<[ou]l[ >])", text)
    lists = (_HTML_ITEM.sub("\n1. " if part[1] == "o" else "\n- ", part) for part in rest)
    return _HTML_LIST.sub("\n", first + "".join(lists))


def _names_as_footnotes(text: str) -> str:
    """Labels such as [S1] are citations only in a report that lists them with addresses."""
    if not (known := set(_NAMED_ENTRY.findall(text))):
        return text

    def footnotes(found: re.Match[str]) -> str:
        names = [name.strip() for name in re.split("[,;]", found[1])]
        if not known.issuperset(names) or re.match(SOURCE_WORD + r" ?\d", names[0]):
            return found[0]
        return "".join(f"[^{name.replace(' ', '-')}]" for name in names)

    return _NAMES.sub(footnotes, text)


def _pipe_row(row: re.Match[str]) -> str:
    cells = _HTML_CELL.split(" ".join(row[1].split()))[1:]
    return f"\n| {' | '.join(cells)} |"


def _tables(text: str) -> str:
    """Give a table that lacks it the rule under its header, and spell out ticks and crosses."""
    lines = text.split("\n")
    is_row = [line.lstrip().startswith("|") for line in lines] + [False]
    width = 0
    for at, line in enumerate(lines):
        if "|" in line and not line.isascii():
            lines[at] = line.translate(_MARKS).replace("\ufe0f", "")
        if is_row[at] and "](" in line:
            lines[at] = _LINK.sub(lambda link: re.sub(r"\\?\|", r"\\|", link[0]), lines[at])
        opens = is_row[at] and is_row[at + 1] and not (at and "|" in lines[at - 1])
        if opens and not _RULE.fullmatch(lines[at + 1].strip()):
            lines[at] += "\n|" + "-|" * len(line.strip().strip("|").split("|"))
        # The parser fills short rows up, which under a huge header takes quadratic time.
        if width > _WIDE and 4 * line.count("|") < width:
            lines[at], width = "\n" + lines[at], 0
        elif _RULE.fullmatch(line.strip().lstrip("> ")):
            width = max(width, line.count("|"))
        elif not line.strip():
            width = 0
    return "\n".join(lines)
