"""Evidence as windows, and the part of it that bears on a claim."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evals.judges.lexical.tokens import tokenise
from evals.reading.pages import cells_as_text, read_lines
from evals.reading.sentences import split_sentences

_WINDOW_WORDS = 160
_EXCERPT_WORDS = 55
_PIECE_WORDS = 80
_PIECE_OVERLAP = 25
_HEADING_CHARS = 120


class Piece(NamedTuple):
    """A sentence or a table cell."""

    place: int
    text: str
    headings: tuple[str, ...]
    keys: frozenset[str]
    words: int


def read_pieces(evidence: str) -> list[Piece]:
    pieces: list[Piece] = []
    for line in read_lines(evidence):
        headings = tuple(heading[:_HEADING_CHARS] for heading in line.headings[-3:])
        text = line.text.lstrip("# ")
        for part in cells_as_text(text, line.header) if line.header else split_sentences(text):
            words = part.split()
            step = _PIECE_WORDS - _PIECE_OVERLAP
            for start in range(0, max(len(words) - _PIECE_OVERLAP, 1), step):
                own = words[start : start + _PIECE_WORDS]
                text = " ".join(own)
                pieces.append(Piece(len(pieces), text, headings, _keys(text), len(own)))
    return pieces


def windows(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """All of the pieces. Each window begins with the last piece of the one before."""
    start = words = 0
    for index, piece in enumerate(pieces):
        words += piece.words
        if words > _WINDOW_WORDS and index > start + 1:
            yield pieces[start:index]
            start, words = index - 1, pieces[index - 1].words + piece.words
    if pieces:
        yield pieces[start:]


def excerpt(claim: str, pieces: Sequence[Piece]) -> list[Piece]:
    """The few pieces that between them have most of a claim's words, and their neighbours."""
    wanted = missing = _keys(claim)
    room = max(_EXCERPT_WORDS, 2 * len(claim.split()))
    chosen: dict[int, Piece] = {}

    def worth(piece: Piece) -> float:
        # The sentence before may name the subject, and the one after may take it back.
        beside = 0.5 * (piece.place + 1 in chosen) + 0.25 * (piece.place - 1 in chosen)
        return len(piece.keys & missing) + 0.3 * len(piece.keys & wanted) + beside

    while pieces:
        best = max(pieces, key=worth)
        chosen[best.place] = best
        missing, room = missing - best.keys, room - best.words
        pieces = [piece for piece in pieces if piece.place not in chosen and piece.words <= room]
    return sorted(chosen.values())


def has_most_words(claim: str, pieces: Sequence[Piece]) -> bool:
    wanted = _keys(claim)
    return any(4 * len(piece.keys & wanted) >= 3 * len(wanted) for piece in pieces)


def as_text(pieces: Sequence[Piece]) -> str:
    """Running text, in which each heading stands once."""
    parts: list[str] = []
    for piece in pieces:
        shown = {part.rstrip(":.") for part in parts}
        parts += [f"{heading}:" for heading in piece.headings if heading.rstrip(":.") not in shown]
        parts.append(piece.text + "." * piece.text[-1:].isalnum())
    return " ".join(parts)


def _keys(text: str) -> frozenset[str]:
    return frozenset(token.key for token in tokenise(text) if token.key)
