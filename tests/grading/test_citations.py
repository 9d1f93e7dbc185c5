import asyncio

import pytest

from evals.grading import Quote, grade_citations
from evals.judges import load_judge
from research_system.tools.page import Page

A, B = "https://a.example/café", "https://b.example/"
PAGES = {
    A: Page(
        url=A,
        title="About Acme",
        text="Acme’s fee  is\u00a02.9%. It has 30 staff. It is not true that Acme sells data.",
    ),
    B: Page(url=B, title="News", text="Acme was founded in 2011."),
}
REFERENCES = f"\n\n## References\n\n1. <{A}>\n2. <{B}>\n3. <https://gone.example>"
FEE = "Acme's fee is 2.9%."


def grade(body, quotes=(), judge=None):
    return asyncio.run(grade_citations(body + REFERENCES, quotes, PAGES, judge or load_judge()))


def test_precision_is_undefined_without_citations():
    result = grade(FEE)
    assert (result.citation_precision, result.claims_uncited) == (None, 1)


def test_without_a_quote_the_judge_reads_the_cited_page():
    result = grade(f"- {FEE} [1]\n- {FEE} [2]")
    assert [claim.judgment.supported for claim in result.claim_results] == [True, False]
    assert "30 staff" in result.claim_results[0].evidence


def test_a_quote_is_found_despite_white_space_and_unicode_and_is_all_the_judge_sees():
    result = grade(f"- {FEE} [1]", [Quote(FEE, A, FEE)])
    assert (result.citation_precision, result.quotes, result.quotes_absent) == (1, 1, 0)
    assert result.claim_results[0].evidence == f"# About Acme\n{FEE}"


@pytest.mark.parametrize("text", ["The fee of Acme is 2.9%.", "", " "])
def test_a_quote_that_is_not_in_its_page_is_no_evidence(text):
    result = grade(f"- {FEE} [1]", [Quote(FEE, A, text)])
    assert (result.citation_precision, result.quotes_absent) == (0, 1)


def test_a_true_quote_about_something_else_is_no_support():
    assert grade(f"- {FEE} [1]", [Quote(FEE, A, "It has 30 staff.")]).citation_precision == 0


def test_a_quote_from_a_page_that_the_claim_does_not_cite_is_not_used():
    assert grade(f"- {FEE} [2]", [Quote(FEE, A, FEE)]).citation_precision == 0


def test_cutting_the_denial_off_a_quote_gains_nothing():
    claim = "Acme sells data."
    assert grade(f"- {claim} [1]", [Quote(claim, A, claim)]).citation_precision == 0


@pytest.mark.parametrize("marks", ["[3]", "[9]", "[1][3]", "[1][9]"])
def test_a_citation_that_leads_nowhere_is_unsupported(marks):
    result = grade(f"- {FEE} {marks}")
    assert (result.claims_cited, result.citation_precision) == (1, 0)


@pytest.mark.parametrize(("marks", "precision"), [("[1][2]", 1), ("[1]", 0), ("[2]", 0)])
def test_citations_support_a_claim_together(marks, precision):
    claim = "Acme was founded in 2011 and has 30 staff."
    assert grade(f"- {claim} {marks}").citation_precision == precision


def test_an_address_may_be_spelt_another_way():
    assert grade(f"{FEE} ([Acme](https://a.example/caf%C3%A9#fees))").citation_precision == 1


def test_an_unjudged_claim_is_counted_and_left_out_of_precision(failing_on):
    result = grade(f"- {FEE} [1]\n- Acme has 30 staff. [1]", judge=failing_on("staff"))
    assert (result.claims_cited, result.claims_unjudged, result.citation_precision) == (2, 1, 1)
