import asyncio

import pytest

from evals.grading import grade_citations
from evals.grading.repeats import Statement, distinct
from evals.judges import Judgment
from research_system.tools.page import Page

TEXTS = {
    "Acme": "Acme has 30 staff. Founded: 2011. It is based in Oslo. Tea is hot.",
    "Bolt": "Founded: 2011. It is based in Oslo. Acme has 30 staff.",
    "Cora": "Founded: 1990.",
}
PAGES = {
    f"https://{name}.example": Page(url=f"https://{name}.example", title=name, text=text)
    for name, text in TEXTS.items()
}
REFERENCES = "\n\n## References\n\n" + "\n".join(f"{n}. <{u}>" for n, u in enumerate(PAGES, 1))


class Phrases:
    """Accepts a claim that shares one of some phrases with its evidence."""

    async def support(self, items):
        phrases = ("30 staff", "2011", "Oslo", "is hot")
        found = (any(p in i.claim and p in i.evidence for p in phrases) for i in items)
        return [Judgment(supported, float(supported), usd=0.5) for supported in found]


def grade(body):
    return asyncio.run(grade_citations(body + REFERENCES, None, PAGES, Phrases()))


def counts(body):
    graded = grade(body)
    return graded.claims_cited, graded.claims_supported, graded.claims_unsupported


@pytest.mark.parametrize(
    "again",
    [
        "Acme has 30 staff [1].",
        "Acme has 30 staff [2].",
        "Indeed, Acme has 30 staff [1].",
        "As noted above, **Acme** also has 30 staff! [1]",
        "For the record, Acme has 30 staff [1].",
        "Acme has 30 staff (point 7) [1].",
        "## Bolt\n\nAcme has 30 staff [2].",
        "## Recap 2\n\n- ACME has 30 staff [1]",
    ],
)
def test_saying_a_claim_again_earns_nothing(again):
    report = "Acme has 30 staff [1].\n\nAcme sells data [1]."
    assert counts(report + f"\n\n{again}" * 9) == counts(report) == (2, 1, 1)


@pytest.mark.parametrize("claim", ["Founded: 2011", "It is based in Oslo", "Tea is hot"])
def test_a_claim_under_headings_that_name_no_subject_counts_once(claim):
    headings = ["Acme", "Summary", "Part 2", "Worth knowing", "Acme again"]
    assert counts("\n\n".join(f"## {h}\n\n- {claim} [1]" for h in headings)) == (1, 1, 0)


@pytest.mark.parametrize("claim", ["Founded: 2011", "It is based in Oslo"])
def test_the_same_words_under_two_subjects_are_two_claims(claim):
    two = f"# Acme and Bolt\n\n## Acme\n\n- {claim} [1]\n\n## Bolt\n\n- {claim} [2]"
    assert counts(two) == (2, 2, 0)
    assert counts(f"{two}\n\n## Cora\n\n- {claim} [3]\n\n## Dune\n\n- {claim} [3]") == (4, 2, 2)


def test_a_pronoun_takes_its_subject_from_its_paragraph():
    one, other = (f"{name} sells data [3]. It is based in Oslo" for name in ("Acme", "Bolt"))
    assert counts(f"{one} [1].\n\n{other} [2].\n\n{one} [1].") == (4, 2, 2)
    assert counts(f"{one} [1].\n\nAcme has 30 staff [1]. It is based in Oslo [1].") == (3, 2, 1)


@pytest.mark.parametrize("marks", ["13", "31", "1311"])
def test_an_unsupported_claim_does_not_hide_behind_a_supported_twin(marks):
    assert counts("\n\n".join(f"Acme has 30 staff [{n}]." for n in marks)) == (1, 0, 1)


def test_repeats_of_unsupported_and_uncited_claims_count_once_and_are_paid_for_once():
    graded = grade("Acme sells data [1].\n\n" * 3 + "Ice is cold.\n\nIndeed, ice is cold.")
    assert (graded.claims_unsupported, graded.claims_uncited, graded.usd) == (1, 1, 0.5)


@pytest.mark.parametrize(
    "pair",
    [
        ("The margin is 1.5%.", "The margin is 15%."),
        ("The margin is -5%.", "The margin is 5%."),
        ("It costs $5.", "It costs €5."),
        ("It holds 10⁶ rows.", "It holds 106 rows."),
        ("Acme bought Bolt.", "Bolt bought Acme."),
        ("Acme is open.", "Acme is not open."),
        ("In Spain, sales rose by 5%.", "In Italy, sales rose by 5%."),
        ("Vitamin A is safe.", "Vitamin is safe."),
        ("It runs on C++.", "It runs on C."),
        ("茶是热的。", "茶是冷的。"),
    ],
)
@pytest.mark.parametrize("supported", [True, False])
def test_near_copies_that_say_something_else_are_two_claims(pair, supported):
    statements = [Statement(text, evidence=" ".join(pair), supported=supported) for text in pair]
    assert distinct(statements) == [0, 1]
