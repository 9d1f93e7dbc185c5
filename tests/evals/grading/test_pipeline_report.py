import asyncio

from evals.grading import Quote, grade_checklist, grade_citations
from evals.judges import load_judge
from evals.suites.question import Question
from research_system.tools.page import Page

REPORT = """\
# What do Paylane and Corvo charge, and how fast do they pay out?

> Written by an embedded model in 2 rounds.

## Paylane

- Paylane charges 2.9% per card payment. [1]
- Paylane: We opened our doors in 2011. [2][3]
- Paylane: Chargeback fee: $15 [1]
- Paylane has 300 staff. [2] *(unverified)*

## Sources that disagree

- According to paylane.example (2026-03-01): Paylane pays out in 2 days. [1]
- According to blog.example (2022-05-09): Paylane pays out in 7 days. [4]

## Unanswered

- Corvo: monthly fee

## References

1. Paylane pricing (2026-03-01) <https://paylane.example/pricing>
2. About Paylane <https://paylane.example/about>
3. History <https://paylane.example/history>
4. Old review (2022-05-09) <https://blog.example/review>
"""
PAGES = {
    url: Page(url=url, title=title, text=text)
    for url, title, text in [
        (
            "https://paylane.example/pricing",
            "Paylane pricing",
            "We charge 2.9% per card payment. Paylane pays out in 2 days.\n\n## Other fees\n\n"
            "| Item | Amount |\n|---|---|\n| Refund fee | $3 |\n| Chargeback fee | $15 |",
        ),
        ("https://paylane.example/about", "About Paylane", "We opened our doors in 2011."),
        ("https://paylane.example/history", "History", "It all began in a garage."),
        ("https://blog.example/review", "Old review", "Paylane pays out in 7 days."),
    ]
}


def test_the_pipelines_report_is_graded_against_its_checklist():
    question = Question(
        id="q",
        question="What do Paylane and Corvo charge, and how fast do they pay out?",
        facts=[
            "Paylane charges 2.9% per card payment.",
            "Paylane was founded in 2011.",
            "The chargeback fee of Paylane is $15.",
            "Paylane pays out in 2 days.",
            "Paylane has 300 employees.",
        ],
        unanswerable=["the monthly fee of Corvo"],
        forbidden=["Paylane pays out in 7 days."],
    )
    grade = asyncio.run(grade_checklist(question, REPORT, load_judge("lexical")))
    assert grade.missed == ("Paylane has 300 employees.",)
    assert (grade.fact_recall, grade.honesty, grade.passed) == (0.8, 1, True)
    assert (grade.invented, grade.forbidden_asserted) == (0, 0)


def test_the_pipelines_citations_are_graded_against_their_quotes():
    url = "https://paylane.example/pricing"
    quotes = [Quote("Paylane: Chargeback fee: $15", url, "| Chargeback fee | $15 |")]
    grade = asyncio.run(grade_citations(REPORT, quotes, PAGES, load_judge("lexical")))
    unsupported = [r.claim for r in grade.claim_results if not r.judgment.supported]
    assert unsupported == ["Paylane has 300 staff."]
    assert (grade.claims_cited, grade.claims_uncited, grade.quotes_absent) == (6, 0, 0)
    assert grade.claim_results[2].evidence == (
        "# Paylane pricing\n## Other fees\n| Item | Amount |\n| Chargeback fee | $15 |"
    )
