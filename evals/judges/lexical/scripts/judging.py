"""Support and coverage: a claim or a fact is cut into clauses, and each must be stated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.scripts import clauses
from evals.judges.lexical.scripts.clauses import Clause
from evals.judges.lexical.scripts.matching import Result, Wanted, find, loosened, places
from evals.judges.lexical.scripts.numbers import read_numbers
from evals.judges.lexical.scripts.subjects import Subject
from evals.judges.lexical.support import VETOED
from evals.reading import Claim
from evals.suites.question import Fact
from research_system.languages import phrases
from research_system.languages.phrases import Phrase, Span

_LONG_FACT_WORDS = 14
_MAIN_PART = 0.6
_NO_WORDS = 0.0, "the claim has no words to check"


def support(claim: str, evidence: str, context: tuple[str, ...] = ()) -> Result:
    text = clauses.read_evidence(evidence)
    parts = _wanted(clauses.read_claims((Claim(claim, context=context),)))
    return min((_find(part, text) for part in parts), default=_NO_WORDS)


def coverage(
    fact: Fact, claims: tuple[Claim, ...], checklist: tuple[Fact, ...], *, whole: bool
) -> Result:
    text, parts = clauses.read_claims(claims), parts_of(fact, checklist)
    results = [_find(part, text) for part in parts]
    results = [
        (score if score >= _MAIN_PART else min(score, VETOED), why) for score, why in results
    ]
    weights = [phrases.weight(part.words) + len(part.values) for part in parts]
    if whole or fact.values or sum(weights) <= _LONG_FACT_WORDS:
        return min(results, default=_NO_WORDS)
    for part, (score, reason) in zip(parts, results, strict=True):
        if part.values and score <= VETOED:
            return score, reason
    stated = sum(w for w, (score, _) in zip(weights, results, strict=True) if score > VETOED)
    share = stated / sum(weights)
    return (share, "") if share >= _MAIN_PART else (share * VETOED, min(results)[1])


@lru_cache(maxsize=1_024)
def parts_of(fact: Fact, checklist: tuple[Fact, ...]) -> tuple[Wanted, ...]:
    """The other facts of `checklist` give the rival subjects and attributes."""
    parts = _alone(fact, _given_names(checklist))
    others = [
        p for other in checklist if other != fact for p in _alone(other, _given_names(checklist))
    ]
    own = {name.text for part in parts for name in part.anyone.names}
    values = {v.text for part in parts for vs in part.values for v in vs if isinstance(v, Phrase)}
    named = {name.text: name for other in others for name in other.anyone.names}
    # A name that the fact itself has is no rival, and nor is a guess that runs on from its own.
    rivals = tuple(
        name
        for text, name in named.items()
        if text not in own | values and not phrases.read(fact.text).find(name)
    )
    siblings = tuple(
        other.words
        for other in others
        if other.words and own.intersection(name.text for name in other.anyone.names)
    )
    return tuple(
        replace(
            part,
            subjects=tuple(replace(subject, rivals=rivals) for subject in part.subjects),
            siblings=siblings if part.values else (),
            rivals=rivals,
        )
        for part in parts
    )


@lru_cache(maxsize=64)
def _given_names(checklist: tuple[Fact, ...]) -> tuple[tuple[Phrase, ...], ...]:
    groups = dict.fromkeys((f.subject, *f.aliases) for f in checklist if f.subject)
    return tuple(tuple(map(phrases.read, group)) for group in groups)


@lru_cache(maxsize=1_024)
def _alone(fact: Fact, known: tuple[tuple[Phrase, ...], ...]) -> tuple[Wanted, ...]:
    sentence = phrases.read(fact.text)
    found = [(span[0], -span[1], g) for g in known for name in g for span in sentence.find(name)]
    names = tuple(map(phrases.read, (fact.subject, *fact.aliases))) if fact.subject else ()
    if not names and found:
        names = min(found, key=lambda entry: entry[:2])[2]
    said = clauses.read_claims((Claim(fact.text.rstrip("?？")),))
    parts = list(_wanted(said, names))
    if not (fact.values and parts):
        return tuple(parts)
    value = tuple(_spelling(text, sentence) for text in fact.values)
    part = next((part for part in parts if any(places(value, part.clause))), parts[0])
    taken = list(places(value, part.clause))
    words = tuple(p for p in part.words if not any(s <= p.start < e for s, e in taken))
    wordings = tuple(tuple(phrases.read(text).content()) for text in fact.attributes)
    # What opens the sentence is its value, and so is not its subject.
    subjects = tuple(
        subject
        for subject in part.subjects
        if names or not any(isinstance(v, Phrase) and subject.names[0].find(v) for v in value)
    )
    part = replace(part, subjects=subjects, values=(value,), words=words, wordings=wordings)
    return (replace(part, undated=True),)


def _spelling(value: str, sentence: Phrase) -> Quantity | Phrase:
    """A value that is a number has the unit that the fact's sentence gives it."""
    phrase = phrases.read(value)
    numbers = read_numbers(phrase.text)
    if len(numbers) != 1 or phrase.content((0, numbers[0].start)):
        return phrase
    digits = phrase.text[numbers[0].start : numbers[0].end]
    for start, end, quantity in read_numbers(sentence.text):
        written = sentence.text[start:end]
        before, found, after = written.partition(digits)
        if found and not quantity.date and not any(map(str.isdigit, before + after)):
            return quantity
    return numbers[0].quantity


