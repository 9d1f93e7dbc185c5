"""What the models, and a count of words, make of a statement and a text.

A small ranker says which passage bears on the statement. The inference model is eight times as
slow, and reads only the best sentences. A larger one, four times as slow again, reads them where
the first is unsure.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from evals.judges.cache import Cache
from evals.judges.config import JudgeConfig
from evals.judges.excerpts import (
    Excerpt,
    Matcher,
    as_sentence,
    as_text,
    in_order,
    share_a_section,
    windows,
)
from evals.judges.nli.figures import has_other_value, missing_values, operands, with_values_of
from evals.judges.nli.model import MAX_TOKENS, PairModel, load_model
from evals.judges.overlap import Overlap, overlap_of
from evals.judges.sentences import Sentence
from evals.judges.words import capitalised, content_words
from research_system.errors import InputError
from research_system.files import digest

_RANKED_WINDOWS = 3
_LIMIT = 6.0
_UNLIKELY, _PLAUSIBLE, _SURE = -4.0, 1.0, 5.2
"""Log-odds of entailment. Between the first and the last, the larger model reads too."""
_OFF_TOPIC, _ON_TOPIC = -6.0, 4.0
"""The ranker's scores."""
_OFF_TOPIC_OVERLAP = 0.3
SHORT_WORDS = 20
_VERY_SHORT_WORDS = 16
_LONG_WORDS = 36
"""A longer claim is also read a clause at a time."""
_ITEM_WORDS = 25
_TERSE_WORDS, _TERSE_ITEM_WORDS = 130, 10
"""A list or table of up to so many words, with so many an item on average, can be read whole."""
_PART_WORDS = 6
_MAX_PARTS = 4
_LEGAL_FORMS = content_words("Inc Ltd LLC plc Corp Corporation Co Company Group GmbH AG SA")
_RARE_TOKEN = 128_000
_JOINT = re.compile(
    r"; |: | ?— ?| – |,? (?:while|whereas|but|although|though|because|which|so that) "
    r"|, (?:and|with|so|yet|as|where|(?=[a-z]+ing ))"
)


@dataclass(frozen=True)
class Signals:
    relevance: float
    overlap: Overlap
    missing_names: float
    longer_name: bool
    """Whether the text has one of the statement's names only as the start of another."""
    words: int
    text_words: int
    missing_value: str
    """A value of the statement that the text does not give."""
    other_value: bool
    """Whether the text has another of that kind in its place."""
    excerpt: Excerpt
    """The sentences that were read."""
    first_entailment: float = -_LIMIT
    """Log-odds, by the first model."""
    entailment: float = -_LIMIT
    """By the last model that was asked. For a long claim, whole or in parts, whichever is more."""
    contradiction: float = 0.0


class Inference(NamedTuple):
    entailment: float
    contradiction: float


