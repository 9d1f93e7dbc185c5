"""What a brief, a finding, a claim or a sentence says about one fact.

It reads by the `lexical` judge's rules whichever judge graded the run, so it needs no model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from evals import reading
from evals.judges import CoverageItem, LexicalJudge
from evals.judges.lexical import names
from evals.judges.lexical.attributes import GENERIC, meaning, without
from evals.judges.lexical.coverage import value_coverage
from evals.judges.lexical.facts import Value, target_of
from evals.judges.lexical.judge import read_coverage
from evals.judges.lexical.statements import Statement, read_claims
from evals.judges.lexical.subjects import Who
from evals.judges.lexical.tokens import Span, Token, keys, tokenise
from evals.suites.question import Fact, Question

_THRESHOLD = LexicalJudge().coverage_threshold


class Wanted:
    """A fact of a question's checklist."""

    def __init__(self, fact: Fact, question: Question) -> None:
        self.fact = fact
        self.question = question
        self._target = target_of(fact, question.facts)
        self._stated: dict[tuple[str, tuple[str, ...]], bool] = {}

    @property
    def names(self) -> tuple[names.Name, ...]:
        """Those of its subject. A loose sentence may have none."""
        return self._target.subject.names

    @property
    def has_value(self) -> bool:
        return bool(self._target.values)

    @cached_property
    def is_number(self) -> bool:
        quantities = (value.quantity for value in self._target.values)
        return any(quantity and quantity.date is None for quantity in quantities)

    @cached_property
    def is_hidden(self) -> bool:
        """Whether the question leaves its subject to be looked up."""
        return bool(self.names) and not self.is_named_in(self.question.question)

    def is_stated_in(self, text: str, *headings: str) -> bool:
        key = text, headings
        if key not in self._stated:
            stated = self.holds_value(text)
            if stated:
                report = reading.Report((_claim(text, headings),))
                item = CoverageItem(self.fact, report, self.question.facts)
                stated = read_coverage(item).score >= _THRESHOLD
            self._stated[key] = stated
        return self._stated[key]

    def holds_value(self, text: str) -> bool:
        """Of whatever subject. True for a fact with no single value."""
        statement = Statement(tokenise(text))
        return all(any(value.find(statement)) for value in self._target.values)

    def is_named_in(self, text: str) -> bool:
        """Whether the text names the subject, in full or by a start that fits no other."""
        tokens, rivals = tokenise(text), self._target.subject.rivals
        words = {token.word for token in tokens}
        if not any(name[0] in words for name in self.names):
            return False
        others = [span for rival in rivals for span in names.find(rival, tokens)]
        for name in self.names:
            if any(not _within(span, others) for span in names.find(name, tokens)):
                return True
        starts = (names.as_name(tokens[start:end]) for start, end in names.capitalised(tokens))
        return any(_begins(self.names, start) and not _begins(rivals, start) for start in starts)

    def is_about_another(self, text: str) -> bool:
        named = {mention.who for mention in self._target.subject.mentions(tokenise(text))}
        return Who.RIVAL in named and Who.SELF not in named

    def leads_to(self, later: "Wanted") -> bool:
        """Whether its value is the other's subject, as in a chain."""
        spellings = (s for value in self._target.values for s in value.spellings)
        return any(names.as_name(spelling) in later.names for spelling in spellings)

    def names_attribute(self, text: str) -> bool:
        is_there = bool(self._telling & keys(tokenise(text)))
        return is_there and bool(self._telling & keys(self._beside_subjects(text)))

    def is_left_out_of(self, brief: str) -> bool:
        """Whether a brief lists other attributes of the checklist, and not this one."""
        # Where the question itself uses unknown words for it, a brief may too.
        if self._is_asked_in(brief) or not self._is_asked_in(self.question.question):
            return False
        facts, said = self.question.facts, self._beside_subjects(brief)
        others = frozenset().union(*(target_of(fact, facts).attribute.keys for fact in facts))
        if (others - self._target.attribute.keys) & keys(said):
            return True
        return any(_spells_attribute(fact, said) for fact in facts)

    def shares_words_with(self, text: str) -> bool:
        return bool(meaning(self._target.statement.tokens) & keys(tokenise(text)))

    def is_contradicted_by(self, text: str, *headings: str) -> bool:
        """Whether the text gives the same subject another value for the same attribute."""
        target = self._target
        if len(target.values) != 1 or self.holds_value(text) or not self.names_attribute(text):
            return False
        # One shared word is not enough: "deaths per 1,000 population" is no population.
        wordings = [meaning(tokenise(a)) for a in self.fact.attributes] or [target.attribute.keys]
        if not any(wording and wording <= keys(tokenise(text)) for wording in wordings):
            return False
        said = read_claims((_claim(text, headings),))
        return any(
            value_coverage(replace(target, values=(Value((s.tokens[start:end],)),)), said)[0] == 1
            for s in said.statements
            for start, end in self._values_like_its_own(s)
        )

    @cached_property
    def _telling(self) -> frozenset[str]:
        """The words of its attribute that the subject's other attributes do not have."""
        attribute = self._target.attribute
        own = attribute.keys.difference(*attribute.rivals) or attribute.keys
        return own - GENERIC or own

    def _is_asked_in(self, text: str) -> bool:
        said = self._beside_subjects(text)
        return bool(self._telling & keys(said)) or _spells_attribute(self.fact, said)

    def _beside_subjects(self, text: str) -> list[Token]:
        """The text's words but for subjects' names: "Acme Parking" does not speak of parking."""
        tokens, known = tokenise(text), (*self.names, *self._target.subject.rivals)
        spans = [span for name in known for span in names.find(name, tokens)]
        return without(tokens, spans)

    def _values_like_its_own(self, statement: Statement) -> Iterator[Span]:
        if own := self._target.values[0].quantity:
            for at, token in enumerate(statement.tokens):
                if token.quantity and token.quantity.kind == own.kind:
                    yield at, at + 1
        else:
            mentions = self._target.subject.mentions(statement.tokens)
            yield from ((m.start, m.end) for m in mentions if m.who is Who.STRANGER and m.start)


def _spells_attribute(fact: Fact, said: Sequence[Token]) -> bool:
    """As a phrase, which tells even where each word alone is too common to: "in use"."""
    text, *wordings = (
        f" {' '.join(token.key or token.word for token in tokens)} "
        for tokens in (said, *filter(None, map(tokenise, fact.attributes)))
    )
    return any(wording in text for wording in wordings)


def _claim(text: str, headings: Sequence[str]) -> reading.Claim:
    return reading.Claim(text, context=tuple(filter(None, headings)))


def _within(span: Span, others: Sequence[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others if (start, end) != span)


def _begins(group: Sequence[names.Name], start: names.Name) -> bool:
    return bool(start) and any(name[: len(start)] == start for name in group)
