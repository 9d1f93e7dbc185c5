"""What two models make of a sentence and its evidence.

A small ranker reads all of the evidence, in windows. The inference model is ten times as slow, and
reads only the parts that bear on the sentence.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evals.judges.cache import Cache
from evals.judges.config import JudgeConfig
from evals.judges.nli.excerpts import as_text, excerpt, has_most_words, read_pieces, windows
from evals.judges.nli.model import Logits, load_model
from research_system.errors import InputError
from research_system.files import digest

_IRRELEVANT = -1.0


class Question(NamedTuple):
    claim: str
    evidence: str
    min_relevance: float = _IRRELEVANT
    """Below this the inference model is not asked, unless the evidence is short or much alike."""


class Reading(NamedTuple):
    relevance: float
    entailment: float = -math.inf
    """As log-odds."""
    contradicted: bool = False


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

    def fits(self, claim: str) -> bool:
        """Whether a claim leaves room for evidence beside it."""
        models = (self._inference, self._ranker)
        return all(2 * model.count_tokens(claim) <= model.max_tokens for model in models)

    async def rank(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
        """How relevant each text is to its claim, from about -10 to 10."""
        scores = await self._ranker.score(pairs, long="second", cache=self._cache)
        return {pair: max(own)[0] for pair, own in zip(pairs, scores, strict=True)}

    async def read(self, questions: Sequence[Question]) -> dict[Question, Reading]:
        pieces = {text: read_pieces(text) for text in {q.evidence for q in questions}}
        parts = {text: {as_text(w): w for w in windows(own)} for text, own in pieces.items()}
        excerpts = {q: excerpt(q.claim, pieces[q.evidence]) for q in questions}
        # One sentence at the end of a window counts for little, so the excerpt is ranked too.
        candidates = {
            q: parts[q.evidence] | ({as_text(own): own} if len(parts[q.evidence]) > 1 else {})
            for q, own in excerpts.items()
        }
        relevance = await self.rank([(q.claim, text) for q in excerpts for text in candidates[q]])
        plans: dict[Question, tuple[float, list[tuple[str, str]]]] = {}
        for question, by_words in excerpts.items():
            claim, evidence, least = question
            top, best = max((relevance[claim, text], text) for text in candidates[question])
            by_meaning = excerpt(claim, candidates[question][best])
            is_short = len(by_words) == len(pieces[evidence])
            is_worth_it = top > least or is_short or has_most_words(claim, by_words)
            is_elsewhere = max(by_meaning, key=lambda piece: piece.words) not in by_words
            chosen = [by_words, by_meaning][: 1 + is_elsewhere] if is_worth_it else []
            plans[question] = top, [(as_text(own), claim) for own in chosen]
        asked = [pair for _, own in plans.values() for pair in own]
        scores = iter(await self._inference.score(asked, long="first", cache=self._cache))
        return {
            question: max(
                (self._reading(top, logits) for _ in own for logits in next(scores)),
                default=Reading(top),
            )
            for question, (top, own) in plans.items()
        }

    def _reading(self, relevance: float, logits: Logits) -> Reading:
        def log_odds(prefix: str) -> float:
            odds = {True: 1e-12, False: 1e-12}
            for label, logit in zip(self._inference.labels, logits, strict=True):
                odds[label.startswith(prefix)] += math.exp(logit - max(logits))
            return math.log(odds[True] / odds[False])

        return Reading(relevance, log_odds("entail"), log_odds("contradict") > 0)
