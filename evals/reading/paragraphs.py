"""The sentences of a paragraph or list item, each with what it takes from the others."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from evals.reading import cues
from evals.reading.markers import Citation, Line, join, without_marks
from evals.reading.rows import MAX_SHARED
from evals.reading.sentences import MARK, count_words, split_sentences
from research_system.report import ClaimKind

_STOPS = ".!?。！？"
_QUESTION_MARKS = ("?", "？")
_MAX_NAME_WORDS = 4
_MAX_LABEL_WORDS = 12
_SPACE_AFTER_STOP = re.compile("(?<=[。！？]) ")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|does|do|did|can|will)\b|[是为有]")
_NOT_IN_NAME = re.compile(r"(?<![^\W\d])\d|[:：]")
_LABEL = re.compile(r"(.{1,200}?)(?:: |：)")
_LABELLED = re.compile(r"[:?] |：")
_AFTER_BOLD_LABEL = re.compile(r" ?[-–—:：(（]|(?<=[.:。：])")
_UNFINISHED = re.compile(
    r"(?:[,，、(-]|\b(?:an?|the|of|in|on|at|to|by|for|from|with|and|or|as|than|is|are|was|were))$"
)


class MarkedSentence(NamedTuple):
    text: str
    citations: tuple[Citation, ...]
    under: tuple[str, ...]
    """The source and label that its paragraph opens with, and the question that it answers."""
    unverified: bool
    attributed: bool
    disputed: bool
    kind: ClaimKind
    formula: str


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def is_name(text: str) -> bool:
    """Whether some words name a topic, and say nothing of it."""
    text = text.rstrip(":：")
    is_short = count_words(text) <= _MAX_NAME_WORDS
    return is_short and not _NOT_IN_NAME.search(text) and not _VERB.search(text)


def statements(lines: Sequence[Line]) -> Iterator[Line]:
    """Lines are one text, unless they are a list without bullets or a citation ends one."""
    are_labelled = all(_LABELLED.search(line.text) for line in lines[1:])
    is_wrapped = any(_UNFINISHED.search(line.plain[-8:]) for line in lines)
    are_listed = not is_wrapped and not lines[-1].plain.endswith(tuple(_STOPS))
    start = 0
    for at, (line, following) in enumerate(pairwise(lines), 1):
        opening = following.text[:1]
        is_new = opening.isalpha() and not opening.islower()
        is_item = are_listed and is_new and not line.plain.endswith(tuple(_STOPS))
        if are_labelled or is_item or (line.text.endswith(MARK) and is_new and following.citations):
            yield join(lines[start:at])
            start = at
    yield join(lines[start:])


def read_sentences(line: Line) -> Iterator[MarkedSentence]:
    """Citations that stand only at the end cover every sentence, as does "(unverified)" there."""
    pieces = _with_answers(_pieces(line))
    if not pieces:
        return
    covers = MARK not in "".join(pieces[:-1]) and _cites_only_at_end(pieces[-1])
    closing = line.cited[:MAX_SHARED] if covers else ()
    all_unverified = _marks_all_unverified(pieces)
    disputed = bool(cues.DISAGREEMENT.search(line.text))
    groups = iter(line.citations)
    source = label = asked = ""
    for at, piece in enumerate(pieces):
        citations = tuple(c for _ in range(piece.count(MARK)) for c in next(groups))
        text, is_doubted, kind, formula = cues.read_marks(without_marks(piece))
        # What was not found is not what the source is cited for.
        if not (citations or text.endswith(_QUESTION_MARKS) or cues.only_gaps(text)):
            citations = closing
        own_source, statement = cues.split_attribution(text)
        if own_source:
            source, label = "", ""
        own_label = _label(statement, "" if at else line.bold_start)
        under = tuple(filter(None, (source, label, asked)))
        attributed = any(map(cues.is_attributed, (source, label)))
        yield MarkedSentence(
            text,
            citations,
            under,
            all_unverified or is_doubted,
            attributed,
            disputed,
            kind,
            formula,
        )
        source = f"According to {own_source}" if own_source else source
        # "Acme: Price: 5. Size: 7. It is old." is all on Acme.
        label = own_label if own_label and (own_source or not at) else label
        asked = text if text.endswith(_QUESTION_MARKS) else ""


def _pieces(line: Line) -> list[str]:
    """Its sentences. A mark, a stray sign or a run-in heading stays with its neighbour."""
    pieces: list[list[str]] = []
    is_heading = False
    for sentence in split_sentences(line.text):
        for pattern in (cues.KIND, cues.UNVERIFIED):
            mark = pattern.match(sentence)
            if pieces and mark and not mark[0].endswith(":"):
                pieces[-1].append(mark[0])
                sentence = sentence[mark.end() :].strip()
        if pieces and (is_heading or not letters(sentence)):
            pieces[-1].append(sentence)
        else:
            pieces.append([sentence])
        is_heading = len(pieces) == 1 and sentence == line.bold_start and is_name(sentence)
    return [_SPACE_AFTER_STOP.sub("", " ".join(piece)).strip() for piece in pieces]


def _with_answers(pieces: Sequence[str]) -> list[str]:
    """Join questions to an answer such as "Oslo", which says nothing without them."""
    joined: list[str] = []
    questions: list[str] = []
    for piece in pieces:
        text = without_marks(piece)
        if text.endswith(_QUESTION_MARKS):
            questions.append(piece)
            continue
        is_fragment = not _VERB.search(text) or not text.endswith(tuple(_STOPS))
        joined += [" ".join([*questions, piece])] if is_fragment else [*questions, piece]
        questions = []
    return joined + questions


def _cites_only_at_end(piece: str) -> bool:
    before, mark, after = piece.partition(MARK)
    return bool(mark and letters(before)) and not letters(cues.read_marks(after).text)


def _marks_all_unverified(pieces: Sequence[str]) -> bool:
    """Whether the mark opens the paragraph, or follows its last stop or its only citations."""
    first, last = cues.UNVERIFIED.match(pieces[0]), cues.UNVERIFIED.search(pieces[-1])
    if first:
        return True
    if not last or any(MARK in piece or cues.UNVERIFIED.search(piece) for piece in pieces[:-1]):
        return False
    before = pieces[-1][: last.start()].rstrip(' "”’)')
    return before.endswith((MARK, *_STOPS)) and not letters(pieces[-1][last.end() :])


def _label(text: str, bold: str) -> str:
    """The subject of "Acme: It sells tea" or of "**Acme** - it sells tea"."""
    found = _LABEL.match(text)
    if found and count_words(found[1]) <= _MAX_LABEL_WORDS:
        return found[1]
    is_set_off = bold and text.startswith(bold) and _AFTER_BOLD_LABEL.match(text, len(bold))
    return bold.rstrip(".:。：") if is_set_off and len(bold) < len(text) else ""