class Reader:
    def __init__(self, config: JudgeConfig) -> None:
        self._cache = Cache.of(config)
        self._ranker = load_model(config.ranker_model, "judge.ranker_model")
        if len(self._ranker.labels) != 1:
            raise InputError(
                f"judge.ranker_model is {config.ranker_model}; use a cross-encoder that gives one"
                " score of relevance."
            )
        self._first = _inference_model(config.nli_model, "judge.nli_model")
        second = config.second_reader
        self._second = _inference_model(second, "judge.large_nli_model") if second else None
        models = filter(None, (self._ranker, self._first, self._second))
        self.version = digest(*(model.version for model in models))

    def fits(self, statement: str) -> bool:
        """Whether a statement leaves room for evidence beside it."""
        return 2 * len(self._first.tokens(statement)) <= MAX_TOKENS

    def is_name(self, word: str) -> bool:
        """Whether a capitalised word is no ordinary one, by the model's own vocabulary.

        A vocabulary lists commoner tokens first, and spells rare words in several.
        """
        lower, own = (self._first.tokens(f" {form}") for form in (word.lower(), word))
        return len(lower) > 1 or (len(own) == 1 and lower > own)

    async def read(
        self, statement: str, sentences: Sequence[Sentence], *, is_report: bool, question: str = ""
    ) -> Signals:
        """In a report, words that stand far apart say nothing together. In evidence they may.

        A report need not repeat what its `question` says, such as that its subjects are wind farms.
        """
        matcher = Matcher(statement, sentences)
        every = list(windows(sentences, join_blocks=not is_report))
        passages = sorted(every, key=matcher.weight, reverse=True)[:_RANKED_WINDOWS]
        nearest = matcher.excerpt(_around(passages[0], sentences) if is_report else None)
        by_words = matcher.widened(nearest)
        if not is_report:
            by_words = in_order([*by_words, *operands(statement, by_words, sentences)])
        others = [passage for passage in passages if {*nearest}.isdisjoint(passage)]
        ranked = await self._rank(statement, [by_words, *others])
        excerpts = list(dict.fromkeys([by_words, max(ranked, key=ranked.__getitem__)]))
        is_terse = not is_report and _is_terse(sentences)
        if is_terse:
            excerpts = list(dict.fromkeys([by_words, tuple(sentences)]))
        read = in_order(sentence for excerpt in excerpts for sentence in excerpt)
        scope = read if is_report else sentences
        missing = missing_values(statement, scope, read)
        signals = Signals(
            relevance=max(ranked.values()),
            overlap=overlap_of(statement, every, self._rarity),
            missing_names=self._missing_names(statement, scope),
            longer_name=_has_longer_name(statement, nearest, sentences),
            words=len(statement.split()),
            text_words=sum(sentence.length for sentence in sentences),
            missing_value=missing[0].text if missing else "",
            other_value=has_other_value(statement, missing, nearest),
            excerpt=read,
        )
        # The ranker was trained on passages, and undervalues a list or a lone sentence.
        is_passage = is_report or not (is_terse or len(sentences) == 1)
        is_unlike = matcher.overlap(read) < _OFF_TOPIC_OVERLAP
        is_off_topic = signals.relevance < _OFF_TOPIC and is_unlike and is_passage
        if is_off_topic or (signals.other_value and (not is_report or signals.words < SHORT_WORDS)):
            return signals
        best = excerpts[0]
        first = await self._infer(self._first, statement, best)
        if first.entailment < _PLAUSIBLE and excerpts[1:]:
            other = await self._infer(self._first, statement, excerpts[1])
            first, best = (other, excerpts[1]) if other > first else (first, best)
        is_neutral = first.entailment < _PLAUSIBLE and first.contradiction < 0
        if is_neutral and await self._completes(question, statement, best):
            best = (replace(best[0], headings=(question, *best[0].headings)), *best[1:])
            first = await self._infer(self._first, statement, best)
        last = first
        is_open = is_terse and first.entailment < _SURE and first.contradiction < _PLAUSIBLE
        is_open |= not is_report and first.entailment < _PLAUSIBLE and _compares(statement, best)
        if self._second and (is_open or _is_unsure(first, signals, is_report=is_report)):
            last = await self._infer(self._second, statement, best)
        entailment = last.entailment
        if entailment < _PLAUSIBLE and signals.words > _LONG_WORDS and not is_report:
            entailment = max(entailment, await self._in_parts(statement, sentences))
        return replace(
            signals,
            first_entailment=first.entailment,
            entailment=entailment,
            contradiction=last.contradiction,
        )

    async def _completes(self, question: str, statement: str, excerpt: Excerpt) -> bool:
        """Whether the question has words that the excerpt lacks, without giving the fact away."""
        lacking = content_words(statement) - content_words(as_text(excerpt))
        if len(statement.split()) >= SHORT_WORDS or not lacking & content_words(question):
            return False
        alone = replace(excerpt[0], text=question, headings=())
        return (await self._infer(self._first, statement, (alone,))).entailment < _UNLIKELY

    async def _in_parts(self, statement: str, sentences: Sequence[Sentence]) -> float:
        """The entailment of a statement's least supported clause, each against its own excerpt."""
        clauses = list(_clauses(statement))
        least = _LIMIT if len(clauses) > 1 else -_LIMIT
        for clause in clauses:
            if least > _UNLIKELY:
                excerpt = Matcher(clause, sentences).excerpt()
                least = min(least, (await self._infer(self._first, clause, excerpt)).entailment)
        return least

    def _rarity(self, word: str) -> float:
        """From about 0.5 for "year" to 7 for a word that the vocabulary lacks."""
        first, *rest = self._first.tokens(word) or [0]
        return max(math.log((_RARE_TOKEN if rest else first) + 1) - 4.5, 0.5)

    async def _rank(self, statement: str, excerpts: Sequence[Excerpt]) -> dict[Excerpt, float]:
        pairs = [(statement, as_text(excerpt)) for excerpt in excerpts]
        scores = await self._ranker.score(pairs, long="second", cache=self._cache)
        return {excerpt: score for excerpt, [score] in zip(excerpts, scores, strict=True)}

    async def _infer(self, model: PairModel, statement: str, excerpt: Excerpt) -> Inference:
        pair = with_values_of(statement, as_text(excerpt)), as_sentence(statement)
        [logits] = await model.score([pair], long="first", cache=self._cache)

        def log_odds(label: str) -> float:
            odds = {True: 1e-9, False: 1e-9}
            for name, logit in zip(model.labels, logits, strict=True):
                odds[name.startswith(label)] += math.exp(logit - max(logits))
            return max(-_LIMIT, min(math.log(odds[True] / odds[False]), _LIMIT))

        return Inference(log_odds("entail"), log_odds("contradict"))

    def _missing_names(self, statement: str, sentences: Sequence[Sentence]) -> float:
        """The share of the statement's names of which the text has no word."""
        known = frozenset().union(*(s.words | s.heading_words for s in sentences))
        runs = (" ".join(filter(self.is_name, run.split())) for run in capitalised(statement))
        names = list(filter(None, map(content_words, runs)))
        return sum(not name & known for name in names) / max(len(names), 1)


