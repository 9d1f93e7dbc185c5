import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.reading import read_report

A, B, C = (f"https://{name}.example/page" for name in "abc")
SOURCES = f"\n\n### Sources\n\n[1] First: {A}  \n[2] Second: {B}\n[3] Third: {C}"


def claims(markdown):
    return [(claim.text, claim.urls) for claim in read_report(markdown).claims]


@pytest.mark.parametrize(
    ("cited", "urls"),
    [
        ("Tea is hot [1].", (A,)),
        ("Tea is hot. [1]", (A,)),
        ("Tea is hot.[1][2]", (A, B)),
        ("Tea is hot [1, 3].", (A, C)),
        ("Tea is hot [1], [3].", (A, C)),
        ("Tea is hot [1-3].", (A, B, C)),
        ("Tea is hot.【2】", (B,)),
        ("Tea is hot.<sup>[2]</sup>", (B,)),
        ("Tea is hot.[^2]", (B,)),
        (f"Tea is [hot]({A}).", (A,)),
        (f"Tea is hot ([Doe, 2020]({A}); [Roe]({B})).", (A, B)),
        (f"Tea is hot [[7]]({A}).", (A,)),
        (f"Tea is hot (source: {A}).", (A,)),
    ],
)
def test_every_style_of_citation_leads_to_its_page(cited, urls):
    assert claims(f"{cited} Ice is cold.{SOURCES}") == [("Tea is hot.", urls), ("Ice is cold.", ())]


@pytest.mark.parametrize(
    "references",
    [
        f"## References\n\n1. See {C} (2020) <{A}>\n2. [Second]({B})",
        f"**Sources:**\n- [1] {A}\n- [2] {B}",
        f"Sources:\n\n- {A}\n- {B}",
        f"[1]: {A}\n[2]: {B}",
        f"## 七、参考文献\n\n[1] 一: {A}\n[2] 二: {B}",
        f"## References\n\n| # | Address |\n|-|-|\n| 1 | {A} |\n| 2 | {B} |",
    ],
)
def test_every_style_of_reference_list_is_read_and_claims_nothing(references):
    assert claims(f"Tea is hot. [1][2]\n\n{references}") == [("Tea is hot.", (A, B))]


def test_escaped_brackets_code_and_years_are_not_citations():
    assert claims(rf"- Use x\[3\] or `y[2]` since [2011]. [1]{SOURCES}") == [
        ("Use x[3] or y[2] since [2011].", (A,))
    ]


def test_a_number_without_a_reference_is_still_a_citation():
    (claim,) = read_report(f"Tea is hot [9].{SOURCES}").claims
    assert (claim.cited, claim.urls, claim.missing_references) == (True, (), ("9",))


def test_abbreviations_and_decimals_do_not_end_a_sentence():
    first = "Dr. J. Doe of Acme Inc. paid approx. 2.5 USD in the U.S. on Jan. 5."
    assert [text for text, _ in claims(f"{first} She left.")] == [first, "She left."]


def test_each_cell_is_a_claim_with_its_own_or_its_rows_citation():
    table = "| Drink | Price | Heat | Source |\n|-|-|-|-|\n| Tea | $2 [1] | hot | [2] |\n"
    report = read_report(f"{table}| Ice | n/a | cold | [3] |{SOURCES}")
    assert [(claim.text, claim.urls) for claim in report.claims] == [
        ("Tea: Price: $2", (A,)),
        ("Tea: Heat: hot", (B,)),
        ("Ice: Heat: cold", (C,)),
    ]
    assert [gap.text for gap in report.gaps] == ["Ice: Price"]


def test_a_claim_knows_what_it_stands_under():
    report = read_report("# Drinks\n\n## Tea\n\nThe kinds are:\n\n- **Green**\n  - It is mild.")
    assert report.claims[-1].context == ("Drinks", "Tea", "The kinds are:", "Green")
    assert len(report.claims) == 1


def test_the_echoed_question_and_a_note_claim_nothing():
    markdown = "Compare tea and ice.\n\n> A limit was hit.\n\nIs tea hot? Tea is hot."
    report = read_report(markdown, question="Compare tea and ice")
    assert [claim.text for claim in report.claims] == ["Tea is hot."]


@pytest.mark.parametrize("layout", ["- {} [1] *(unverified)*", "{} [1] (unverified) Ice is cold."])
def test_a_claim_marked_unverified_is_not_asserted(layout):
    report = read_report(layout.format("Tea is hot.") + SOURCES)
    assert (report.claims[0].text, report.claims[0].urls) == ("Tea is hot.", (A,))
    assert set(report.claims) - set(report.asserted) == {report.claims[0]}


def test_a_heading_that_only_mentions_sources_is_part_of_the_body():
    assert claims("## Energy sources\n\nCoal is black.") == [("Coal is black.", ())]


SIGNS = "[]()<>|#*-:.?\\`^~ \n\ue000\ue003"
PIECES = ["\n\n", "1", "[1]", "Tea ", "\n|-|-|\n", A, "- ", "**", "&#xE003;", "&#xE000;"]
PIECES += [
    "](",
    f"<{A}>",
    "[^a]:",
    "&#xE001;",
    "\n1. ",
    "a.md",
    "。",
    "【1】",
    "```\n",
    "<sup>1</sup>",
    *(
        "<think>",
        "</think>",
        "$",
        "\\frac",
        " (Doe, 2020)",
        "Doe (2020)",
        " (1)",
        "hot.1 ",
        "Tea. ",
    ),
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*SIGNS, *PIECES, "Sources", "(unverified)", "not found"])))
def test_any_text_can_be_read(parts):
    assert all(claim.text for claim in read_report("".join(parts)).claims)
