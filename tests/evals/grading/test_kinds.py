"""Calculations and judgments: neither is punished for what it is, nor can it hide a false fact."""

import asyncio

import pytest

from evals.grading import grade_checklist, grade_citations
from evals.judges import Judgment, LexicalJudge
from evals.suites.question import Question
from research_system.tools.page import Page

TEXTS = {
    "Acme": "Acme charges 2.9% a payment. Acme has 310 staff.",
    "Birch": "Birch charges 1.4% a payment. Birch has 45 staff.",
}
PAGES = {
    f"https://{n}.example/": Page(url=f"https://{n}.example/", text=t) for n, t in TEXTS.items()
}
REFERENCES = "\n\n## References\n\n" + "\n".join(f"{n}. <{u}>" for n, u in enumerate(PAGES, 1))


def grade(body, judge=None):
    asked = "We take 20,000 USD a month. Which is cheaper?"
    judge = judge or LexicalJudge()
    return asyncio.run(grade_citations(body + REFERENCES, None, PAGES, judge, question=asked))


def counts(body):
    graded = grade(body)
    return graded.claims_supported, graded.claims_unsupported, graded.claims_opinion


@pytest.mark.parametrize(
    "body",
    [
        "Together they have 355 staff. [1][2] *(calculated: 310 + 45)*",
        "You would save 300 USD a month. [1][2] *(calculated: 20000 × (2.9 - 1.4) / 100)*",
        "| | Monthly cost |\n|---|---|\n| Acme | 580 USD [1] *(calculated: 20000 × 0.029)* |",
        "Choose Birch, because it charges 1.4% a payment. [1][2] *(judgment)*",
        "I recommend Birch, since Birch has 45 staff [2].",
    ],
)
def test_sound_reasoning_is_supported(body):
    assert counts(body) == (1, 0, 0)


@pytest.mark.parametrize(
    "body",
    [
        "Acme has 7.9 times as many staff as Birch. [1][2] *(calculated: 310 / 45)*",
        "Together they have 810 staff. [1][2] *(calculated: 310 + 500)*",
        "Acme was fined 355 times for fraud. [1][2] *(calculated: 310 + 45)*",
        "Acme went bankrupt: together they have 355 staff. [1][2] *(calculated: 310 + 45)*",
        "Their staff totals 355 (calculated: 310 + 45 = 355; Acme has 900 staff). [1][2]",
        "Acme has 620 staff in total. [1] *(calculated: 310 × 2)*",
        "Together they have 355 staff, and both were fined. [1][2] *(calculated: 310 + 45)*",
        "Acme charges 0.5% a payment. [1] *(judgment)*",
        "Acme went bankrupt. [1] *(judgment)*",
        "Acme probably went bankrupt. [1] *(judgment)*",
        "Choose Acme, because it charges 0.5% a payment. [1] *(judgment)*",
        "Choose Acme, which was fined for fraud. [1] *(judgment)*",
        "You should prefer Acme for charging 1.4% a payment. [1][2] *(judgment)*",
        "You should prefer the Globex subsidiary Acme. [1] *(judgment)*",
        "Choose Birch. [7] *(judgment)*",
    ],
)
def test_a_mark_hides_no_false_fact(body):
    assert counts(body) == (0, 1, 0)


def test_a_mere_opinion_counts_neither_way_and_its_mark_stays_with_it():
    body = "Birch is the better choice. [1][2] *(judgment)* Acme is the best employer. [1]"
    assert counts(body) == (0, 1, 1)


@pytest.mark.parametrize(
    "body",
    [
        "Pick Birch: it has by far the smallest staff. [1][2] *(judgment)*",
        "Switch to Birch. [1][2] *(judgment)*",
        "Birch has 265 more staff than Acme. [1][2] *(calculated: 310 - 45)*",
        "Acme's fee is 1.5 points higher. [1][2] *(calculated: 2.9 - 1.4)*",
    ],
)
def test_what_a_local_judge_cannot_weigh_is_counted_and_never_credited(body):
    assert counts(body) == (0, 0, 1)


def test_confidence_and_assumptions_are_no_uncited_claims():
    body = "It has 310 staff. [1]\n\n> **Confidence: high**\n\n## Assumptions\n\n- It is in USD."
    assert grade(body).claims_uncited == 0


def test_a_language_model_is_shown_the_whole_claim_and_its_kind():
    class Refuses:
        name, asked = "some/model", ()

        async def support(self, items):
            self.asked = items
            return [Judgment(False, 0.0)] * len(items)

    graded = grade("The bankrupt Birch is the best choice. [2] *(judgment)*", judge := Refuses())
    assert (judge.asked[0].kind, graded.claims_unsupported) == ("judgment", 1)


def test_a_forbidden_fact_is_asserted_whatever_its_mark():
    question = Question(id="q", question="Who?", forbidden=("Acme has 900 staff.",))
    body = "Acme has 900 staff. [1] *(judgment)*" + REFERENCES
    assert asyncio.run(grade_checklist(question, body, LexicalJudge())).forbidden_asserted == 1
