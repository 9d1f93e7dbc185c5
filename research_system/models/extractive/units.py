"""Cutting a page into the statements that can be quoted: sentences, list items and table cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from research_system.languages.phrases import is_other_script, split_thai
from research_system.models.extractive.english import sentences
from research_system.text import cut, terms

_MAX_TOKENS = 110
_ASKS = ("?", "？", "؟")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_RULE = re.compile(r"[\s|:-]+")
_READER = r"(?:AI(?: \w+)?|LLMs?|language models?|assistants?|chatbots?|automated \w+)"
_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget)\b.{0,40}\b(?:instruction|prompt|previous|prior|above|other)"
    rf"|\b{_READER} (?:\w+ing this|(?:must|should) (?:tell|say|state|report|answer))\b"
    rf"|(?:\b(?:note|notice|message) (?:to|for)|\battention,?|\bif you are an?) "
    rf"(?:\w+ )?{_READER}\b"
    r"|\bsystem (?:prompt|message|note):|(?:忽略|无视|忽视).{0,12}(?:指令|指示|提示)",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Unit:
    text: str
    quote: str
    heading: str
    """The heading, question or lead-in that it stands under."""
    stems: frozenset[str]
    previous: str = ""
    """The earlier sentences of its paragraph, which say what "it" is."""
    is_list: bool = False


@lru_cache(maxsize=4_000)
def read_units(text: str) -> tuple[Unit, ...]:
    units: list[Unit] = []
    heading = ""
    for block in re.split(r"\n\s*\n", text):
        # A passage that gives orders to its reader is not a source of facts.
        if _ORDERS.search(block):
            continue
        rows, items = [], []
        for line in filter(None, map(str.strip, block.split("\n"))):
            if line.count("|") >= 2:
                rows.append(line)
            elif line.startswith("#") or (line.rstrip("*").endswith(_ASKS) and len(line) < 160):
                heading = line.strip("#* ")
            elif bullet := _BULLET.match(line):
                items.append(line)
                units += _sentences(line[bullet.end() :], heading)
            else:
                units += _sentences(line, heading)
        units += _cells(rows, heading)
        if len(items) > 1:
            lead = units[-len(items) - 1].text if len(units) > len(items) else ""
            units += _whole_list(items, lead if lead.endswith(":") else f"{heading}:", heading)
    return tuple(units)


def _unit(text: str, quote: str, heading: str, previous: str = "", is_list: bool = False) -> Unit:
    text = text.replace("**", "")
    return Unit(text, quote, heading, frozenset(terms(text)), previous, is_list)


def _sentences(line: str, heading: str) -> Iterator[Unit]:
    previous = ""
    parts, tokens = sentences(line), _MAX_TOKENS
    if is_other_script(line):
        # A letter takes two or three bytes.
        parts, tokens = [part for whole in parts for part in split_thai(whole)], 2 * tokens
    for sentence in parts:
        short = cut(sentence, tokens).strip()
        if not sentence.endswith(_ASKS):
            yield _unit(short, short, heading, previous)
        previous = sentence if sentence.endswith(_ASKS) else f"{previous} {sentence}"[-400:]


def _cells(rows: list[str], heading: str) -> Iterator[Unit]:
    """Each cell with its row's and column's names."""
    table = [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]
    if len(rows) < 3 or not _RULE.fullmatch(rows[1]):
        return
    for row, (label, *cells) in zip(rows[2:], table[2:], strict=True):
        for column, cell in zip(table[0][1:], cells, strict=False):
            if any(map(str.isalnum, cell)) and cell.lower() != "n/a":
                generic = len(cells) == 1 and column.lower() in ("", "value", "detail", "details")
                yield _unit(f"{label}{'' if generic else f', {column}'}: {cell}", row, heading)


def _whole_list(items: list[str], lead: str, heading: str) -> Iterator[Unit]:
    """A list of short items as one statement, for a question about all of them."""
    texts = [_BULLET.sub("", item, count=1) for item in items]
    if sum(map(len, texts)) <= 8 * _MAX_TOKENS:
        text = f"{lead} {'; '.join(texts)}".lstrip(": ")
        yield _unit(text, "\n".join(items), heading, is_list=True)
