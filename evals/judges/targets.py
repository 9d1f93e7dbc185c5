"""A fact as subject, attribute and value, worked out from its sentence where they are not given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from evals.judges.sentences import Sentence
from evals.judges.values import Value, find_values, plain_figures
from evals.judges.words import capitalised, content_words, has_phrase, spaced
from evals.reading.cues import NOT_FOUND
from evals.suites.question import Fact
from research_system.languages.phrases import is_other_script
from research_system.text import words

_SHORT_FACT_WORDS = 6
"""Beside its names and figures. A longer fact has no single value: its main part is enough."""

_LEGAL_FORM = re.compile(r"(?:inc|ltd|llc|plc|corp|co|gmbh|ag|sa) $")
_MAX_GUESSES = 2


@dataclass(frozen=True)
class FactValue:
    """One value of a fact: a figure, or a name in any of its spellings."""

    figure: Value | None = None
    spellings: tuple[str, ...] = ()

    def is_in(self, text: str) -> bool:
        if any(has_phrase(text, spelling) for spelling in self.spellings):
            return True
        return self.figure is not None and any(map(self.figure.is_stated_by, find_values(text)))


@dataclass(frozen=True)
class Target:
    """What a report must say for a fact to be recalled."""

    text: str
    names: tuple[str, ...]
    """Of its subject. A loose sentence may have none."""
    answers: tuple[FactValue, ...]
    """All are needed."""
    attribute: frozenset[str]
    """The words of what is said about the subject, in all wordings."""
    is_long: bool
    is_reply: bool
    """Whether it is a question followed by its answer, and no sentence."""
    rivals: tuple[str, ...] = ()
    """The names of the checklist's other subjects."""
    other_attributes: frozenset[str] = frozenset()
    """The words that only the checklist's other attributes have."""
    has_siblings: bool = False
    """Whether the checklist has another fact about its subject."""

    def has_answers(self, text: str) -> bool:
        return all(answer.is_in(text) for answer in self.answers)

    def is_named_in(self, text: str) -> bool:
        """Whether a text names the subject, and not just one whose name begins or ends so."""
        for name in filter(lambda name: has_phrase(text, name), self.names):
            own, rest = spaced(name), spaced(text)
            longer = [rival for rival in self.rivals if own in spaced(rival)]
            longer += [
                run for run in capitalised(text) if run.isascii() and self._extends(run, own)
            ]
            for other in longer:
                rest = rest.replace(spaced(other), " ")
            if own in rest:
                return True
        return False

    def names_a_rival(self, text: str) -> bool:
        return any(has_phrase(text, rival) for rival in self.rivals)

    def is_subject_of(self, clause: str, sentence: Sentence, report: Sequence[Sentence]) -> bool:
        """Whether its subject is the nearest name: in a clause, its label, before or above it."""
        label, _, body = clause.rpartition(": ")
        if self.is_named_in(body):
            return True
        has_rival = self.names_a_rival(body)
        if any(answer.figure for answer in self.answers):
            if has_rival or any(" " in name for name in self.strangers(body)):
                return False
        elif has_rival and not label:
            return False
        if self.is_named_in(label):
            return True
        # A label is a subject's name, or an attribute's, or both: "Journey time, Nevara Ferry".
        if self.names_a_rival(label) or any(n == label or " " in n for n in self.strangers(label)):
            return False
        earlier = [s.text for s in report[: sentence.place] if s.block == sentence.block]
        # With no capitals to go by, what opens a sentence is taken for its subject.
        if is_other_script(body) and not label and any(map(body.startswith, self.strangers(body))):
            return False
        before = sentence.text.partition(clause)[0] if clause else ""
        for text in reversed([*sentence.headings, *earlier, before]):
            if self.names_a_rival(text) or self.is_named_in(text):
                return not self.names_a_rival(text)
        return False

    def strangers(self, text: str) -> list[str]:
        """The names in a text that are neither the subject, the value nor the attribute."""
        known = content_words(self.text) | self.attribute | self.other_attributes
        return [
            run
            for run in capitalised(text)
            if content_words(run) - known and not (self.is_named_in(run) or self.has_name(run))
        ]

    def has_name(self, text: str) -> bool:
        return any(has_phrase(text, name) for answer in self.answers for name in answer.spellings)

    def is_one_of_many(self, sentences: Sequence[Sentence]) -> bool:
        """Whether a report hedges its bets, saying the same thing with one figure after another."""
        guesses: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for s in sentences if any(answer.figure for answer in self.answers) else ():
            if len(s.values) == 1 and not s.attributed:
                frame = s.text.replace(s.values[0].text, "")
                guesses.setdefault((frame, s.headings), []).append(s.values[0].text)
        return any(
            len(set(own)) > _MAX_GUESSES and any(map(self.has_answers, own))
            for (frame, _), own in guesses.items()
            if self.is_named_in(frame)
        )

    def _extends(self, run: str, name: str) -> bool:
        rest = spaced(run).removeprefix(name)
        return (
            rest not in (spaced(run), "")
            and not (_LEGAL_FORM.match(rest) or has_phrase(self.text, run))
            and not content_words(rest) <= self.attribute
            and all(spaced(run) != spaced(own) for own in self.names)
        )


