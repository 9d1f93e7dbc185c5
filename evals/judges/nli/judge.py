"""The `nli` judge.

The rules of `lexical` veto what differs in a name, number, subject, negation or direction. A small
ranker reads all of the remaining evidence, and the inference model reads the parts that matter.
The weights below come from logistic regressions on the fit splits of Factcheck-GPT and SummHay.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from evals.judges.cache import Cache
from evals.judges.config import JudgeConfig
from evals.judges.judge import CoverageItem, Judgment, SupportItem, Task, Thresholds
from evals.judges.lexical.gist import Match
from evals.judges.lexical.judge import RULES, read_claim, read_coverage
from evals.judges.lexical.support import VETOED, Evidence, is_copied, veto
from evals.judges.nli.excerpts import as_text, excerpt, read_pieces, windows
from evals.judges.nli.model import Logits, PairModel, load_model
from evals.judges.versions import source_digest
from evals.reading.sentences import split_sentences
from research_system.errors import InputError

_RELEVANCE_RANGE = 5.0
_IRRELEVANT = -1.0
_SURE_OF_GIST = 0.6


class _Result(NamedTuple):
    score: float | None
    reason: str = ""


class _Reading(NamedTuple):
    """What the models make of one sentence and its evidence."""

    relevance: float
    entailment: float | None
    """As log-odds. None where the evidence was not worth reading."""
    contradicted: bool = False


@dataclass(frozen=True, kw_only=True)
class NliJudge(Thresholds):
    name: ClassVar[str] = "nli"
    model: str
    inference: PairModel
    ranker: PairModel
    cache: Cache
    support_threshold: float = 0.5
    coverage_threshold: float = 0.5

    @classmethod
    def load(cls, config: JudgeConfig, **thresholds: float) -> "NliJudge":
        cache = Cache.of(config)
        inference = load_model(config.nli_model, "judge.nli_model")
        if not any(label.startswith("entail") for label in inference.labels):
            raise InputError(
                f"judge.nli_model is {config.nli_model}, whose labels are"
                f' {", ".join(inference.labels)}; use a model with the label "entailment".'
            )
        ranker = load_model(config.ranker_model, "judge.ranker_model")
        if len(ranker.labels) != 1:
            raise InputError(
                f"judge.ranker_model is {config.ranker_model}; use a cross-encoder that gives one"
                " score of relevance."
            )
        model = f"{config.nli_model}, {config.ranker_model}"
        return cls(model=model, inference=inference, ranker=ranker, cache=cache, **thresholds)

    @property
    def version(self) -> str:
        rules = source_digest(*RULES, "judges/nli/*.py")
        return self._version(rules, self.inference.version, self.ranker.version)

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        settled = [self._settle(item) for item in items]
        asked = [
            (sentence, item.evidence)
            for item, result in zip(items, settled, strict=True)
            for sentence in (() if result else split_sentences(item.claim))
        ]
        readings = dict(zip(asked, await self._read(asked), strict=True))
        results = [
            result
            or min(_support(readings[part, item.evidence]) for part in split_sentences(item.claim))
            for item, result in zip(items, settled, strict=True)
        ]
        return self._judgments("support", results)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        found = [read_coverage(item) for item in items]
        # Where the rules are sure, or have nothing to go on, the models are not asked.
        open_ = [
            [] if rules.score >= _SURE_OF_GIST or not self._fits(item.fact.text) else rules.matches
            for item, rules in zip(items, found, strict=True)
        ]
        asked = [(i.fact.text, m.text) for i, own in zip(items, open_, strict=True) for m in own]
        relevance = dict(zip(asked, await self._rank(asked), strict=True))
        best = [
            max(own, key=lambda match: relevance[item.fact.text, match.text], default=None)
            for item, own in zip(items, open_, strict=True)
        ]
        asked = [
            (item.fact.text, match.text)
            for item, match in zip(items, best, strict=True)
            if match and not veto(read_claim(item.fact.text), Evidence(match.text))
        ]
        readings = dict(zip(asked, await self._read(asked), strict=True))
        results = []
        for item, rules, match in zip(items, found, best, strict=True):
            pair = (item.fact.text, match.text if match else "")
            score = _coverage(rules.score, match, relevance.get(pair), readings.get(pair))
            results.append(_Result(score, rules.reason))
        return self._judgments("coverage", results)

    def _settle(self, item: SupportItem) -> _Result | None:
        """The result, where it takes no model to find it."""
        claim, evidence = read_claim(item.claim, item.context), Evidence(item.evidence)
        if not (claim.statements and evidence.text.statements):
            return _Result(0.0, "there are no words to check")
        if fault := veto(claim, evidence):
            return _Result(VETOED / 2, fault)
        if is_copied(claim, evidence):
            return _Result(1.0)
        if not all(map(self._fits, split_sentences(item.claim))):
            return _Result(None, "a sentence of the claim is too long for the model")
        return None

    def _fits(self, claim: str) -> bool:
        return all(2 * m.count_tokens(claim) <= m.max_tokens for m in (self.inference, self.ranker))

    async def _rank(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        scores = await self.ranker.score(pairs, long="second", cache=self.cache)
        return [max(logits[0] for logits in own) for own in scores]

    async def _read(self, pairs: Sequence[tuple[str, str]]) -> list[_Reading]:
        """Pairs of a claim's sentence and its evidence."""
        pieces = {evidence: read_pieces(evidence) for _, evidence in pairs}
        parts = {text: {as_text(w): w for w in windows(own)} for text, own in pieces.items()}
        asked = [(claim, window) for claim, evidence in pairs for window in parts[evidence]]
        relevance = dict(zip(asked, await self._rank(asked), strict=True))
        plans: list[tuple[float, list[tuple[str, str]]]] = []
        for claim, evidence in pairs:
            top, window = max((relevance[claim, window], window) for window in parts[evidence])
            by_words = excerpt(claim, pieces[evidence])
            by_meaning = excerpt(claim, parts[evidence][window])
            # Short evidence is always read: it is cheap, and the ranker can miss a paraphrase.
            is_worth_it = top > _IRRELEVANT or len(by_words) == len(pieces[evidence])
            is_elsewhere = max(by_meaning, key=lambda piece: piece.words) not in by_words
            chosen = [by_words, by_meaning][: 1 + is_elsewhere] if is_worth_it else []
            plans.append((top, [(as_text(own), claim) for own in chosen]))
        asked = [pair for _, own in plans for pair in own]
        scores = iter(await self.inference.score(asked, long="first", cache=self.cache))
        return [
            max(
                (self._reading(top, logits) for _ in own for logits in next(scores)),
                default=_Reading(top, None),
            )
            for top, own in plans
        ]

    def _reading(self, relevance: float, logits: Logits) -> _Reading:
        def log_odds(prefix: str) -> float:
            odds = {True: 1e-12, False: 1e-12}
            for label, logit in zip(self.inference.labels, logits, strict=True):
                odds[label.startswith(prefix)] += math.exp(logit - max(logits))
            return math.log(odds[True] / odds[False])

        return _Reading(relevance, log_odds("entail"), log_odds("contradict") > 0)

    def _judgments(self, task: Task, results: Sequence[_Result]) -> list[Judgment]:
        return [
            Judgment(None, None, reason) if score is None else self._judgment(task, score, reason)
            for score, reason in results
        ]


def _support(reading: _Reading) -> _Result:
    if reading.entailment is None:
        return _Result(VETOED * _sigmoid(reading.relevance / 4), "the evidence is off the topic")
    score = _sigmoid(0.3 * reading.entailment + 0.22 * _clipped(reading.relevance) - 0.3)
    if reading.contradicted:
        return _Result(score * VETOED, "the model finds a contradiction")
    return _Result(score, "the model does not find that the claim follows")


def _coverage(
    by_rule: float, match: Match | None, relevance: float | None, reading: _Reading | None
) -> float:
    if by_rule in (0, 1) or (by_rule <= VETOED and (match is None or match.fault)):
        gist = by_rule
    else:
        gist = _sigmoid(9 * by_rule + 0.1 * _clipped(5 if relevance is None else relevance) - 2.8)
    entailed = _sigmoid(reading.entailment) if reading and reading.entailment is not None else 0.0
    return max(gist, entailed)


def _clipped(relevance: float) -> float:
    """Being on the topic counts only so far: a false claim is often the most relevant."""
    return max(-_RELEVANCE_RANGE, min(relevance, _RELEVANCE_RANGE))


def _sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
