"""The parts of a long page that bear on a claim.

A whole book would not fit a language model, and has somewhere every word that a rule looks for.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evals.reading.pages import PageLine
from evals.reading.sentences import split_sentences
from research_system.text import count_tokens, terms

WHOLE_TOKENS = 2_000
"""A page up to this length is shown whole."""
SHOWN_TOKENS = 1_000

_PIECE_CHARS = 600
_PIECE_OVERLAP = 100
_SETTING_CHARS = 300
_MAX_TERMS = 100
_NEARBY = 0.4
_REACH = 3
"""A word counts for the sentences this near it, which may put the claim into other words."""
_FADE = 0.7
_SEEN = 0.7
_CONTEXT = 0.2


class _Piece(NamedTuple):
    """A sentence or a table row."""

    line: int
    text: str
    headings: tuple[str, ...]
    header: str


class LongPage:
    def __init__(self, lines: Sequence[PageLine]) -> None:
        self._pieces = list(_pieces(lines))
        self._places: dict[str, list[int]] = {}
        self._settings: dict[str, list[int]] = {}
        known: dict[str, set[str]] = {}
        for at, piece in enumerate(self._pieces):
            setting = " ".join([*piece.headings, piece.header])
            if setting not in known:
                known[setting] = set(terms(setting))
            for term in set(terms(piece.text)):
                self._places.setdefault(term, []).append(at)
            for term in known[setting]:
                self._settings.setdefault(term, []).append(at)

    def about(self, claim: str, context: Sequence[str] = (), before: str = "") -> str:
        """The best sentences with their neighbours, in the page's order and under its headings."""
        chosen: set[int] = set()
        room = SHOWN_TOKENS
        for best in self._ranked(claim, context, before):
            new = set(range(max(best - 1, 0), min(best + 2, len(self._pieces)))) - chosen
            room -= sum(count_tokens(self._pieces[at].text) + 1 for at in new)
            if room < 0 and chosen:
                break
            chosen |= new
        return "".join(self._shown(sorted(chosen))).strip()

    def _ranked(self, claim: str, context: Sequence[str], before: str) -> Iterator[int]:
        """Rare words count most, and less once they have been shown, so that each part is found."""
        wanted = dict.fromkeys(terms(claim), 1.0)
        # "It opened in 1998" names its subject in the sentence before.
        setting = " ".join([*context[-2:], *split_sentences(before)[-1:]])
        wanted |= {term: _CONTEXT for term in terms(setting) if term not in wanted}
        found = [t for t in wanted if t in self._places or t in self._settings][:_MAX_TERMS]
        has = np.zeros((len(self._pieces), len(found)), np.float32)
        under = has.copy()
        for column, term in enumerate(found):
            has[self._places.get(term, []), column] = 1
            under[self._settings.get(term, []), column] = 1 - _NEARBY
        rarity = np.log1p(len(has) / (1 + has.sum(axis=0)))
        weights = rarity * np.array([wanted[term] for term in found], np.float32)
        near = np.maximum(has, under)
        for away in range(1, _REACH + 1):
            nearby = _NEARBY * _FADE ** (away - 1) * has
            near[away:] = np.maximum(near[away:], nearby[:-away])
            near[:-away] = np.maximum(near[:-away], nearby[away:])
        taken = np.zeros(len(has), np.bool_)
        for _ in range(len(has)):
            best = int(np.where(taken, -1, (near * weights).sum(axis=1)).argmax())
            yield best
            taken[best] = True
            weights[has[best] > 0] *= _SEEN

    def _shown(self, chosen: Sequence[int]) -> Iterator[str]:
        last = _Piece(-2, "", (), "")
        previous = -2
        for at in chosen:
            piece = self._pieces[at]
            same_table = piece.header and piece[2:] == last[2:]
            if piece.headings != last.headings:
                yield "".join(f"\n\n{'#' * n} {h}" for n, h in enumerate(piece.headings, 2))
            if piece.header and not same_table:
                yield f"\n\n{piece.header}\n"
            elif at == previous + 1 and piece.line == last.line:
                yield " "
            else:
                yield "\n" if same_table else "\n\n"
            yield piece.text
            last, previous = piece, at


def _pieces(lines: Sequence[PageLine]) -> Iterator[_Piece]:
    for number, line in enumerate(lines):
        following = lines[number + 1] if number + 1 < len(lines) else PageLine("", ())
        # These are shown above what stands under them.
        is_header = following.header == line.text and not line.header
        is_title = line.is_heading and len(following.headings) > len(line.headings)
        if is_header or (is_title and len(line.text) <= _SETTING_CHARS):
            continue
        headings = tuple(heading[:_SETTING_CHARS] for heading in line.headings[-3:])
        header = line.header[:_PIECE_CHARS]
        for text in [line.text] if header else split_sentences(line.text):
            step = _PIECE_CHARS - _PIECE_OVERLAP
            for start in range(0, max(len(text) - _PIECE_OVERLAP, 1), step):
                yield _Piece(number, _whole_words(text, start), headings, header)


def _whole_words(text: str, start: int) -> str:
    """A cut inside "12.9%" would show a figure that the page does not have."""
    end = start + _PIECE_CHARS
    first = text.find(" ", start, start + _PIECE_OVERLAP // 2) + 1 if start else 0
    last = text.rfind(" ", end - _PIECE_OVERLAP // 2, end) if end < len(text) else -1
    return text[first or start : last if last > 0 else end]