@lru_cache(maxsize=4_096)
def target_of(fact: Fact, checklist: tuple[Fact, ...] = ()) -> Target:
    """The other facts of `checklist` give the rival subjects and attributes."""
    known = tuple(dict.fromkeys(_given_names(other) for other in checklist if other.subject))
    target = _alone(fact, known)
    others = [_alone(other, known) for other in checklist if other != fact]
    # A statement from outside the checklist may be about one of its attributes, in its words.
    twins = [o for o in others if fact not in checklist and _is_alike(target, o)]
    attribute = target.attribute.union(*(twin.attribute for twin in twins))
    taken = {spaced(name) for name in target.names}
    taken |= {spaced(name) for answer in target.answers for name in answer.spellings}
    rivals = (name for other in others for name in other.names if spaced(name) not in taken)
    return replace(
        target,
        attribute=attribute,
        has_siblings=any(other.names == target.names for other in others),
        rivals=tuple(dict.fromkeys(rivals)),
        other_attributes=frozenset().union(*(other.attribute for other in others)) - attribute,
    )


def _is_alike(target: Target, other: Target) -> bool:
    return bool(target.attribute) and target.attribute <= other.attribute


def _given_names(fact: Fact) -> tuple[str, ...]:
    given = [text for text in (fact.subject, *fact.aliases) if text]
    # "Red Song (1974 film)" is "Red Song" in running text.
    given += [text.partition(" (")[0] for text in given if text.endswith(")")]
    return tuple(dict.fromkeys(given))


@lru_cache(maxsize=4_096)
def _alone(fact: Fact, known: tuple[tuple[str, ...], ...]) -> Target:
    text = plain_figures(fact.text)
    runs = [run for run in capitalised(text) if not any(has_phrase(v, run) for v in fact.values)]
    names = _given_names(fact)
    is_reply = any(text.endswith((f"? {value}", f". {value}")) for value in fact.values)
    if not (fact.subject or is_reply):
        listed = [group for group in known if any(has_phrase(r, group[0]) for r in runs[:2])]
        names += max(listed, key=lambda group: len(group[0]), default=_subject(text, runs))
    answers = [_given_answer(fact.values, text)] if fact.values else []
    if not fact.values:
        rest = " , ".join(re.split("|".join(map(re.escape, names)) or "$^", text))
        answers += [FactValue(value) for value in find_values(rest) if not value.loose]
        others = (run for run in runs if not any(has_phrase(run, name) for name in names))
        answers += [FactValue(None, (run,)) for run in others if not _is_title(run, text)]
    spelt = " ".join([*names, *(name for answer in answers for name in answer.spellings)])
    attribute = content_words(NOT_FOUND.sub(" ", text)) - content_words(spelt)
    is_long = not fact.values and len(attribute) > _SHORT_FACT_WORDS
    attribute = attribute.union(*map(content_words, fact.attributes))
    return Target(text, names, tuple(answers), attribute, is_long, is_reply)


def _is_title(run: str, text: str) -> bool:
    """Whether a capitalised word names an attribute, as in "the CEO of" or "Acme's CEO"."""
    return " " not in run and (f"{run} of " in text or f"'s {run} " in text)


def _subject(text: str, runs: Sequence[str]) -> tuple[str, ...]:
    """The first name, or the owner in "the CEO of Acme"."""
    is_owned = len(runs) > 1 and f"the {runs[0]} of {runs[1]}".lower() in text.lower()
    return tuple(runs[1:2] if is_owned else runs[:1])


def _given_answer(spellings: Sequence[str], text: str) -> FactValue:
    """The value "15" of "Acme charges $15" is $15. In "300 staff" the noun is the attribute."""
    figure, names = None, []
    for spelling in map(plain_figures, spellings):
        values = [value for value in find_values(spelling) if not value.loose]
        rest = spelling.replace(values[0].text, "") if len(values) == 1 else spelling
        if rest == spelling or capitalised(rest) or len(words(rest)) > 2:
            names.append(spelling)
        elif not figure:
            figure = next((own for own in find_values(text) if values[0].is_given_by(own)), None)
            figure = figure or values[0]
    return FactValue(figure, tuple(names))
