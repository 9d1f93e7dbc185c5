"""Questions and pages in scripts other than Latin: a subject or a list of them, and no chains."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from research_system.languages import phrases, vocabulary
from research_system.languages.phrases import Phrase, Piece
from research_system.languages.scripts import HAN
from research_system.languages.vocabulary import any_of
from research_system.models.extractive.attributes import OVERVIEW
from research_system.models.extractive.units import Unit

_PARTS = re.compile(
    r"[,;:?!。、]|\.(?:\s|$)|以及|还有|[和与與及]"
    r"|และ|と(?=[^ぁ-ゟ])|[와과] | (?:и|और|및) | و(?=\w{3})"
)
_SENTENCES = re.compile(r"(?<=[。?!।])|(?<=\.) ")
_NUMBER = re.compile(
    r"\d|[一二两三四五六七八九十百千万][十百千万亿年名人元个天]|免费|無料|무료|ฟรี|бесплатн"
)
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)|\d ?[月월]|[〇一二三四五六七八九]{4}年")
_WHICH = re.compile(f"哪[个個家些][{HAN}]{{2}}")
_SCATTERED = 0.7


def read_question(question: str) -> tuple[list[str], list[str]]:
    """The subjects, where it can tell them, and the things that are asked of each."""
    phrase = phrases.read(question)
    ends = [gap.end() for gap in _SENTENCES.finditer(phrase.text)]
    spans = zip([0, *ends], [*ends, len(phrase.text)], strict=True)
    names = max(map(phrase.names, spans), key=len)
    start, end = (names[0][0], names[-1][1]) if names else (0, 0)
    rest = phrases.read(f"{phrase.text[:start]} {phrase.text[end:]}")
    parts = [part for text in _PARTS.split(rest.text) if (part := _trimmed(text))]
    if not names or _WHICH.search(phrase.text, max(start - 2, 0), start + 2):
        return [], [question]
    parts = parts or [rest.text.strip(" ?.。") or OVERVIEW]
    return [_name(phrase.text[start:end], at) for at, (start, end) in enumerate(names)], parts


def _name(text: str, place: int) -> str:
    return text.removeprefix("و") if place else text


def _trimmed(text: str) -> str:
    """From the first word that asks for something to the last."""
    phrase = phrases.read(text)
    if not (content := phrase.content()):
        return ""
    asking = any_of(f"{vocabulary.ASKS_NUMBER} {vocabulary.ASKS_DATE}").finditer(phrase.text)
    last = [piece for piece in phrase.pieces if _is_noun(phrase, piece)][-1]
    edges = [content[0].start, last.end, *(at for word in asking for at in word.span())]
    return phrase.text[min(edges) : max(edges)]


def _is_noun(phrase: Phrase, piece: Piece) -> bool:
    """Such as 时间 in 开放时间, which says little and yet belongs to what is asked."""
    light = any_of(vocabulary.LIGHT).finditer(phrase.text)
    return bool(piece.weight) or any(word.start() <= piece.start < word.end() for word in light)


@lru_cache(maxsize=100_000)
def mention(subject: str, text: str) -> float:
    return float(bool(phrases.read(text).find(phrases.read(subject))))


def other_words(attribute: str) -> list[str]:
    """Synonyms, in the script of the attribute."""
    pieces = phrases.read(attribute).pieces
    meanings = {piece.meaning: piece.key[0] for piece in pieces if piece.meaning}
    return [
        word.removesuffix("*")
        for meaning, letter in meanings.items()
        for word in vocabulary.SYNONYMS[meaning].split()
        if _script(word[0]) == _script(letter)
    ]


def _script(letter: str) -> int:
    return ord(letter) >> 8 if letter < "\u3000" else -1 - (letter >= "가")


def weigh(
    subject: str, attribute: str, title: str, units: Sequence[Unit]
) -> Iterator[tuple[Unit, float, str]]:
    """The statements that may answer, each with its score and the name that it is put down to."""
    asked = phrases.read(
        "" if attribute == OVERVIEW else attribute if subject else _WHICH.sub(" ", attribute)
    )
    wanted, whole = asked.content(), phrases.read(subject)
    # The end of the subject was a guess, and what follows the name is then asked about too.
    names = [whole, *(s for s in whole.starts() if s.may_be_a_name or s.text == title)]
    for unit in units:
        said, heading = phrases.read(unit.text), phrases.read(unit.heading)
        near = said.keys | heading.keys
        setting = near | phrases.read(title).keys
        own = phrases.share(wanted, said.keys) if wanted else _bare_overlap(asked, said)
        name = whole
        if not subject:
            # Nothing shows which of the words is the subject, so nearly all must be there.
            share = phrases.share(wanted, setting) if wanted and phrases.share(wanted, near) else 0
            about, overlap = 1.0, share**3 * (0.8 + 0.2 * own)
        elif phrases.lacking(whole.content(), setting | phrases.read(unit.previous).keys):
            continue
        else:
            abouts = ((_about(name, said, unit, title), name) for name in names)
            about, name = next((pair for pair in abouts if pair[0]), (_SCATTERED, phrases.read("")))
            rest = whole.content((len(name.text), len(whole.text))) if name.text else []
            overlap = max(own, 0.8 * phrases.share(wanted, near) if wanted else 0.0)
            if rest:
                overlap = (overlap + 2 * phrases.share(rest, near)) / 3
        if overlap and unit.text != title:
            score = about * (0.8 * overlap + 0.2) * _fit(asked, wanted, said, name)
            yield unit, score * (0.7 if unit.is_list else 1.0), name.text


def _bare_overlap(asked: Phrase, said: Phrase) -> float:
    """A question with no word of its own asks where something is, or what."""
    if any_of(vocabulary.ASKS_PLACE).search(asked.text):
        return float(bool(any_of(vocabulary.PLACES).search(said.text)))
    return 0.8 if said.names() else 0.0


def _about(name: Phrase, said: Phrase, unit: Unit, title: str) -> float:
    opening = said.names()
    if places := said.find(name):
        is_first = not opening or any(start <= places[0][0] < end for start, end in opening)
        return 1.0 if is_first or places[0][0] <= opening[0][0] else 0.8
    before = phrases.read(unit.previous)
    topics = [before.text[start:end] for start, end in before.names()]
    if not any(mention(name.text, text) for text in (unit.heading, title, *topics)):
        return 0.0
    # A sentence that opens with another name is about that one.
    text = said.text[opening[0][0] : opening[0][1] + 2] if opening else ""
    is_other = any_of(vocabulary.ORGANISATIONS).search(text) or text != text.lower()
    return 0.4 if is_other and ": " not in said.text else 0.85 if opening else 0.95


def _fit(asked: Phrase, wanted: Sequence[Piece], said: Phrase, name: Phrase) -> float:
    """Whether the statement holds a value of the kind that is asked for."""
    meanings, text = {piece.meaning for piece in wanted}, said.text.replace(name.text, "")
    if any_of(vocabulary.ASKS_DATE).search(asked.text):
        return 1.0 if _YEAR.search(text) else 0.4
    if any_of(vocabulary.ASKS_NUMBER).search(asked.text) or meanings & {*vocabulary.COUNTED}:
        return 1.0 if _NUMBER.search(text) else 0.4
    if meanings & {*vocabulary.DATED} and not _YEAR.search(text):
        return 0.8
    return 1.0 if phrases.lacking(said.content(), asked.keys | name.keys) else 0.4
