"""A sentence as pieces that carry meaning, and the names that it opens with.

There is no dictionary. A piece is a word where spaces show one, and elsewhere a letter, which
counts as found in another text when it is there beside the same neighbour.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from research_system.languages import scripts, vocabulary
from research_system.languages.scripts import HAN, HANGUL, HIRAGANA, JOINED, KATAKANA, THAI
from research_system.languages.vocabulary import any_of
from research_system.text import STOP_WORDS, stem

Span = tuple[int, int]

_ENDINGS = re.compile(
    rf"(?<=[{HAN}{KATAKANA}\w%)」])(?<![{HIRAGANA}])[{HIRAGANA}]+"
    rf"|(?<=[\w%)])(?:되었\w*|됐\w*|했\w*|하였\w*|[입합됩]니[다까]|인가요|인지|이다|이며|이고|이었\w*|였\w*|한다"
    rf"|하고|하며|된|에서는?|에는|으로|부터|까지|보다|[은는이가을를의에와과도로])(?![{HANGUL}])"
)
_FOUNDED_BY = re.compile(r"[谁由][^,。\d]{0,12}?(创[立办建])|(由)[^,。]{0,24}?创[立办建]")
_OPENING_DATE = re.compile(
    r"\W*(?:截至|[在于](?=[\d年月日]+,))?\d{4} ?[年년](?: ?\d\d? ?[月월日일]){0,2}[底初末]?"
)
_WIDE = str.maketrans({"，": ", ", "：": ": ", "；": "; "})
_IDEOGRAPH = re.compile(f"[{HAN}{HANGUL}]")
_BRACKETED = re.compile(r"\([^()]*\)")
_OTHER_WORD = re.compile(f"[{JOINED}]|[\u0386-\u1cff\u1f00-\u1fff]{{2,}}")
_LATIN_WORD = re.compile(r"[A-Za-z]+")
_CASED = re.compile("[\u0386-\u052f]")
_THAI_GAP = re.compile(rf"(?<=[{THAI}%]) +(?=[{THAI}A-Z])")
_THAI_SENTENCE_CHARS = 24
_ADJECTIVES = ("ый", "ий", "ой", "ая", "яя", "ое", "ые")
_NAME_PIECES = 16
_QUOTES = " \"'«»“”「」『』《》"


@dataclass(frozen=True, slots=True)
class Piece:
    key: str
    start: int
    end: int
    weight: float
    """About its share of a word. 0 for grammar, and for words that say little."""
    meaning: str = ""


@dataclass(frozen=True, eq=False)
class Phrase:
    text: str
    """In plain letters. Spans are of this."""
    pieces: tuple[Piece, ...]

    @property
    def whole(self) -> Span:
        return 0, len(self.text)

    def within(self, span: Span) -> list[Piece]:
        return [piece for piece in self.pieces if span[0] <= piece.start < span[1]]

    def content(self, span: Span | None = None, without: Iterable[Span] = ()) -> list[Piece]:
        left_out = list(without)
        pieces = (piece for piece in self.within(span or self.whole) if piece.weight)
        return [p for p in pieces if not any(start <= p.start < end for start, end in left_out)]

    @cached_property
    def keys(self) -> frozenset[str]:
        return keys_of(self.pieces)

    def find(self, name: "Phrase") -> list[Span]:
        """Each place where the name stands, in any inflection."""
        wanted, keys = [piece.key for piece in name.pieces], [piece.key for piece in self.pieces]
        return [
            (self.pieces[at].start, self.pieces[at + len(wanted) - 1].end)
            for at, key in enumerate(keys if wanted else ())
            if key == wanted[0] and keys[at : at + len(wanted)] == wanted
        ]

    def starts(self) -> Iterator["Phrase"]:
        """What a name may be where its end was guessed too late, the longest first."""
        for count in range(min(len(self.pieces) - 1, _NAME_PIECES), 0, -1):
            yield read(self.text[: self.pieces[count - 1].end])

    @property
    def may_be_a_name(self) -> bool:
        """北京 is too little of 北京大学."""
        return weight(self.pieces) >= 1.5 or any(piece.weight == 1 for piece in self.pieces)

    def names(self, span: Span | None = None) -> list[Span]:
        """What a clause seems to be about: one name, or each of a list."""
        start, stop = span or self.whole
        date = _OPENING_DATE.match(self.text, start)
        pieces = self.within((date.end() if date else start, stop))
        at = self._first_name(pieces)
        found: list[Span] = []
        while at is not None:
            end = self._name_end(pieces, at)
            if end - at > 1 or not scripts.is_joined(pieces[at].key):
                found.append((pieces[at].start, pieces[end - 1].end))
            at = self._next_name(pieces, end)
        return found

    def _first_name(self, pieces: Sequence[Piece]) -> int | None:
        if not pieces:
            return None
        start = pieces[0].start
        for at, piece in enumerate(pieces):
            before = self.text[start : piece.start].rstrip(_QUOTES)
            if piece.meaning or not piece.weight or piece.key[0].isdigit():
                continue
            if _CASED.search(self.text):
                if self.text[piece.start].isupper() and not _ends(vocabulary.PREPOSITIONS, before):
                    return self._after_common_nouns(pieces) if at == 0 else at
            elif _ends(vocabulary.OWNERS, before):
                return at
            elif not any(earlier.weight for earlier in pieces[:at]):
                if not _ends(vocabulary.PREPOSITIONS, before):
                    return at
            elif "\u0600" <= piece.key[0] <= "\u06ff" and pieces[at - 1].meaning:
                return at  # Arabic has the verb, or the thing owned, before the name.
        return None

    def _after_common_nouns(self, pieces: Sequence[Piece]) -> int:
        """In "Глубина озера Байкал" the first word has its capital from the sentence."""
        for at, (before, piece) in enumerate(pairwise(pieces[:4]), start=1):
            if not piece.weight or piece.meaning or self.text[before.end : piece.start] != " ":
                break
            if self.text[piece.start].isupper():
                is_one_name = at == 1 and self.text.endswith(_ADJECTIVES, 0, before.end)
                return 0 if is_one_name else at
        return 0

    def _name_end(self, pieces: Sequence[Piece], at: int) -> int:
        end = at + 1
        for before, piece in pairwise(pieces[at:]):
            gap = self.text[before.end : piece.start]
            # The second letter of a Chinese name may be a grammar word: 华为, 美的.
            is_second = end == at + 1 and not gap and _IDEOGRAPH.match(before.key)
            is_word = is_second or (piece.weight and not piece.meaning)
            is_lower = _CASED.search(self.text) and not self.text[piece.start].isupper()
            is_number = piece.key[0].isdigit() and gap != "-"
            is_next = gap == " " and self.text.startswith("و", piece.start)
            if not is_word or is_lower or is_number or is_next or gap not in ("", " ", "-", "・"):
                break
            end += 1
        return end

    def _next_name(self, pieces: Sequence[Piece], end: int) -> int | None:
        for at, piece in enumerate(pieces[end:], start=end):
            if piece.weight:
                gap = self.text[pieces[end - 1].end : piece.start]
                is_listed = is_separator(gap) or (
                    self.text.startswith("و", piece.start) and gap.strip() in ("", ",")
                )
                is_lower = _CASED.search(self.text) and not self.text[piece.start].isupper()
                is_name = not (piece.meaning or is_lower or piece.key[0].isdigit())
                return at if is_listed and is_name else None
        return None


def is_separator(gap: str) -> bool:
    """Whether what stands between two names only lists them."""
    rest, count = any_of(vocabulary.SEPARATORS).subn("", re.sub("^[와과] ", ",", gap))
    rest = any_of(f"{vocabulary.OWNERS} 公司 компани*").sub("", rest)
    return (bool(count) or gap.lstrip(", ").startswith("و")) and not rest.strip(f"{_QUOTES}و")


def _ends(words: str, text: str) -> bool:
    return any(found.end() == len(text) for found in any_of(words).finditer(text))


@lru_cache(maxsize=20_000)
def read(text: str) -> Phrase:
    text = " ".join(scripts.plain_letters(text.translate(_WIDE)).split())
    # By character: its meaning, "" for grammar, or None.
    marks: list[str | None] = [None] * len(text)
    idle = any_of(f"{vocabulary.ASKING} {vocabulary.GRAMMAR} {vocabulary.LIGHT}")
    for found in (*filter(_is_ending, _ENDINGS.finditer(text)), *idle.finditer(text)):
        marks[found.start() : found.end()] = [""] * len(found[0])
    for meaning, words in reversed(vocabulary.SYNONYMS.items()):
        for said in any_of(words).finditer(text):
            marks[said.start() : said.end()] = [meaning] * len(said[0])
    for founder in _FOUNDED_BY.finditer(text):
        start, end = founder.span(founder.lastindex or 0)
        marks[start:end] = ["founder"] * (end - start)
    pieces = []
    for start, word in scripts.letters_or_words(text):
        mark, key = marks[start], word.casefold()
        weight = 0.5 if _IDEOGRAPH.match(word) else 0.3 if scripts.is_joined(word) else 1.0
        weight = 0.0 if mark == "" or (key in STOP_WORDS and not word.isupper()) else weight
        pieces.append(Piece(stem(key), start, start + len(word), weight, mark or ""))
    return Phrase(text, tuple(pieces))


def _is_ending(found: re.Match[str]) -> bool:
    """A Korean particle has one form after a consonant and another after a vowel."""
    before = found.string[found.start() - 1]
    if found[0] not in tuple("이은을과가는를와") or not "가" <= before <= "힣":
        return True
    return (found[0] in "이은을과") == bool((ord(before) - ord("가")) % 28)


def keys_of(pieces: Sequence[Piece]) -> frozenset[str]:
    pairs = (a.key + b.key for a, b in pairwise(pieces) if b.start - a.end < 2)
    meanings = (f"#{piece.meaning}" for piece in pieces if piece.meaning)
    return frozenset((*(piece.key for piece in pieces), *pairs, *meanings))


def lacking(wanted: Sequence[Piece], keys: frozenset[str]) -> list[Piece]:
    """The pieces that a text with these keys does not have, in these words or others."""
    return [piece for at, piece in enumerate(wanted) if keys.isdisjoint(_signs(wanted, at))]


def _signs(pieces: Sequence[Piece], at: int) -> Iterator[str]:
    piece = pieces[at]
    if piece.meaning:
        # Not its letters: 创始人 (founder) is no 创始 (founding).
        yield f"#{piece.meaning}"
        return
    pairs = [
        a.key + b.key
        for a, b in pairwise(pieces[max(at - 1, 0) : at + 2])
        if a.end == b.start and not (a.meaning or b.meaning)
        if scripts.is_joined(a.key) and scripts.is_joined(b.key)
    ]
    yield from pairs or [piece.key]


def weight(pieces: Iterable[Piece]) -> float:
    return sum(piece.weight for piece in pieces)


def share(wanted: Sequence[Piece], keys: frozenset[str]) -> float:
    return 1 - weight(lacking(wanted, keys)) / weight(wanted) if wanted else 1.0


@lru_cache(maxsize=20_000)
def is_other_script(text: str) -> bool:
    """Whether a text is in another script, and not an English one that quotes a name."""
    if text.isascii():
        return False
    text = _BRACKETED.sub("", text)
    others = sum(0.5 if len(word) == 1 else 1 for word in _OTHER_WORD.findall(text))
    # Names keep their Latin letters in any language.
    english = sum(word.islower() for word in _LATIN_WORD.findall(text))
    return others > english


def split_thai(text: str) -> list[str]:
    """Thai ends a sentence with a space, which it also puts after a short phrase."""
    parts, start = [], 0
    for gap in _THAI_GAP.finditer(text):
        before = text[start : gap.start()]
        goes_on = _ends(f"{vocabulary.GRAMMAR} {vocabulary.LIGHT}", scripts.plain_letters(before))
        if len(before) >= _THAI_SENTENCE_CHARS and re.search(f"[{THAI}]", before) and not goes_on:
            parts.append(before)
            start = gap.end()
    return [*parts, text[start:]]
