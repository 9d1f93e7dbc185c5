"""The `lexical` judge, on sentences as the embedded model copies them."""

import asyncio

import pytest

from evals.grading import grade_checklist
from evals.judges import CoverageItem, LexicalJudge, SupportItem
from evals.reading import read_report
from evals.suites import load_suite
from evals.suites.question import Fact

FEE = Fact(text="Paylane charges a fee of 2.9%.", subject="Paylane", values=["2.9%"])
CHECKLIST = (
    FEE,
    Fact(text="Paylane's uptime is 99%.", subject="Paylane", values=["99%"]),
    Fact(text="Corvo charges a fee of 3.1%.", subject="Corvo", values=["3.1%"]),
)


def recalled(markdown, fact=FEE):
    item = CoverageItem(fact, read_report(markdown), CHECKLIST)
    return asyncio.run(LexicalJudge().coverage([item]))[0].supported


def supported(claim, evidence):
    return asyncio.run(LexicalJudge().support([SupportItem(claim, evidence)]))[0].supported


@pytest.mark.parametrize("fact", [FEE, Fact(text=FEE.text)], ids=["fields", "sentence"])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("Paylane's fee is 2.9 percent.", "Paylane's fee is 12.9 percent."),
        ("- Paylane: Our fee is 2.9%.", "- Corvo: Our fee is 2.9%."),
        ("- Fee, Paylane: 2.9%", "- Uptime, Paylane: 2.9%"),
        ("## Paylane\n\nThe fee is 2.9%.", "## Paylane\n\nFee, Norvale Pay: 2.9%"),
        ("Paylane Inc. charges 2.9%.", "Paylane Labs charges 2.9%."),
        ("Paylane is small. It charges 2.9%.", "Paylane does not charge 2.9%."),
        ("Corvo charges 3.1% and Paylane 2.9%.", "Corvo charges 2.9% and Paylane 3.1%."),
        ("| | Fee (%) |\n|-|-|\n| Paylane | 2.9 |", "| | Fee (%) |\n|-|-|\n| Corvo | 2.9 |"),
        ("Paylane charges 2.9%.", "Paylane charges 2.9%. *(unverified)*"),
        (
            "- Paylane charges 2.9%.",
            "- Paylane charges 2.5%.\n- Paylane charges 2.9%.\n- Paylane charges 3.1%.",
        ),
    ],
)
def test_a_value_counts_for_its_own_subject_and_attribute(fact, right, wrong):
    assert recalled(right, fact)
    assert not recalled(wrong, fact)


def test_an_alias_stands_for_its_subject():
    assert recalled("PL Group charges 2.9%.", FEE.model_copy(update={"aliases": ("PL Group",)}))
    assert not recalled("PL Group charges 2.9%.")


@pytest.mark.parametrize(
    ("evidence", "right", "wrong"),
    [
        ("# Acme\nWe opened in 2011.", "Acme: We opened in 2011.", "Zorbo: We opened in 2011."),
        ("Acme charges 2.9%.", "Acme charges 2.9 percent.", "Acme charges 3.9%."),
        ("Acme does not sell data.", "Acme does not sell data.", "Acme sells data."),
        ("Acme has 30 staff. Bolt has 75 staff.", "Bolt has 75 staff.", "Bolt has 30 staff."),
        ("A seat costs ~~£8~~ £12.", "A seat costs £12.", "A seat costs £8."),
        ("Acme sells tea.", "Acme sells tea.", ""),
    ],
)
def test_a_copy_is_supported_and_a_changed_one_is_not(evidence, right, wrong):
    assert supported(right, evidence)
    assert not supported(wrong, evidence)


@pytest.mark.parametrize(
    ("said", "denied"),
    [
        ("Die Fähre ist für Hunde zugelassen.", "Die Fähre ist nicht für Hunde zugelassen."),
        ("Le musée ouvre le lundi matin.", "Le musée n'ouvre pas le lundi matin."),
    ],
)
def test_a_language_that_it_was_not_measured_on_is_unjudged(said, denied):
    assert supported(said, denied) is None
    assert recalled(denied, Fact(text=said)) is None


@pytest.mark.parametrize("name", ["release", "factbook", "musique", "fanoutqa"])
def test_a_checklist_pasted_as_the_report_is_recalled_in_full(name, request):
    if name != "release":
        request.getfixturevalue("public_data")
    for question in load_suite(name).questions[:40]:
        report = "\n".join(f"- {fact.text}" for fact in question.facts)
        assert asyncio.run(grade_checklist(question, report, LexicalJudge())).missed == ()


def test_an_empty_clause_does_no_harm():
    item = CoverageItem(Fact(text="Paylane is friendly."), read_report("Corvo is friendly;"))
    assert asyncio.run(LexicalJudge().coverage([item]))[0].supported is False
