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
from evals.judges.excerpts import Excerpt, Matcher, as_sentence, as_text, in_order, windows
from evals.judges.nli.figures import has_other_value, missing_values, with_values_of
from evals.judges.nli.model import MAX_TOKENS, PairModel, load_model
from evals.judges.sentences import Sentence
from evals.judges.words import capitalised, content_words
from research_system.errors import InputError
from research_system.files import digest

_RANKED_WINDOWS = 3
_UNLIKELY, _PLAUSIBLE, _SURE = -4.0, 1.0, 4.7
"""Log-odds of entailment. Between the first and the last, the larger model reads too."""
_SECOND_READING_WORDS = 24
_LIMIT = 6.0
_OFF_TOPIC = -6.0
_OFF_TOPIC_OVERLAP = 0.3
_PART_WORDS = 6
_MAX_PARTS = 4
_JOINT = re.compile(
    r"; |: | ?— ?| – |,? (?:while|whereas|but|although|though|because|which|so that) "
    r"|, (?:and|with|so|yet|as|where|(?=[a-z]+ing ))"
)


@dataclass(frozen=True)
class Signals:
    relevance: float
    overlap: float
    """The share of the statement's words and values in the sentences read."""
    missing_names: float
    words: int
    text_words: int
    missing_value: str
    """A value of the statement that the text does not give."""
    other_value: bool
    """Whether the text has another of that kind in its place."""
    first_entailment: float = -_LIMIT
    """Log-odds, by the first model."""
    entailment: float = -_LIMIT
    """By the last model that was asked."""
    contradiction: float = 0.0
    weakest_part: float = -_LIMIT
    """Entailment, for the clauses of a long statement."""
    strongest_part: float = -_LIMIT


class Reading(NamedTuple):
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
        self, statement: str, sentences: Sequence[Sentence], *, is_report: bool
    ) -> Signals:
        """In a report, words that stand far apart say nothing together. In evidence they may."""
        matcher = Matcher(statement, sentences)
        passages = sorted(
            windows(sentences, join_blocks=not is_report), key=matcher.weight, reverse=True
        )[:_RANKED_WINDOWS]
        nearest = matcher.excerpt(_around(passages[0], sentences) if is_report else None)
        by_words = matcher.widened(nearest)
        others = [passage for passage in passages if {*nearest}.isdisjoint(passage)]
        ranked = await self._rank(statement, [by_words, *others])
        excerpts = list(dict.fromkeys([by_words, max(ranked, key=ranked.__getitem__)]))
        read = in_order(sentence for excerpt in excerpts for sentence in excerpt)
        scope = read if is_report else sentences
        missing = missing_values(statement, scope, read)
        signals = Signals(
            relevance=max(ranked.values()),
            overlap=matcher.overlap(read),
            missing_names=self._missing_names(statement, scope),
            words=len(statement.split()),
            text_words=sum(sentence.length for sentence in sentences),
            missing_value=missing[0].text if missing else "",
            other_value=has_other_value(statement, missing, nearest),
        )
        is_off_topic = signals.relevance < _OFF_TOPIC and signals.overlap < _OFF_TOPIC_OVERLAP
        if is_off_topic or (signals.other_value and not is_report):
            return signals
        best = excerpts[0]
        first = last = await self._infer(self._first, statement, best)
        if first.entailment < _SURE and excerpts[1:]:
            other = await self._infer(self._first, statement, excerpts[1])
            if other > first:
                first, last, best = other, other, excerpts[1]
        is_short = is_report or signals.words <= _SECOND_READING_WORDS
        if (
            self._second
            and is_short
            and _UNLIKELY < first.entailment < _SURE
            and not signals.other_value
        ):
            last = await self._infer(self._second, statement, best)
        parts = [last.entailment]
        if last.entailment < _PLAUSIBLE and len(clauses := list(_clauses(statement))) > 1:
            among = read if is_report else None
            readings = [
                await self._infer(self._first, clause, Matcher(clause, sentences).excerpt(among))
                for clause in clauses
            ]
            parts = [reading.entailment for reading in readings]
        return replace(
            signals,
            first_entailment=first.entailment,
            entailment=last.entailment,
            contradiction=last.contradiction,
            weakest_part=min(parts),
            strongest_part=max(parts),
        )

    async def _rank(self, statement: str, excerpts: Sequence[Excerpt]) -> dict[Excerpt, float]:
        pairs = [(statement, as_text(excerpt)) for excerpt in excerpts]
        scores = await self._ranker.score(pairs, long="second", cache=self._cache)
        return {excerpt: score for excerpt, [score] in zip(excerpts, scores, strict=True)}

    async def _infer(self, model: PairModel, statement: str, excerpt: Excerpt) -> Reading:
        pair = with_values_of(statement, as_text(excerpt)), as_sentence(statement)
        [logits] = await model.score([pair], long="first", cache=self._cache)

        def log_odds(label: str) -> float:
            odds = {True: 1e-9, False: 1e-9}
            for name, logit in zip(model.labels, logits, strict=True):
                odds[name.startswith(label)] += math.exp(logit - max(logits))
            return max(-_LIMIT, min(math.log(odds[True] / odds[False]), _LIMIT))

        return Reading(log_odds("entail"), log_odds("contradict"))

    def _missing_names(self, statement: str, sentences: Sequence[Sentence]) -> float:
        """The share of the statement's names of which the text has no word."""
        known = frozenset().union(*(s.words | s.heading_words for s in sentences))
        runs = (" ".join(filter(self.is_name, run.split())) for run in capitalised(statement))
        names = list(filter(None, map(content_words, runs)))
        return sum(not name & known for name in names) / max(len(names), 1)


def _inference_model(name: str, setting: str) -> PairModel:
    model = load_model(name, setting)
    if not any(label.startswith("entail") for label in model.labels):
        raise InputError(
            f"{setting} is {name}, whose labels are {', '.join(model.labels)}; use a model with"
            ' the label "entailment".'
        )
    return model


def _around(passage: Excerpt, sentences: Sequence[Sentence]) -> list[Sentence]:
    """A passage, and the short items or rows beside it."""
    block = passage[0].block
    return [
        s for s in sentences if s.block == block or (abs(s.block - block) <= 3 and s.length < 25)
    ]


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