def _is_terse(sentences: Sequence[Sentence]) -> bool:
    words, items = sum(s.length for s in sentences), len(sentences)
    return items > 2 and words <= min(_TERSE_WORDS, _TERSE_ITEM_WORDS * items)


def _compares(statement: str, excerpt: Excerpt) -> bool:
    """Whether it names the subjects of several pages, which the first model tends to mix up."""
    names = content_words(" ".join(capitalised(statement)))
    named = {names & content_words(s.headings[0]) for s in excerpt if s.headings}
    return len(named - {frozenset()}) > 1 and len(statement.split()) <= _LONG_WORDS


def _is_unsure(first: Inference, signals: Signals, *, is_report: bool) -> bool:
    """Whether the larger model is worth its time. It gains little on long claims."""
    if signals.other_value or first.entailment >= _SURE:
        return False
    if first.entailment > _UNLIKELY:
        return is_report or signals.words <= SHORT_WORDS
    # Much alike and not entailed: either a loose paraphrase, or a contradiction that was missed.
    is_alike = signals.relevance > _ON_TOPIC and signals.words <= _VERY_SHORT_WORDS
    return is_alike and first.contradiction < 0


def _inference_model(name: str, setting: str) -> PairModel:
    model = load_model(name, setting)
    if not any(label.startswith("entail") for label in model.labels):
        raise InputError(
            f"{setting} is {name}, whose labels are {', '.join(model.labels)}; use a model with"
            ' the label "entailment".'
        )
    return model


def _has_longer_name(statement: str, near: Excerpt, sentences: Sequence[Sentence]) -> bool:
    """ "Acme Labs" may not be "Acme". A model takes it to be."""
    known = content_words(statement) | _LEGAL_FORMS
    runs = [run for s in near for text in (s.text, *s.headings[-1:]) for run in capitalised(text)]
    for name in capitalised(statement)[:1]:
        own = [run for run in runs if f"{run} ".startswith(f"{name} ")]
        if own and all(content_words(run) - known for run in own):
            return not any(name in capitalised(sentence.text) for sentence in sentences)
    return False


def _around(passage: Excerpt, sentences: Sequence[Sentence]) -> list[Sentence]:
    """A passage, and the short items or rows beside it."""
    first = passage[0]
    beside = (s for s in sentences if abs(s.block - first.block) <= 3 and share_a_section(s, first))
    return [s for s in beside if s.block == first.block or s.length < _ITEM_WORDS]


def _clauses(statement: str) -> Iterator[str]:
    cuts, start = [(0, 0)], 0
    for joint in _JOINT.finditer(statement):
        sides = statement[start : joint.start()], statement[joint.end() :]
        if len(cuts) < _MAX_PARTS and all(len(side.split()) >= _PART_WORDS for side in sides):
            cuts.append(joint.span())
            start = joint.end()
    for (_, begin), (end, _) in pairwise([*cuts, (len(statement), 0)]):
        clause = statement[begin:end].strip()
        yield clause[:1].upper() + clause[1:]
