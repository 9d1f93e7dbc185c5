"""The part of a text that bears on a statement, as prose that a model can read."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from evals.judges.sentences import Sentence
from evals.judges.values import find_values
from evals.judges.words import content_words

Excerpt = tuple[Sentence, ...]

_EXCERPT_WORDS = 60
_WINDOW_WORDS = 90
_REACH = 4
_VALUE_WEIGHT = 1.5
_SHOWN_AGAIN = 0.1
_POINTS_BACK = re.compile(
    r"(?:[^,]{0,40}, )?(?:it|its|they|their|he|his|she|her|this|that|these|those|both|such|the"
    r" (?:latter|former|company|firm|drug|study))\b",
    re.I,
)


class Matcher:
    """How much of a statement each sentence of a text has. Rare words count most."""

    def __init__(self, statement: str, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences
        words, values = content_words(statement), find_values(statement)
        self._has = {
            s: words & (s.words | s.heading_words)
            | {f"={v.text}" for v in values if any(map(v.is_given_by, s.values))}
            for s in sentences
        }
        spread = Counter(key for own in self._has.values() for key in own)
        self._weights = {
            key: math.log(1 + len(sentences) / n) * (_VALUE_WEIGHT if key[0] == "=" else 1)
            for key, n in spread.items()
        }
        self._wanted = len(words) + len({value.text for value in values})
        self._room = max(_EXCERPT_WORDS, 2 * len(statement.split()))

    def overlap(self, sentences: Sequence[Sentence]) -> float:
        """The share of the statement's words and values that some sentences have."""
        return len(self._found(sentences)) / max(self._wanted, 1)

    def weight(self, sentences: Sequence[Sentence]) -> float:
        return math.fsum(map(self._weights.__getitem__, self._found(sentences)))

    def excerpt(self, among: Sequence[Sentence] | None = None) -> Excerpt:
        """The few sentences that between them have most of the statement."""
        left, room = list(self._sentences if among is None else among), self._room
        chosen: list[Sentence] = []

        def worth(sentence: Sentence) -> float:
            has, is_near = self._has[sentence], sentence.block in blocks
            gain = math.fsum(self._weights[k] * (_SHOWN_AGAIN if k in found else 1) for k in has)
            return gain * (2 if is_near else 1) - sentence.length / 1_000

        while left:
            found, blocks = self._found(chosen), {sentence.block for sentence in chosen}
            best = max(left, key=worth)
            if chosen and self._has[best] <= found:
                break
            chosen.append(best)
            room -= best.length
            left = [s for s in left if s is not best and s.length <= room]
        return in_order(chosen)

    def widened(self, excerpt: Excerpt) -> Excerpt:
        """With what stands beside it, which may name its subject, finish it or take it back.

        Other rows of a table stay out: a model mixes them up.
        """
        chosen = set(excerpt)
        for sentence in excerpt:
            before = self._sentences[max(sentence.place - 1, 0)]
            if _POINTS_BACK.match(sentence.text) and share_a_section(before, sentence):
                chosen.add(before)
        blocks, room = {s.block for s in excerpt}, self._room - sum(s.length for s in chosen)
        near = {
            self._sentences[at]
            for sentence in excerpt
            for at in range(sentence.place - _REACH, sentence.place + _REACH + 1)
            if 0 <= at < len(self._sentences) and share_a_section(self._sentences[at], sentence)
        }

        def distance(other: Sentence) -> tuple[bool, int, int]:
            steps = min(abs(other.place - sentence.place) for sentence in excerpt)
            return other.block not in blocks, steps, other.place

        for other in sorted(near - chosen, key=distance):
            if other.length <= room and (other.block in blocks or other.text.count(": ") < 2):
                chosen.add(other)
                room -= other.length
        return in_order(chosen)

    def _found(self, sentences: Sequence[Sentence]) -> frozenset[str]:
        return frozenset().union(*map(self._has.__getitem__, sentences))


def windows(sentences: Sequence[Sentence], *, join_blocks: bool) -> Iterator[Excerpt]:
    """All of the sentences, a passage at a time. Each shares a sentence with the one before."""
    for _, group in groupby(sentences, lambda sentence: 0 if join_blocks else sentence.block):
        own, start, words = tuple(group), 0, 0
        for index, sentence in enumerate(own):
            words += sentence.length
            if words > _WINDOW_WORDS and index > start + 1:
                yield own[start:index]
                start, words = index - 1, own[index - 1].length + sentence.length
        yield own[start:]


def share_a_section(one: Sentence, other: Sentence) -> bool:
    """Whether they stand under the same headings, or one of them under those and more."""
    return all(a == b for a, b in zip(one.headings, other.headings, strict=False))


def in_order(sentences: Iterable[Sentence]) -> Excerpt:
    return tuple(sorted(set(sentences), key=lambda sentence: sentence.place))


def as_text(sentences: Sequence[Sentence]) -> str:
    """Running text, in which a heading stands before the first sentence under it."""
    parts: list[str] = []
    above: tuple[str, ...] = ()
    for sentence in sentences:
        said = {part.rstrip(":.") for part in parts[-1:]}
        parts += [
            h + ":" * (h[-1:] not in "?,")
            for h in sentence.headings
            if h not in above and h not in said
        ]
        parts.append(as_sentence(sentence.text))
        above = sentence.headings
    return " ".join(parts)


def as_sentence(text: str) -> str:
    return text.rstrip(";,") + "." * (text[-1:] not in ".!?:")
