"""The `nli` judge: the rules of `lexical` for details, and models for meaning.

The weights were chosen on the fit splits of Factcheck-GPT and SummHay.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from evals.judges.config import JudgeConfig
from evals.judges.judge import CoverageItem, Judgment, SupportItem, Thresholds
from evals.judges.lexical.facts import subject_in
from evals.judges.lexical.judge import RULES, read_claim, read_coverage, read_support
from evals.judges.lexical.names import as_name, looks_alike, proper_names
from evals.judges.lexical.statements import Text
from evals.judges.lexical.support import VETOED, Evidence, is_copied, veto
from evals.judges.lexical.tokens import keys
from evals.judges.nli.reader import Question, Reader, Reading
from evals.judges.versions import source_digest
from evals.reading.sentences import split_sentences
from research_system.languages.phrases import is_other_script

_PASSAGE_WORDS = 45
_NEAR_COPY = 0.9
_ON_TOPIC = 2.0
_SURE = 2.0
"""Log-odds of entailment."""
_SURE_OF_GIST = 0.6
_ENGLISH_MODEL = JudgeConfig().nli_model


class _Open(NamedTuple):
    """An item that the rules leave to the models."""

    questions: list[Question]
    veto: str


@dataclass(frozen=True, kw_only=True)
class NliJudge(Thresholds):
    name: ClassVar[str] = "nli"
    model: str
    reader: Reader
    support_threshold: float = 0.37
    coverage_threshold: float = 0.31

    @property
    def version(self) -> str:
        return self._version(source_digest(*RULES, "judges/nli/*.py"), self.reader.version)

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        plans = [self._by_rule(item) for item in items]
        asked = [q for plan in plans if isinstance(plan, _Open) for q in plan.questions]
        readings = await self.reader.read(asked)

        def least_supported(plan: _Open) -> Judgment:
            results = (_support(q, readings[q], plan.veto) for q in plan.questions)
            return self._judgment("support", *min(results))

        return [least_supported(plan) if isinstance(plan, _Open) else plan for plan in plans]

    def _by_rule(self, item: SupportItem) -> Judgment | _Open:
        if is_other_script(item.claim) and self.model.startswith(_ENGLISH_MODEL):
            return self._judgment("support", *read_support(item))
        claim, evidence = read_claim(item.claim, item.context), Evidence(item.evidence)
        if not (claim.keys or claim.quantities) or not evidence.text.statements:
            return self._judgment("support", 0.0, "there are no words to check")
        fault = veto(claim, evidence)
        if fault and not _rules_may_err(claim, evidence.text, item.evidence):
            return self._judgment("support", VETOED / 4, fault)
        if not fault and is_copied(claim, evidence):
            return self._judgment("support", 1.0, "")
        sentences = split_sentences(item.claim)
        if not all(map(self.reader.fits, sentences)):
            return Judgment(None, None, "a sentence of the claim is too long for the model")
        questions = [Question(sentence, item.evidence) for sentence in sentences]
        if fault:
            questions = [question._replace(min_relevance=_ON_TOPIC) for question in questions]
        return _Open(questions, fault)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        """A fact with a value is settled by rule: models confuse who has which value."""
        found = [(item.fact.text, read_coverage(item)) for item in items]
        candidates = [
            [(fact, match.text) for match in rules.matches]
            if rules.matches and rules.score < _SURE_OF_GIST and self.reader.fits(fact)
            else []
            for fact, rules in found
        ]
        relevance = await self.reader.rank([pair for own in candidates for pair in own])
        best = [max(own, key=relevance.__getitem__, default=None) for own in candidates]
        questions = {
            pair: Question(*pair)
            for pair in filter(None, best)
            if not veto(read_claim(pair[0]), Evidence(pair[1]))
        }
        readings = await self.reader.read(list(questions.values()))
        judgments = []
        for (_, rules), pair in zip(found, best, strict=True):
            score = rules.score
            if pair in questions and (entailment := readings[questions[pair]].entailment) > 0:
                score = max(score, _sigmoid(entailment))
            judgments.append(self._judgment("coverage", score, rules.reason))
        return judgments


def _rules_may_err(claim: Text, evidence: Text, raw: str) -> bool:
    """Whether a model that is sure may overrule a veto.

    Not on a short quote or a table, nor where the evidence has the claim's wording, its figure or
    nearly its subject's name: that is where the rules are reliable and models are fooled.
    """
    if len(raw.split()) <= _PASSAGE_WORDS or "|" in raw:
        return False
    said = keys(token for s in claim.statements for token in s.tokens if not token.capital)
    if any(len(s.keys & said) >= _NEAR_COPY * len(said) for s in evidence.statements):
        return False
    given = {quantity[:2] for *_, quantity in evidence.quantities}
    if any(q[:2] in given and q.unit for *_, q in claim.quantities):
        return False
    found = {as_name(s.tokens[a:b]) for s in evidence.statements for a, b in proper_names(s.tokens)}
    subjects = {name for s in claim.statements for name in subject_in(s.tokens)} - found
    return not any(
        name and (own[:-1] == name or name[:-1] == own or looks_alike(own, name))
        for own in subjects
        for name in found
    )


def _support(question: Question, reading: Reading, fault: str) -> tuple[float, str]:
    relevance = max(-7.0, min(reading.relevance, 7.0))
    if reading.entailment == -math.inf:
        return VETOED / 2 * _sigmoid(relevance / 4), fault or "the evidence is off the topic"
    # The model doubts long, untidy passages too much. On a short quote its word stands.
    length = min(len(question.evidence.split()) / 60, 1)
    log_odds = 0.3 * reading.entailment + 0.22 * relevance * length - 0.5 * reading.contradicted
    score = _sigmoid(log_odds - 0.3)
    if fault and reading.entailment < _SURE:
        return score * VETOED, fault
    return score, "the model does not find that the claim follows"


def _sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
