"""Whom a clause is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evals.judges.lexical.scripts.clauses import Clause
from research_system.languages import phrases, vocabulary
from research_system.languages.phrases import Phrase, Span
from research_system.languages.vocabulary import any_of

_CLAUSES_BACK = 16
_TITLE_WORDS = 6
_FOIL_BEFORE = re.compile(
    r"(?:比|不同于|不像|[高低大小早晚]于|相比于?|相较于?"
    r"|ต่างจาก|กว่า|отличие от|чем(?: у)?|بخلاف|عكس)\W*$"
)
_FOIL_AFTER = re.compile(
    r"\W*(?:相比|不同|的对手|的竞争|より|と(?:比|違|異)|보다|[와과] 달리|की तुलना|के विपरीत)"
)
_IN_TURN = "分别 分別 それぞれ 각각 ตามลำดับ соответственно التوالي क्रमशः"
_MARKED = re.compile(rf" ?(?:{'|'.join(vocabulary.POSSESSIVES.split())}|[의은는])")

Place = tuple[Phrase, Span]


@dataclass(frozen=True)
class Subject:
    names: tuple[Phrase, ...]
    rivals: tuple[Phrase, ...] = ()
    said: frozenset[str] = frozenset()
    """The keys of the statement that is looked for. Its own words are no stranger's name."""

    def mentions(self, phrase: Phrase, span: Span) -> list[tuple[Span, bool]]:
        """The known names in order, each with whether it is the subject's."""
        found = [
            (place, own)
            for own, group in ((True, self.names), (False, self.rivals))
            for name in group
            for place in phrase.find(name)
            if span[0] <= place[0] < span[1]
        ]
        return sorted(
            (place, own)
            for place, own in found
            if not any(_is_inside(place, other) for other, _ in found)
            and not _FOIL_BEFORE.search(phrase.text, 0, place[0])
            and not _FOIL_AFTER.match(phrase.text, place[1])
        )

    def owns(self, clause: Clause, value: Span) -> bool:
        """Whether what stands at `value` is said of this subject."""
        if (paired := self._paired(clause, value)) is not None:
            return paired
        text = clause.phrase.text
        named = [
            m for m in self.mentions(clause.phrase, clause.span) if not _is_inside(m[0], value)
        ]
        if before := [mention for mention in named if mention[0][0] <= value[0]]:
            place, own = before.pop()
            while not own and before and phrases.is_separator(text[before[-1][0][1] : place[0]]):
                place, own = before.pop()
            return own
        if named:
            return named[0][1] and not (clause.numbers and self._stranger(clause, sure=True))
        for phrase, span in self.topics(clause):
            if owners := {own for _, own in self.mentions(phrase, span)}:
                return owners == {True}
        return False

    def topics(self, clause: Clause) -> Iterator[Place]:
        """What a clause may be about where it names nobody, the nearest first."""
        if self._stranger(clause, sure=True):
            return
        # A label or a short heading says outright what follows, so a doubtful name yields to it.
        is_open = not self._stranger(clause, sure=False)
        earlier: Clause | None = clause
        for _ in range(_CLAUSES_BACK):
            if earlier is None:
                break
            phrase = earlier.phrase
            if earlier is not clause:
                if self._stranger(earlier, sure=True):
                    return
                if is_open:
                    yield from ((phrase, (start, end)) for start, end in _joined(earlier.names))
                    yield phrase, earlier.span
                is_open = is_open and not self._stranger(earlier, sure=False)
            if earlier.previous is None or earlier.previous.phrase is not phrase:
                yield from ((phrase, label) for label in reversed(earlier.labels))
                if any(
                    self._is_new(phrase, n) for s in earlier.labels[:1] for n in phrase.names(s)
                ):
                    if self._is_name(phrase, earlier.labels[0]):
                        return
                    is_open = False
            earlier = earlier.previous
        for heading in map(phrases.read, reversed(clause.headings)):
            if is_open or not is_question(heading):
                yield heading, heading.whole
            names = heading.names()
            if any(self._is_new(heading, n) and self._is_name(heading, n) for n in names):
                return

    def _stranger(self, clause: Clause, *, sure: bool) -> bool:
        """Whether a clause opens with what may be, or surely is, another's name."""
        phrase = clause.phrase
        if any(own for name in clause.names for _, own in self.mentions(phrase, name)):
            return False
        return any(
            self._is_new(phrase, name) and (not sure or self._is_name(phrase, name))
            for name in clause.names
        )

    def _is_new(self, phrase: Phrase, name: Span) -> bool:
        return phrases.weight(phrases.lacking(phrase.content(name), self.said)) >= 0.5

    def _is_name(self, phrase: Phrase, span: Span) -> bool:
        text = phrase.text[slice(*span)]
        return bool(
            self.mentions(phrase, span)
            or text != text.lower()
            or _MARKED.match(phrase.text, span[1])
            or any_of(vocabulary.ORGANISATIONS).search(phrase.text, span[0], span[1] + 2)
            or any_of(vocabulary.OWNERS).search(phrase.text, max(span[0] - 7, 0), span[0])
        )

    def _paired(self, clause: Clause, value: Span) -> bool | None:
        """In "A and B charge 1% and 2% respectively", whether it is the subject's turn."""
        phrase = clause.phrase
        if not any_of(_IN_TURN).search(phrase.text):
            return None
        first = clause
        while first.previous and first.previous.phrase is phrase:
            first = first.previous
        names = first.names
        if len(names) < 2:
            return None
        between = phrase.text[names[-1][1] : value[0]]
        turn = len(re.findall(r"[、和与及と]|,(?!\d)|[와과] |और|และ| и | و", between))
        return turn < len(names) and any(own for _, own in self.mentions(phrase, names[turn]))


def is_question(heading: Phrase) -> bool:
    """The question that heads a report names every attribute, and states nothing."""
    is_long = phrases.weight(heading.pieces) > _TITLE_WORDS
    return is_long or "?" in heading.text or bool(any_of(vocabulary.ASKING).search(heading.text))


def _is_inside(span: Span, other: Span) -> bool:
    return span != other and other[0] <= span[0] and span[1] <= other[1]


def _joined(spans: Sequence[Span]) -> list[Span]:
    return [(spans[0][0], spans[-1][1])] if spans else []
