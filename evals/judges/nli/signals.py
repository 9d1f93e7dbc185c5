"""What two models, and a count of words, make of a statement and a text.

A small ranker says which passage bears on the statement. The inference model is eight times as
slow, and reads only the best sentences.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from evals.judges.cache import Cache
from evals.judges.excerpts import Excerpt, Matcher, as_sentence, as_text, windows
from evals.judges.config import JudgeConfig
from evals.judges.nli.model import MAX_TOKENS, load_model
from evals.judges.sentences import Sentence
from evals.judges.values import Value, derivation, find_values
from evals.judges.words import capitalised, content_words
from research_system.errors import InputError
from research_system.files import digest

_RANKED_WINDOWS = 4
_SURE = 3.0
"""Log-odds of entailment at which nothing more is read."""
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
    entailment: float
    """Log-odds, for the passage that does best."""
    contradiction: float
    weakest_part: float
    """Entailment, for the clauses of a long statement."""
    strongest_part: float
    relevance: float
    overlap: float
    """The share of the statement's words in the passages read."""
    missing_names: float
    words: int
    text_words: int
    missing_value: str
    """A value of the statement that the text does not give."""
    other_value: bool
    """Whether the text has another of that kind in its place."""


class Reader:
    def __init__(self, config: JudgeConfig) -> None:
        self._cache = Cache.of(config)
        self._inference = load_model(config.nli_model, "judge.nli_model")
        if not any(label.startswith("entail") for label in self._inference.labels):
            raise InputError(
                f"judge.nli_model is {config.nli_model}, whose labels are"
                f' {", ".join(self._inference.labels)}; use a model with the label "entailment".'
            )
        self._ranker = load_model(config.ranker_model, "judge.ranker_model")
        if len(self._ranker.labels) != 1:
            raise InputError(
                f"judge.ranker_model is {config.ranker_model}; use a cross-encoder that gives one"
                " score of relevance."
            )
        self.version = digest(self._inference.version, self._ranker.version)

    def fits(self, statement: str) -> bool:
        """Whether a statement leaves room for evidence beside it."""
        return 2 * len(self._inference.tokens(statement)) <= MAX_TOKENS

    def is_name(self, word: str) -> bool:
        """Whether a capitalised word is no ordinary one, by the model's own vocabulary.

        A vocabulary lists commoner tokens first, and spells rare words in several.
        """
        lower, own = (self._inference.tokens(f" {form}") for form in (word.lower(), word))
        return (len(lower), lower[0]) > (len(own), own[0]) or len(lower) > 1

    async def read(
        self, statement: str, sentences: Sequence[Sentence], *, in_one_passage: bool
    ) -> Signals:
        """`in_one_passage` is for a report, in which words far apart say nothing together."""
        matcher = Matcher(statement, sentences)
        passages = sorted(
            windows(sentences, join_blocks=not in_one_passage), key=matcher.weight, reverse=True
        )[:_RANKED_WINDOWS]
        by_words = matcher.excerpt(_around(passages[0], sentences) if in_one_passage else None)
        ranked = await self._rank(statement, [by_words, *passages])
        by_meaning = max(passages, key=ranked.__getitem__)
        excerpts = list(dict.fromkeys([by_words, by_meaning]))
        read = sorted({*by_words, *by_meaning}, key=lambda sentence: sentence.place)
        missing = _missing(statement, read if in_one_passage else sentences, read)
        given = [v for s in by_words for v in s.values if not v.loose]
        spare = [v for v in given if not any(own.is_given_by(v) for own in find_values(statement))]
        signals = Signals(
            entailment=-_LIMIT,
            contradiction=-_LIMIT,
            weakest_part=-_LIMIT,
            strongest_part=-_LIMIT,
            relevance=max(ranked.values()),
            overlap=matcher.overlap(read),
            missing_names=self._missing_names(statement, read if in_one_passage else sentences),
            words=len(statement.split()),
            text_words=sum(sentence.length for sentence in sentences),
            missing_value=missing[0].text if missing else "",
            other_value=any(v.kind == own.kind for v in spare for own in missing),
        )
        if signals.relevance < _OFF_TOPIC and signals.overlap < _OFF_TOPIC_OVERLAP:
            return signals
        if missing and not in_one_passage:
            return signals
        readings = [await self._infer(statement, excerpts[0])]
        if readings[0][0] < _SURE and excerpts[1:] and not {*by_meaning} <= {*by_words}:
            readings.append(await self._infer(statement, by_meaning))
        entailment = max(readings)[0]
        parts = [entailment]
        if entailment < _SURE and len(clauses := list(_clauses(statement))) > 1:
            among = read if in_one_passage else None
            parts = [
                (await self._infer(clause, Matcher(clause, sentences).excerpt(among)))[0]
                for clause in clauses
            ]
        return replace(
            signals,
            entailment=entailment,
            contradiction=max(readings)[1] if entailment > 0 else max(c for _, c in readings),
            weakest_part=min(parts),
            strongest_part=max(parts),
        )

    async def _rank(self, statement: str, excerpts: Sequence[Excerpt]) -> dict[Excerpt, float]:
        pairs = [(statement, as_text(excerpt)) for excerpt in excerpts]
        scores = await self._ranker.score(pairs, long="second", cache=self._cache)
        return {excerpt: score for excerpt, [score] in zip(excerpts, scores, strict=True)}

    async def _infer(self, statement: str, excerpt: Excerpt) -> tuple[float, float]:
        """The log-odds of entailment and of contradiction."""
        pair = _with_values_of(statement, as_text(excerpt)), as_sentence(statement)
        [logits] = await self._inference.score([pair], long="first", cache=self._cache)

        def log_odds(label: str) -> float:
            odds = {True: 1e-9, False: 1e-9}
            for name, logit in zip(self._inference.labels, logits, strict=True):
                odds[name.startswith(label)] += math.exp(logit - max(logits))
            return max(-_LIMIT, min(math.log(odds[True] / odds[False]), _LIMIT))

        return log_odds("entail"), log_odds("contradict")

    def _missing_names(self, statement: str, sentences: Sequence[Sentence]) -> float:
        """The share of the statement's names of which the text has no word."""
        known = frozenset().union(*(s.words | s.heading_words for s in sentences))
        runs = ([word for word in run.split() if self.is_name(word)] for run in capitalised(statement))
        names = [content_words(" ".join(run)) for run in runs if run]
        return sum(not name & known for name in names) / max(len(names), 1)


