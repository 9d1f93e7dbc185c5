"""Facts that are lost to an assumption, to arithmetic or code, or to a rewritten claim."""

import pytest

from evals.diagnosis.result import diagnose_rows
from evals.diagnosis.walk import FactTracer
from evals.judges import LexicalJudge
from evals.runs.traces import TraceRow
from evals.suites.question import Question
from research_system.tools.corpus import Corpus
from tests.support.scripted import ScriptedModel, investigate
from tests.support.world import PAGES

FEES = "Give the fee of Alder and Birch."
GAP = "The fees of Alder and Birch are 1.5 points apart."
FEE = {"text": "The fee of Alder is 2.9%.", "finding_ids": ["a-1"]}


def cause_of(fact, model, **settings):
    report = investigate(FEES, model, mode="single", real_time=True, **settings)
    question = Question(id="q", question=FEES, facts=[fact])
    row = TraceRow(id="q", repeat=1, question=question, report=report, recalled=[False])
    (cause,) = diagnose_rows([row], FactTracer(Corpus(PAGES), LexicalJudge())).losses.cause
    return cause


def test_a_right_result_with_a_wrong_formula():
    gap = {"kind": "calculation", "text": GAP, "finding_ids": ["a-1", "a-2"], "formula": "2.9+1.4"}
    model = ScriptedModel(synthesize=lambda _: {"claims": [FEE, gap]})
    assert cause_of(GAP, model, report={"revise": False}) == "miscalculated"


def test_a_claim_that_lost_its_value_when_it_was_rewritten():
    both = FEE | {"text": "The fee of Alder is 2.9%, and the fee of Birch is 1.4%."}
    model = ScriptedModel(
        synthesize=lambda _: {"claims": [both]},
        revise=lambda _: {"claims": [FEE | {"id": "c1"}]},
    )
    assert cause_of("The fee of Birch is 1.4%.", model) == "revised_away"


@pytest.mark.parametrize(
    ("fact", "code", "cause"),
    [
        (GAP, "print(2.9 - 1.4)", "not_worked_out"),
        ("Alder costs $4.67 more.", "print(14 / 3)", "not_worked_out"),
        (GAP, "1 / 0", "code_failed"),
        (GAP, "print(2.9 + 1.4)", "no_source"),
        ("Both firms treat their customers well.", "print(2.9 - 1.4)", "no_source"),
    ],
)
def test_code_that_failed_or_whose_result_was_not_used(fact, code, cause):
    steps = iter([[("run", {"code": code})], [("finish", {})]])
    assert cause_of(fact, ScriptedModel(agent=lambda _: next(steps))) == cause


@pytest.mark.parametrize(
    ("clarify", "cause"), [(True, "assumed_otherwise"), (False, "never_searched")]
)
def test_an_assumption_is_blamed_only_where_one_was_made(clarify, cause):
    steps = iter([[("search", {"query": "fee of Alder"})], [("finish", {})]])
    model = ScriptedModel(
        clarify=lambda _: {"question": "Which?", "assumption": "Only Alder matters."},
        agent=lambda _: next(steps),
    )
    fact = {"text": "The fee of Birch is 1.4%.", "subject": "Birch"}
    assert cause_of(fact, model, clarify=clarify, tools={"hits": 1}) == cause
