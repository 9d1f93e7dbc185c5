"""Cutting a page into the passages that search ranks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from research_system.text import count_tokens, cut, terms

PASSAGE_TOKENS = 160
_HEADING_TOKENS = 40

_TABLE_RULE = re.compile(r"\|?[ :]*-[ :|-]*")
_SENTENCE_END = re.compile(r"(?<=[.!?。।؟])\s+")
_UNSPACED_END = re.compile(r"(?<=[。！？])(?![”」）])")
_LABEL = re.compile(r"^(?:[-*+] +|\| *)?([^\n:|#.!?]{2,80})(?::\**\s| *\|)", re.MULTILINE)
HEADING = re.compile(r"^(#{1,6}) +(\S.*)", re.MULTILINE)


class Passage(NamedTuple):
    text: str
    headings: tuple[str, ...]
    """The heading lines that it stands under or opens with, outermost first."""

    @property
    def labels(self) -> list[str]:
        """What its lines are named by: "Coastline" in "Coastline: 40 km", or a row's first cell."""
        return _LABEL.findall(self.text)

    @property
    def shown(self) -> str:
        """With its heading, without which a table or a price could be taken for another's."""
        if not self.headings or self.text.startswith("#"):
            return self.text
        return f"{cut(self.headings[-1], _HEADING_TOKENS).strip()}\n\n{self.text}"


def read_passages(text: str) -> list[Passage]:
    passages = []
    headings: dict[int, str] = {}
    for passage in split_passages(text):
        for block in passage.split("\n\n") if passage.startswith("#") else ():
            if not (found := HEADING.match(block)):
                break
            level = len(found[1])
            headings = {at: line for at, line in headings.items() if at < level} | {level: found[0]}
        passages.append(Passage(passage, tuple(headings.values())))
    return passages


cached_passages = lru_cache(maxsize=2_000)(read_passages)


def with_labelled(text: str, chosen: Sequence[int], wanted: Iterable[str], most: int) -> list[int]:
    """The places of a page's passages to show: the best, then any with a label that was asked for.

    Common words score little, so "Population, total" would otherwise lose to any rarer word.
    """
    asked = set(wanted)
    asked |= {"total"} if asked else set()
    found = [(label, at) for label, at in _labels_of(text).items() if {"total"} != label <= asked]
    labelled = [at for label, at in found if not any(label < other for other, _ in found)]
    return list(dict.fromkeys([chosen[0], *labelled, *chosen]))[:most]


@lru_cache(maxsize=2_000)
def _labels_of(text: str) -> dict[frozenset[str], int]:
    """The terms of each label, with the first passage that has it."""
    places: dict[frozenset[str], int] = {}
    for at, passage in enumerate(cached_passages(text)):
        for label in filter(None, map(terms, passage.labels)):
            places.setdefault(frozenset(label), at)
    return places


def split_passages(text: str) -> list[str]:
    """Runs of whole paragraphs. A heading starts a passage; a long table repeats its header."""
    passages: list[str] = []
    open_heading = False
    for block in re.split(r"\n\s*\n", text.replace("\r\n", "\n")):
        for piece in _pieces(block.strip()):
            heading = piece.startswith("#")
            fits = bool(passages) and count_tokens(passages[-1] + piece) <= PASSAGE_TOKENS
            if open_heading or (fits and not heading):
                passages[-1] += "\n\n" + piece
            else:
                passages.append(piece)
            open_heading = heading and not open_heading and "\n" not in piece
    return passages


def _pieces(block: str) -> Iterator[str]:
    if count_tokens(block) <= PASSAGE_TOKENS:
        yield from filter(None, [block])
        return
    lines = block.split("\n")
    if len(lines) > 2 and "|" in lines[0] and _TABLE_RULE.fullmatch(lines[1].strip()):
        header = "\n".join(lines[:2])
        yield from (f"{header}\n{rows}" for rows in _pack(lines[2:], "\n"))
    elif len(lines) > 1:
        for run in _pack(lines, "\n"):
            yield from _pieces(run) if "\n" not in run else [run]
    else:
        spaced = _pack(_SENTENCE_END.split(block), " ")
        for run in (run for part in spaced for run in _pack(_UNSPACED_END.split(part), "")):
            while run:
                piece = cut(run[: 8 * PASSAGE_TOKENS + 1], 2 * PASSAGE_TOKENS)
                yield piece
                run = run[len(piece) :]


def _pack(parts: list[str], gap: str) -> list[str]:
    runs = parts[:1]
    for part in parts[1:]:
        if count_tokens(runs[-1] + gap + part) <= PASSAGE_TOKENS:
            runs[-1] += gap + part
        else:
            runs.append(part)
    return runs
