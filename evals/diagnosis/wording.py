"""What a brief, a finding, a claim or a sentence says about one fact.

Names and values pick the texts that could state it, and the run's judge says whether they do.
"""

from collections.abc import Sequence
from functools import cached_property

from evals import reading
from evals.judges import CoverageItem, Judge
from evals.judges.judge import Thresholds
from evals.judges.spending import CapReached, judge_cap, judging_under
from evals.judges.targets import target_of
from evals.judges.values import find_values, plain_figures
from evals.judges.words import capitalised, content_words, has_phrase, spaced
from evals.suites.question import Fact, Question
from research_system.background import run_blocking
from research_system.errors import FatalError, InputError

Said = tuple[str, tuple[str, ...]]
"""A text, and the headings that it stands under."""

_SHARED_WORDS = 0.3
"""A text is put to the judge for a fact with no value if it has this share of the fact's words."""
_OTHER_VALUES = 3


class WantedFact:
    """A fact of a question's checklist."""

    def __init__(self, fact: Fact, question: Question, judge: Judge) -> None:
        self.fact = fact
        self.question = question
        self._judge = judge
        self._target = target_of(fact, question.facts)
        self._stated: dict[tuple[Fact, Said], bool] = {}

    @property
    def names(self) -> tuple[str, ...]:
        """Those of its subject. A loose sentence may have none."""
        return self._target.names

    @property
    def has_value(self) -> bool:
        return bool(self._target.answers) and not self._target.is_long

    @cached_property
    def is_number(self) -> bool:
        return any(answer.figure and not answer.figure.dates for answer in self._target.answers)

    @cached_property
    def is_hidden(self) -> bool:
        """Whether the question leaves its subject to be looked up."""
        return bool(self.names) and not self.is_named_in(self.question.question)

    def is_stated_in(self, text: str, *headings: str) -> bool:
        return self.is_stated_in_each([(text, headings)])[0]

    def is_stated_in_each(self, texts: Sequence[Said]) -> list[bool]:
        """With one call of the judge."""
        worth = [said for said in texts if self.may_be_in(said[0])]
        self._ask([(self.fact, said) for said in worth])
        return [self._stated.get((self.fact, said), False) for said in texts]

    def holds_value(self, text: str) -> bool:
        """Of whatever subject. True for a fact with no single value."""
        return not self.has_value or self._target.has_answers(plain_figures(text))

    def is_printed_in(self, output: str) -> bool:
        """Whether code gave the fact's numbers, which it prints unrounded and without units."""
        own = [a.figure for a in self._target.answers if a.figure and not a.figure.dates]
        printed = [value.number for value in find_values(output)]
        return bool(own) and all(
            any(abs(number - figure.number) <= figure.step / 2 for number in printed)
            for figure in own
        )

    def is_named_in(self, text: str) -> bool:
        """Whether the text names the subject, in full or by a start that fits no other."""
        rest = spaced(text)
        if not any(
            spaced(name).split()[:1] and spaced(name).split()[0] in rest for name in self.names
        ):
            return False
        for rival in self._target.rivals:
            if any(spaced(name) in spaced(rival) for name in self.names):
                rest = rest.replace(spaced(rival), " ")
        return any(spaced(name) in rest for name in self.names) or any(
            _begins(self.names, run) and not _begins(self._target.rivals, run)
            for run in capitalised(text)
        )

    def is_about_another(self, text: str) -> bool:
        return self._target.names_a_rival(text) and not self.is_named_in(text)

    def leads_to(self, later: "WantedFact") -> bool:
        """Whether its value is the other's subject, as in a chain."""
        spellings = {spaced(name) for answer in self._target.answers for name in answer.spellings}
        return any(spaced(name) in spellings for name in later.names)

    def names_attribute(self, text: str) -> bool:
        return bool(self._telling & content_words(text) - self._subject_words(text))

    def is_left_out_of(self, brief: str) -> bool:
        """Whether a brief lists other attributes of the checklist, and not this one."""
        # Where the question itself uses unknown words for it, a brief may too.
        if self._is_asked_in(brief) or not self._is_asked_in(self.question.question):
            return False
        if self._target.other_attributes & content_words(brief) - self._subject_words(brief):
            return True
        return any(has_phrase(brief, a) for fact in self.question.facts for a in fact.attributes)

    def shares_words_with(self, text: str) -> bool:
        return bool(content_words(self._target.text) & content_words(text))

    def is_contradicted_by(self, text: str, *headings: str) -> bool:
        """Whether the text gives the same subject another value for the same attribute."""
        target = self._target
        if len(target.answers) != 1 or self.holds_value(text) or not self.names_attribute(text):
            return False
        # One shared word is not enough: "deaths per 1,000 population" is no population.
        wordings = list(map(content_words, self.fact.attributes)) or [target.attribute]
        if not any(wording and wording <= content_words(text) for wording in wordings):
            return False
        asked = [(fact, (text, headings)) for fact in self._with_values_of(plain_figures(text))]
        self._ask(asked)
        return any(map(self._stated.__getitem__, asked))

    def _with_values_of(self, text: str) -> list[Fact]:
        """The fact with each value of the text that is of its own value's kind."""
        target, [answer] = self._target, self._target.answers
        if answer.figure:
            own = answer.figure.text
            others = [v.text for v in find_values(text) if v.kind == answer.figure.kind]
        else:
            own = next((name for name in answer.spellings if name in target.text), "")
            others = [name for name in target.strangers(text) if not text.startswith(name)]
        return [
            self.fact.model_copy(update={"text": target.text.replace(own, v), "values": (v,)})
            for v in (others[:_OTHER_VALUES] if own else ())
        ]

    def may_be_in(self, text: str) -> bool:
        if self.has_value:
            return self.holds_value(text)
        own = content_words(self._target.text)
        return len(own & content_words(text)) >= _SHARED_WORDS * len(own)

    def _ask(self, asked: Sequence[tuple[Fact, Said]]) -> None:
        if not (new := [key for key in dict.fromkeys(asked) if key not in self._stated]):
            return
        items = [CoverageItem(fact, _report(*said), self.question.facts) for fact, said in new]
        cap = judge_cap()

        async def judge() -> None:
            with judging_under(cap):
                judgments = await self._judge.coverage(items)
            for key, judgment in zip(new, judgments, strict=True):
                # A local judge only passes over text in another language, which pages may hold.
                if judgment.supported is None and not isinstance(self._judge, Thresholds):
                    raise InputError(f"The judge {self._judge.name} failed: {judgment.reason}.")
                self._stated[key] = bool(judgment.supported)

        try:
            run_blocking(judge())
        except CapReached:
            raise InputError(
                f"That needs calls of the judge {self._judge.name}; `research diagnose` makes them."
            ) from None
        except FatalError as error:
            raise InputError(str(error)) from error

    @cached_property
    def _telling(self) -> frozenset[str]:
        """The words of its attribute that the subject's other attributes do not have."""
        own, facts = self._target, self.question.facts
        others = (target_of(fact, facts) for fact in facts if fact != self.fact)
        rivals = [t.attribute for t in others if t.names == own.names and t.answers != own.answers]
        return own.attribute.difference(*rivals) or own.attribute

    def _is_asked_in(self, text: str) -> bool:
        """Also as a phrase, which tells even where each word alone is too common to: "in use"."""
        return self.names_attribute(text) or any(has_phrase(text, a) for a in self.fact.attributes)

    def _subject_words(self, text: str) -> frozenset[str]:
        """Those of the subjects that a text names: "Acme Parking" does not speak of parking."""
        known = (*self.names, *self._target.rivals)
        return content_words(" ".join(name for name in known if has_phrase(text, name)))


def _report(text: str, headings: Sequence[str]) -> reading.ReadReport:
    return reading.ReadReport((reading.ReadClaim(text, context=tuple(filter(None, headings))),))


def _begins(names: Sequence[str], start: str) -> bool:
    return any(spaced(name).startswith(spaced(start)) for name in names)
