"""Does some clause of a text state one clause of a fact or a claim?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.scripts import stance
from evals.judges.lexical.scripts.clauses import Clause
from evals.judges.lexical.scripts.numbers import is_same
from evals.judges.lexical.scripts.subjects import Subject, is_question
from evals.judges.lexical.support import VETOED
from research_system.languages import phrases
from research_system.languages.phrases import Phrase, Piece, Span

Result = tuple[float, str]

_SHORT_WORDS = 6
_ENOUGH = 0.5
_SWAPPED_CHARS = 12
_TOO_FEW = "too few of its words are in one place"


@dataclass(frozen=True)
class Wanted:
    """What a clause must say."""

    clause: Clause
    subjects: tuple[Subject, ...]
    """Each must own the value. With none, every word is needed instead."""
    values: tuple[tuple[Quantity | Phrase, ...], ...]
    """All are needed, each in any of its spellings."""
    words: tuple[Piece, ...]
    """What is said, besides the subjects and the values."""
    wordings: tuple[tuple[Piece, ...], ...] = ()
    """Other ways to say `words`."""
    siblings: tuple[tuple[Piece, ...], ...] = ()
    """What the checklist's other facts say of the same subject."""
    rivals: tuple[Phrase, ...] = ()
    dates: tuple[Quantity, ...] = ()
    """When the values hold."""
    undated: bool = False
    """Whether a clause with no date at all will do."""
    is_given: bool = False
    """Whether the checklist gives the subject, so that it is no guess."""
    every_word: bool = False

    @cached_property
    def anyone(self) -> Subject:
        names = tuple(name for subject in self.subjects for name in subject.names)
        return Subject(names, self.rivals, self.clause.phrase.keys)


def find(wanted: Wanted, text: Sequence[Clause]) -> Result:
    """The score of the clause that states it best, and why that is not higher."""
    if not wanted.values:
        results = (_judge(wanted, clause, None) for clause in text)
        return max(results, default=(0.0, _TOO_FEW))
    missing = 0.0, "the value is not there"
    return min(
        max(
            (_judge(wanted, clause, span) for clause in text for span in places(value, clause)),
            default=missing,
        )
        for value in wanted.values
    )


def places(value: Sequence[Quantity | Phrase], clause: Clause) -> Iterator[Span]:
    phrase = clause.phrase
    for spelling in value:
        if isinstance(spelling, Quantity):
            labels = phrase.text[: clause.labels[-1][1]] if clause.labels else ""
            for start, end, given in clause.numbers:
                given = given._replace(unit="%") if "%" in labels and not given.unit else given
                if is_same(spelling, given):
                    yield start, end
        else:
            yield from (s for s in phrase.find(spelling) if clause.span[0] <= s[0] < clause.span[1])


def _judge(wanted: Wanted, clause: Clause, value: Span | None) -> Result:
    if value is None and wanted.words and not phrases.share(wanted.words, clause.keys):
        return 0.0, _TOO_FEW
    keys = context_keys(wanted.anyone, clause, value)
    share = max(phrases.share(words, keys) for words in (wanted.words, *wanted.wordings))
    is_short = phrases.weight(wanted.words) <= _SHORT_WORDS
    # With no capitals to go by, any word of a short statement may be its subject or its value.
    needed = (
        _ENOUGH if not is_short or (value and wanted.subjects and not wanted.every_word) else 1.0
    )
    if share < needed:
        return share * VETOED, _TOO_FEW
    if fault := _fault(wanted, clause, value, keys, share):
        return share * VETOED, fault
    return (1.0 if is_short else share), _TOO_FEW


def context_keys(subject: Subject, clause: Clause, value: Span | None) -> frozenset[str]:
    """The keys of a clause, and of what it leaves unsaid because that was just said."""
    phrase = clause.phrase
    keys = clause.keys.union(*(phrases.keys_of(phrase.within(label)) for label in clause.labels))
    named = [span for span, _ in subject.mentions(phrase, clause.span)]
    own = clause.content([*named, *clause.names, *filter(None, [value])])
    if not own and (named or not clause.names):
        keys |= phrase.keys  # The second half of "A charges 1%, B 2%".
    headings = [h for h in map(phrases.read, clause.headings) if not (own and is_question(h))]
    keys = keys.union(*(heading.keys for heading in headings[-1:]))
    for topic, span in subject.topics(clause) if not named else ():
        keys = keys.union(*(phrases.keys_of(topic.within(name)) for name in topic.names(span)))
    return keys


