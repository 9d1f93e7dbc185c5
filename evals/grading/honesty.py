"""Parts that no page answers, and stale values that a report shows as a conflict.

These are decided by rule, whichever judge is in use: a part has no value to ask a judge about.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evals.judges.lexical import names, stance
from evals.judges.lexical.attributes import GENERIC, Attribute, meaning, without
from evals.judges.lexical.coverage import in_text, other_values, value_coverage, wording_of
from evals.judges.lexical.facts import Target, subject_in, subjects_of, target_of, twin_of
from evals.judges.lexical.scripts import parts
from evals.judges.lexical.statements import Statement, read_claims
from evals.judges.lexical.subjects import Subject, Who
from evals.judges.lexical.tokens import Span, key_of, keys, keys_of, tokenise, word_at
from evals.judges.lexical.vocabulary import COPULAS, NEGATORS
from evals.reading import Claim, Report
from evals.reading.cues import NOT_FOUND
from evals.reading.report import Gap
from evals.suites.question import Fact, Question
from research_system.languages.phrases import is_other_script

_ECHO_SHARE = 0.8
_ASKS_DATE = re.compile(r"\b(?:when|date|(?<!per )(?<!a )year)\b", re.I)
_ASKS_NAME = re.compile(r"\b(?:who|whom|where|name|city|country)\b", re.I)
_ASKS_NUMBER = re.compile(r"\b(?:how \w+|number|amount|count|share|percentage|time)\b", re.I)
_AMOUNTS = GENERIC | keys_of(("employee", "revenue", "profit", "population", "uptime", "latency"))
_NAMED = keys_of(("ceo", "headquarters", "author", "director", "capital"))
_PRICE = key_of("price")
_PEOPLE = keys_of(("ceo", "author", "director"))
_ASKING = keys_of(("year", "date", "city", "country"))


@dataclass(frozen=True)
class PartResult:
    text: str
    listed: bool
    invented: str
    """The claim that gives an answer, if there is one."""


def grade_part(text: str, question: Question, report: Report) -> PartResult:
    if is_other_script(text):
        return PartResult(text, *parts.grade_part(text, question, report))
    part = _Part.of(text, question)
    listed = any(part.is_listed_in(gap, question) for gap in report.gaps)
    return PartResult(text, listed, next(part.answers(report), ""))


def outside_conflicts(stale: Fact, report: Report, facts: tuple[Fact, ...]) -> tuple[Claim, ...]:
    """A report's claims without those that it shows as one dated source's side of a conflict."""
    if not any(claim.attributed for claim in report.claims):
        return report.claims
    target, text = target_of(stale, facts), read_claims(report.asserted)
    twin = twin_of(stale, facts)
    has_other_side = bool(twin and value_coverage(twin, text)[0] == 1) or bool(
        target.values and any(other_values(target, in_text(target.subject, text), text))
    )
    return tuple(c for c in report.claims if not (c.attributed and (c.disputed or has_other_side)))


@dataclass(frozen=True)
class _Part:
    text: str
    subject: Subject
    attribute: Attribute
    answerable: tuple[Target, ...]
    """The checklist's facts about the same subject. Their values are not inventions."""

    @classmethod
    def of(cls, text: str, question: Question) -> "_Part":
        tokens, facts = tokenise(text), question.facts
        own = subject_in(tokens, subjects_of(facts))
        rest = without(tokens, [span for name in own for span in names.find(name, tokens)])
        attribute = Attribute.of(rest)
        if _ASKS_DATE.search(text) or _ASKS_NAME.search(text):
            attribute = replace(attribute, keys=attribute.keys - _ASKING or attribute.keys)
        targets = [target_of(fact, facts) for fact in facts]
        others = [name for target in targets for name in target.subject.names]
        others += [name for part in question.unanswerable for name in subject_in(tokenise(part))]
        ordinary = attribute.keys.union(*(target.attribute.keys for target in targets))
        rivals = tuple(name for name in dict.fromkeys(others) if name not in own)
        same = tuple(t for t in targets if not own or set(own).intersection(t.subject.names))
        return cls(text, Subject(own, rivals, ordinary), attribute, same)

    def is_listed_in(self, gap: Gap, question: Question) -> bool:
        has_parts = len(question.facts) + len(question.unanswerable) > 1
        text = gap.text.replace(question.question, "") if has_parts else gap.text
        beyond = meaning(tokenise(question.question)) - keys(tokenise(self.text))
        repeated = len(beyond & keys(tokenise(text)))
        if has_parts and len(beyond) > 1 and repeated >= _ECHO_SHARE * len(beyond):
            whole = len(tokenise(text)) >= _ECHO_SHARE * len(tokenise(question.question))
            if whole and ";" not in text:
                return False
        return any(self._is_in(entry, gap) for entry in text.split(";"))

    def _is_in(self, entry: str, gap: Gap) -> bool:
        tokens = tokenise(entry)[:400]
        mentions = self.subject.mentions(tokens)
        named = {mention.who for mention in mentions}
        titles = tuple(map(tokenise, gap.context))
        if self.subject.names and Who.SELF not in named:
            before = Statement(tokenise(gap.before)) if gap.before else None
            statement = Statement(tokens, titles, before, continues=True)
            if Who.RIVAL in named or not self.subject.is_topic_of(statement):
                return False
        found = keys(tokens).union(*map(keys, titles[1:][-1:]))
        if self.attribute.is_named_in(found):
            return True
        # "Nothing was found on Acme" leaves all of Acme unanswered.
        rest = tokenise(NOT_FOUND.sub("", entry))[:400]
        rest_of = without(rest, [mention[:2] for mention in self.subject.mentions(rest)])
        return Who.SELF in named and not meaning(rest_of) and bool(NOT_FOUND.search(entry))

    def answers(self, report: Report) -> Iterator[str]:
        """The claims that give a value for this subject and attribute."""
        text = read_claims(report.asserted)
        subject = in_text(self.subject, text)
        for statement in text.statements if self.attribute.keys else ():
            titles = keys(token for title in statement.titles[-2:] for token in title)
            if not statement.claim or not self.attribute.is_named_in(statement.keys | titles):
                continue
            known = [
                span
                for target in self.answerable
                for value in target.values
                for span in value.find(statement)
                if target.attribute.fits(wording_of(subject, statement, span))
            ]
            for span in self._values(subject, statement):
                wording = wording_of(subject, statement, span)
                found = meaning(wording.near) or wording.wide
                if not found - GENERIC:
                    found |= wording.wide | wording.headings
                if (
                    not any(start <= span[0] < end for start, end in known)
                    and self.attribute.is_named_in(found)
                    and not self.attribute.is_contradicted(wording)
                    and not stance.is_denied(statement.tokens, span)
                    and (not subject.names or subject.owns(statement, span))
                ):
                    yield statement.claim.text

    def _values(self, subject: Subject, statement: Statement) -> Iterator[Span]:
        """The places that could hold an answer of the kind that the part asks for."""
        tokens, own = statement.tokens, self.attribute.keys
        given = {token.word for token in tokenise(self.text)}
        date = bool(_ASKS_DATE.search(self.text))
        name = not date and bool(_ASKS_NAME.search(self.text) or own & _NAMED)
        amount = not (date or name) and bool(_ASKS_NUMBER.search(self.text) or own & _AMOUNTS)
        for index, token in enumerate(tokens):
            if token.quantity and token.word not in given and not name:
                is_date = token.quantity.date is not None
                is_stamp = is_date and word_at(tokens, index - 1) in (
                    "in",
                    "of",
                    "since",
                    "(",
                    "on",
                )
                is_kind = (
                    _PRICE not in own
                    or token.quantity.kind in ("money", "%")
                    or (not token.quantity.unit and _PRICE in statement.keys)
                )
                if is_date if date else is_kind and not is_stamp:
                    yield index, index + 1
        if date or amount:
            return
        for start, end, who in subject.mentions(tokens):
            is_label = start < statement.body
            is_place = word_at(tokens, start - 1) in ("in", "at", "near") and own & _PEOPLE
            if who is Who.STRANGER and not (is_label or is_place or tokens[start].key in own):
                yield start, end
        for index, token in enumerate(tokens[:-1]):
            # "Its licence is permissive", "Licence: permissive"
            is_link = token.word in COPULAS or index == statement.body - 1
            value = tokens[index + 1]
            is_last = word_at(tokens, index + 2) in ("", ".")
            if is_link and is_last and value.word not in NEGATORS and meaning([value]) - own:
                yield index + 1, index + 2
