"""The `nli` judge. Models decide what a text means; only another exact value overrules them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, TypeVar

from evals.judges.config import NLI_MODEL
from evals.judges.judge import VETOED, CoverageItem, JudgeTask, Judgment, SupportItem, Thresholds
from evals.judges.languages import unmeasured
from evals.judges.nli import weights
from evals.judges.nli.model import CORES
from evals.judges.nli.signals import SHORT_WORDS, Reader, Signals
from evals.judges.nli.statements import statement_for, statements_of, with_its_heading
from evals.judges.sentences import Sentence, evidence_sentences, is_copied, report_sentences
from evals.judges.targets import Target, target_of
from evals.judges.values import find_values
from evals.judges.words import content_words

VERSION = 2
"""Raise it with any change to a score. tests/evals/judges/test_golden.py notices one."""

T = TypeVar("T", SupportItem, CoverageItem)

_DENIED = 3.0
_EVEN = 0.5
_COPIED = Judgment(True, 1.0)
_EMPTY = Judgment(False, 0.0, "there are no words to check")
_TOO_LONG = Judgment(None, None, "a sentence is too long for the model")


class Weighed(NamedTuple):
    """A statement that the models have read."""

    signals: Signals
    features: weights.Features
    veto: str = ""


@dataclass(frozen=True, kw_only=True)
class NliJudge(Thresholds):
    name: ClassVar[str] = "nli"
    model: str
    reader: Reader
    support_threshold: float = 0.44
    coverage_threshold: float = 0.45

    @property
    def version(self) -> str:
        return self._version(str(VERSION), self.reader.version)

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return await self._each("support", items, self.read_support)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return await self._each("coverage", items, self.read_coverage)

    async def read_support(self, item: SupportItem) -> Judgment | list[Weighed]:
        """Each sentence of a claim needs support. A judgment, where no model is needed."""
        sentences = evidence_sentences(item.evidence)
        statements = list(filter(_has_content, statements_of(item, self.reader.is_name)))
        if not (statements and sentences):
            return _EMPTY
        if not all(map(self.reader.fits, statements)):
            return _TOO_LONG

        async def weigh(statement: str) -> Weighed:
            signals = await self.reader.read(statement, sentences, is_report=False)
            return Weighed(signals, weights.features("support", signals), _veto(signals))

        read = []
        for statement in (own for own in statements if not is_copied(own, sentences)):
            found = await weigh(statement)
            is_refused = _scored("support", found)[0] < _EVEN
            if is_refused and (longer := with_its_heading(statement, item)):
                found = max(found, await weigh(longer), key=lambda own: _scored("support", own))
            read.append(found)
        return read or _COPIED

    async def read_coverage(self, item: CoverageItem) -> Judgment | list[Weighed]:
        target, sentences = target_of(item.fact, item.checklist), report_sentences(item)
        if target.is_reply:
            # Under the question, whatever names the answer would read as giving it.
            asked = {h for s in sentences for h in s.headings if target.text.startswith(h)}
            sentences = tuple(
                replace(s, headings=tuple(h for h in s.headings if h not in asked or s.length < 6))
                for s in sentences
            )
        if not sentences:
            return _EMPTY
        if target.is_one_of_many(sentences):
            return Judgment(False, VETOED / 2, "the report gives several different values")
        if is_copied(target.text, sentences):
            return _COPIED
        if not self.reader.fits(target.text):
            return _TOO_LONG
        if item.whole:
            sentences = _without_other_values(target, sentences)
        question = "" if target.is_reply else item.report.question
        signals = await self.reader.read(
            statement_for(target, sentences), sentences, is_report=True, question=question
        )
        is_there = signals.contradiction < (0 if item.whole else _DENIED) and any(
            target.has_answers(s.text) and _is_about(target, s, sentences) for s in signals.excerpt
        )
        features = weights.features(
            "coverage",
            signals,
            has_figure=is_there
            and not signals.missing_value
            and any(answer.figure for answer in target.answers),
            has_reply=is_there and target.is_reply,
        )
        if item.whole and not target.is_reply:
            del features["alike"]
        is_exact = item.whole or signals.words < SHORT_WORDS
        return [Weighed(signals, features, _veto(signals) if is_exact else "")]

    async def _each(
        self,
        task: JudgeTask,
        items: Sequence[T],
        read: Callable[[T], Awaitable[Judgment | list[Weighed]]],
    ) -> list[Judgment]:
        slots = asyncio.Semaphore(2 * CORES)

        async def judge(item: T) -> Judgment:
            # A model of the user's own may read any language. Its card is theirs to make.
            if self.model.startswith(NLI_MODEL) and (foreign := unmeasured(item)):
                return foreign
            async with slots:
                found = await read(item)
            if isinstance(found, Judgment):
                return found
            return self._judgment(task, *min(_scored(task, weighed) for weighed in found))

        return list(await asyncio.gather(*map(judge, items)))


def _is_about(target: Target, sentence: Sentence, report: Sequence[Sentence]) -> bool:
    return not target.names or target.is_subject_of(sentence.text, sentence, report)


def _without_other_values(target: Target, report: Sequence[Sentence]) -> tuple[Sentence, ...]:
    """Drop what gives the fact another value or subject. A report can assert both of two values."""
    kinds = {answer.figure.kind for answer in target.answers if answer.figure}

    def competes(sentence: Sentence) -> bool:
        is_rivals = target.names_a_rival(sentence.text) and not target.is_named_in(sentence.text)
        has_such = any(value.kind in kinds for value in sentence.values)
        return has_such and (is_rivals or not target.has_answers(sentence.text))

    kept = [sentence for sentence in report if not competes(sentence)]
    if not any(target.has_answers(sentence.text) for sentence in kept):
        return tuple(report)
    return tuple(replace(sentence, place=place) for place, sentence in enumerate(kept))


def _scored(task: JudgeTask, weighed: Weighed) -> tuple[float, str]:
    signals, score = weighed.signals, weights.score(task, weighed.features)
    if weighed.veto:
        return score * VETOED, weighed.veto
    if signals.contradiction > 0:
        return score, "the model finds that the text says otherwise"
    if signals.missing_value:
        return score, f'"{signals.missing_value}" is not in the text'
    return score, "the model does not find that it follows from the text"


def _veto(signals: Signals) -> str:
    return f'the text gives another value than "{signals.missing_value}"' * signals.other_value


def _has_content(statement: str) -> bool:
    return bool(content_words(statement) or find_values(statement))