def _wanted(said: Sequence[Clause], given: tuple[Phrase, ...] = ()) -> Iterator[Wanted]:
    """Each clause with its subject: the given one, or what it or a clause before it opens with."""
    last: list[tuple[Phrase, ...]] = []
    for clause in said:
        phrase = clause.phrase
        if clause.previous and clause.previous.phrase is not phrase:
            last = last if not clause.labels else []
        labelled = [span for label in clause.labels[:1] for span in phrase.names(label)[:1]]
        spans: list[Span] = [span for name in given for span in phrase.find(name)]
        if given:
            last = [given]
        else:
            has_more = clause.numbers or clause.content(clause.names)
            spans = labelled + (clause.names if has_more else [])
            texts = dict.fromkeys(phrase.text[start:end] for start, end in spans)
            last = [(phrases.read(text),) for text in texts] or last
        labels = [p for label in clause.labels for p in phrase.content(label, spans)]
        numbers = [n for n in clause.numbers if not any(s <= n.start < e for s, e in spans)]
        subjects = tuple(Subject(names, said=phrase.keys) for names in last)
        words = (*labels, *clause.content(spans))
        if words or numbers:
            amounts = [number.quantity for number in numbers if not number.quantity.date]
            dates = [number.quantity for number in numbers if number.quantity.date]
            values = tuple((quantity,) for quantity in amounts or dates)
            when = tuple(dates if amounts else ())
            yield Wanted(clause, subjects, values, words, dates=when, is_given=bool(given))


def _find(wanted: Wanted, text: Sequence[Clause]) -> Result:
    """A subject that was only guessed may run on past the name. Its start must then be there."""
    if not wanted.is_given and _is_copied(wanted.clause, text):
        return 1.0, ""
    headings = {heading for clause in text for heading in clause.headings}
    said = {clause.phrase for clause in text}.union(map(phrases.read, headings))

    def is_there(name: Phrase) -> bool:
        return any(name.pieces[0].key in phrase.keys and phrase.find(name) for phrase in said)

    subjects = []
    for subject in wanted.subjects:
        if not any(is_there(name) for name in subject.names if name.pieces):
            start = next(filter(is_there, _starts(subject.names[0], text)), None)
            if start is None or wanted.is_given:
                return 0.0, "its subject is not there"
            subject = replace(subject, names=(start,))
        subjects.append(subject)
    return find(wanted if tuple(subjects) == wanted.subjects else loosened(wanted, subjects), text)


def _starts(name: Phrase, text: Sequence[Clause]) -> Iterator[Phrase]:
    """A short one counts only where the text has it as a whole name."""
    whole = {clause.phrase.text[start:end] for clause in text for start, end in clause.names}
    whole.update(heading for clause in text for heading in clause.headings)
    return (start for start in name.starts() if start.may_be_a_name or start.text in whole)


def _is_copied(claim: Clause, text: Sequence[Clause]) -> bool:
    """Whether its sentence is one of the evidence's own, under labels that stand there too."""

    def body(clause: Clause) -> str:
        start = clause.labels[-1][1] + 1 if clause.labels else 0
        return clause.phrase.text[start:].strip(" 。.।")

    labels = [piece for label in claim.labels for piece in claim.phrase.content(label)]
    ours = body(claim)
    for clause in text:
        if body(clause) == ours:
            setting = clause.phrase.keys.union(*(phrases.read(h).keys for h in clause.headings))
            theirs = [piece for label in clause.labels for piece in clause.phrase.content(label)]
            if not phrases.lacking(labels, setting) + phrases.lacking(theirs, claim.phrase.keys):
                return True
    return False
