"""What a model puts around its report: its thinking, and a code fence."""

import re
from collections.abc import Iterator

CODE = (
    r"^ {0,12}(?P<fence>```|~~~)[^\n]*\n(?s:.){0,20000}?^ {0,12}(?P=fence)[`~]* *$"
    r"|(?<![`\\])(?P<ticks>``?)[^`\n]{1,500}(?P=ticks)"
)
"""A fenced block or a code span. It needs `re.MULTILINE`."""

_NAMES = "think|thinking|thought|thoughts|reasoning|scratchpad"
_ANY_TAG = re.compile(rf"</?(?:{_NAMES})\b", re.I)
_TAG = re.compile(
    rf"{CODE}|(?<!\\)<(?P<closes>/?)(?P<name>{_NAMES})(?: [\w-]+=[^<>]{{0,200}})?>", re.I | re.M
)
_ENDS_SENTENCE = re.compile(r"(?:^|[\n.!?:>\]。！？])[ \t]*$")
_SENTENCE_GOES_ON = re.compile(r" [a-z]|[,.;)\"”']")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,}) *([^`]*)")
_MARKDOWN = ("markdown", "md", "gfm")
_PLAIN = ("", "text", "txt", "plaintext", "plain", "report")
_CITES = re.compile(r"\w[^\w\n]{1,3}[\[【]\^?\d{1,3}[\]】,]|\w\[\d{1,3}\][.。]|\]\(https?://")
_HEADING = re.compile(r"^#{1,6} \S", re.M)


def unwrapped(text: str) -> str:
    """The report alone. Its thinking may stand outside the fence or inside it."""
    text = _without_thinking(text)
    inner = _unfenced(text) if "```" in text or "~~~" in text else text
    return text if inner == text else _without_thinking(inner)


def _without_thinking(text: str) -> str:
    """A tag in code or in the middle of a sentence, with no partner, is only talked about."""
    if not _ANY_TAG.search(text):
        return text
    kept: list[str] = []
    start = at = 0
    unclosed: set[str] = set()
    while tag := _TAG.search(text, at):
        at, name = tag.end(), (tag["name"] or "").lower()
        if not name:
            continue
        if tag["closes"]:
            # Some chat templates hold the opening tag, so the reply starts inside the thinking.
            if not _SENTENCE_GOES_ON.match(text, at):
                kept += [text[start : tag.start()]] if kept else []
                start = at
            continue
        is_apart = _ENDS_SENTENCE.search(text[max(start, tag.start() - 20) : tag.start()])
        if not is_apart and _SENTENCE_GOES_ON.match(text, at):
            continue
        end = None if name in unclosed else re.compile(f"</{name}>", re.I).search(text, at)
        if end or is_apart:
            kept.append(text[start : tag.start()])
            start = at = end.end() if end else len(text)
        else:
            unclosed.add(name)
    return "".join([*kept, text[start:]])


def _unfenced(text: str) -> str:
    """Open the fences that hold the report. Those that hold an example or code stay."""
    lines = text.split("\n")
    fences = [(kind, a, b, "\n".join(lines[a + 1 : b])) for kind, a, b in _fences(lines)]
    fenced = {at for _, start, end, _ in fences for at in range(start, end + 1)}
    outside = "\n".join(line for at, line in enumerate(lines) if at not in fenced).strip()
    if _CITES.search(outside):
        return text
    for kind, start, end, inside in fences:
        is_most = len(inside) > len(outside)
        is_report = kind in _MARKDOWN or (kind in _PLAIN and _HEADING.search(inside))
        if (is_report and is_most) or (kind in _MARKDOWN + _PLAIN and _CITES.search(inside)):
            lines[start] = ""
            lines[end : end + 1] = [""]
    return "\n".join(lines)


def _fences(lines: list[str]) -> Iterator[tuple[str, int, int]]:
    """The language, first line and last line of each outermost fence.

    A model nests fences of one length, which Markdown does not allow.
    """
    signs = [(at, found) for at, line in enumerate(lines) if (found := _FENCE.fullmatch(line))]
    kind, opening, start, depth = "", "", 0, 0
    for index, (at, sign) in enumerate(signs):
        info = sign[2].strip().lower()
        if not depth:
            kind, opening, start, depth = info.partition(" ")[0], sign[1], at, 1
        elif sign[1].startswith(opening):
            # A bare fence opens code if another follows it and the report's own is still to come.
            ahead = [not later[2].strip() for _, later in signs[index + 1 : index + 3]]
            opens = info or (depth == 1 and kind in _MARKDOWN and ahead == [True, True])
            depth += 1 if opens else -1
            if not depth:
                yield kind, start, at
    if depth:
        yield kind, start, len(lines)