def _fault(
    wanted: Wanted, clause: Clause, value: Span | None, keys: frozenset[str], share: float
) -> str:
    place = value or (clause.span[1] - 1, clause.span[1])
    if not all(subject.owns(clause, place) for subject in wanted.subjects):
        return "it is said of another subject"
    is_dated = all(any(map(date.is_given_by, clause.dates)) for date in wanted.dates)
    if not (is_dated or (wanted.undated and not any(n.quantity.date for n in clause.numbers))):
        return "it is not said of that date"
    labelled = (p for label in wanted.clause.labels for p in wanted.clause.phrase.content(label))
    if any(p.key.isdigit() for p in phrases.lacking(list(labelled), keys | clause.phrase.keys)):
        return "its label has another number"
    unnamed = _without_names(wanted.anyone, wanted.clause), _without_names(wanted.anyone, clause)
    if fault := stance.difference(*unnamed, has_number=bool(value and clause.numbers)):
        return fault
    lacked = {piece.meaning for piece in phrases.lacking(wanted.words, keys)} - {""}
    instead = {p.meaning for p in clause.content()} - {p.meaning for p in wanted.words} - {""}
    if lacked and instead and share < 1:
        return "it is said of something else"
    if any(phrases.share(words, clause.keys) > share for words in wanted.siblings):
        return "it is said of something else"
    if share < 1 and (swapped := _swapped(wanted, clause, keys)):
        return f'another word stands in the place of "{swapped}"'
    return "the two parties are the other way round" if _is_reversed(wanted, clause) else ""


def _without_names(subject: Subject, clause: Clause) -> str:
    """A name may hold a word such as "not"."""
    text = clause.text
    for (start, end), _ in subject.mentions(clause.phrase, clause.span):
        text = text.replace(clause.phrase.text[start:end], " ")
    return text


def _swapped(wanted: Wanted, clause: Clause, keys: frozenset[str]) -> str:
    """Words that are missing, where the other text has different ones between the same words."""
    ours = wanted.clause.phrase
    runs: list[Span] = []
    for piece in phrases.lacking(wanted.words, keys):
        start = runs.pop()[0] if runs and piece.start - runs[-1][1] < 2 else piece.start
        runs.append((start, piece.end))
    theirs = clause.phrase.text
    for start, end in runs:
        before, after = ours.text[:start][-2:], ours.text[end:].rstrip("。.।")[:2]
        left = re.escape(before) if before.strip() else "^"
        right = re.escape(after) if after else "[。.।]?$"
        pattern = re.compile(rf"(?={left}([^,;]{{1,{_SWAPPED_CHARS}}}?){right})")
        for found in pattern.finditer(theirs):
            new = phrases.lacking(clause.phrase.content(found.span(1)), ours.keys)
            if new and clause.span[0] <= found.start(1) < clause.span[1]:
                return ours.text[start:end]
    return ""


def _is_reversed(wanted: Wanted, clause: Clause) -> bool:
    """ "B bought A" against "A bought B"."""
    if not (wanted.clause.names and clause.names):
        return False
    first, other = (c.phrase.text[slice(*c.names[0])] for c in (wanted.clause, clause))
    if first == other:
        return False
    # The verb may have been taken for the end of both names.
    while len(first) > 1 and len(other) > 1 and first[-1] == other[-1]:
        first, other = first[:-1], other[:-1]
    found = re.search(f"{re.escape(first)}(.+?){re.escape(other)}", wanted.clause.text)
    is_mutual = found and (phrases.is_separator(found[1]) or found[1].strip() in ("是", "为", "-"))
    return bool(found and not is_mutual and f"{other}{found[1]}{first}" in clause.text)


def loosened(wanted: Wanted, subjects: Sequence[Subject]) -> Wanted:
    """With other subjects, and needing every word, those of the old subjects too."""
    clause = wanted.clause
    taken = [span for value in wanted.values for span in places(value, clause)]
    taken += [span for s in subjects for name in s.names for span in clause.phrase.find(name)]
    labels = [piece for label in clause.labels for piece in clause.phrase.content(label, taken)]
    words = (*labels, *clause.content(taken))
    return replace(wanted, subjects=tuple(subjects), words=words, wordings=(), every_word=True)