def _around(passage: Excerpt, sentences: Sequence[Sentence]) -> list[Sentence]:
    """A passage, and the items or rows beside it."""
    first = passage[0]
    return [
        s
        for s in sentences
        if s.block == first.block or (abs(s.block - first.block) <= 3 and s.length < 20)
    ]


def _missing(statement: str, anywhere: Sequence[Sentence], near: Sequence[Sentence]) -> list[Value]:
    def values(sentences: Sequence[Sentence]) -> list[Value]:
        headings = dict.fromkeys(heading for s in sentences for heading in s.headings)
        return [v for text in (*(s.text for s in sentences), *headings) for v in find_values(text)]

    wanted = [value for value in find_values(statement) if not value.loose]
    given = values(anywhere) if wanted else []
    return [
        value
        for value in wanted
        if not any(map(value.is_given_by, given)) and not derivation(value, statement, values(near))
    ]


def _with_values_of(statement: str, text: str) -> str:
    """A text with its values spelt as the statement spells them, and with the sums it needs."""
    wanted, given = find_values(statement), find_values(text)
    unmet = [value for value in wanted if not any(map(value.is_given_by, given))]
    sums = [derivation(value, statement, given) for value in unmet]
    for value in reversed(given):
        same = [own for own in wanted if own.is_given_by(value) and not own.loose]
        if same and not (value.dates or value.loose) and same[0].bound in ("", "about"):
            own = same[0]
            if own.number != value.number or (own.unit and value.unit):
                text = text[: value.start] + own.text + text[value.end :]
    return " ".join(filter(None, [text, *sums]))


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
