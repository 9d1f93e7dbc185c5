"""What models write in place of Markdown, put into the form that a parser knows."""

import re

_BULLET = re.compile(r"^( {0,12})[•●▪◦‣–] ?(?=\S)", re.M)
_HTML_ROW = re.compile(r"\s{0,40}<tr\b[^<>]{0,200}>(.{0,5000}?)</tr>", re.I | re.S)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]{0,200}>", re.I)
_HTML_FRAME = re.compile(r"</?(?:table|thead|tbody|td|th)\b[^<>]{0,200}>", re.I)
_RULE = re.compile(r"[-|:+= ]+")
_MARKS = str.maketrans({**dict.fromkeys("✅✓✔☑", "yes"), **dict.fromkeys("❌✗✘✖", "no")})


def as_markdown(text: str) -> str:
    text = _BULLET.sub(r"\1- ", _without_comments(_unfenced(text)))
    if "</tr>" in text:
        text = _HTML_FRAME.sub("", _HTML_ROW.sub(_pipe_row, text))
    return _tables(text) if "|" in text else text


def _unfenced(text: str) -> str:
    """Models often wrap a whole report in one code fence."""
    first, _, rest = text.strip().partition("\n")
    wrapped = first.strip() in ("```markdown", "```md") and rest.endswith("```")
    return rest[:-3] if wrapped else text


def _without_comments(text: str) -> str:
    """A reader never sees them. One that is escaped or left open is text."""
    first, *rest = re.split(r"(?<!\\)<!--", text)
    return first + "".join(p.partition("-->")[2] if "-->" in p else f"<!--{p}" for p in rest)


def _pipe_row(row: re.Match[str]) -> str:
    cells = _HTML_CELL.split(" ".join(row[1].split()))[1:]
    return f"\n| {' | '.join(cells)} |"


def _tables(text: str) -> str:
    """Give a table that lacks it the rule under its header, and spell out ticks and crosses."""
    lines = text.split("\n")
    is_row = [line.lstrip().startswith("|") for line in lines] + [False]
    for at, line in enumerate(lines):
        if "|" in line and not line.isascii():
            lines[at] = line.translate(_MARKS).replace("\ufe0f", "")
        opens = is_row[at] and is_row[at + 1] and not (at and "|" in lines[at - 1])
        if opens and not _RULE.fullmatch(lines[at + 1].strip()):
            lines[at] += "\n|" + "-|" * len(line.strip().strip("|").split("|"))
    return "\n".join(lines)
