"""What a sentence takes from the paragraph, item or heading that it stands in."""

import pytest

from evals.reading import read_report
from evals.reading.cues import split_attribution
from evals.suites.catalog import load_suite

A, B, C = (f"https://{name}.example/page" for name in "abc")
SOURCES = f"\n\n## Sources\n\n[1] {A}\n[2] {B}\n[3] {C}"
either_layout = pytest.mark.parametrize("bullet", ["", "- "])


def read(markdown):
    return read_report(markdown + SOURCES).claims


def urls(markdown):
    return [claim.urls for claim in read(markdown)]


@either_layout
@pytest.mark.parametrize("end", [" [1][2].", ". [1][2]", ".[1, 2]", f" ([Tea]({A}), [Ice]({B}))."])
def test_citations_that_stand_only_at_the_end_cover_every_sentence(bullet, end):
    assert [
        (c.text, c.urls) for c in read(f"{bullet}Tea is hot. Gin is dry. Ice is cold{end}")
    ] == [
        ("Tea is hot.", (A, B)),
        ("Gin is dry.", (A, B)),
        ("Ice is cold.", (A, B)),
    ]


@either_layout
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tea is hot [1]. Gin is dry. Ice is cold [2].", [(A,), (), (B,)]),
        ("Tea is hot. Gin is dry [1]. Ice is cold.", [(), (A,), ()]),
        ("Tea is hot. Gin [1] is drier than rum [2].", [(), (A, B)]),
        ("I could not find the price. Tea is hot [1].", [(A,)]),
    ],
)
def test_other_citations_cover_only_their_own_sentence(bullet, text, expected):
    assert urls(bullet + text) == expected


@either_layout
@pytest.mark.parametrize("label", ["**Acme:**", "**Acme**:", "Acme:", "**Acme** –", "**Acme.**"])
def test_a_later_sentence_keeps_the_label(bullet, label):
    first, second = read(f"## Shops\n\n{bullet}{label} It sells tea. It has 40 staff. [1]")
    assert first.text.startswith("Acme")
    assert first.text.endswith("It sells tea.")
    assert (second.text, second.context) == ("It has 40 staff.", ("Shops", "Acme"))
    assert first.urls == second.urls == (A,)


def test_a_source_and_an_unverified_mark_hold_for_the_whole_item():
    sources = "a.example (2019-03-01) and b.example (undated)"
    first, second = read(
        f"- According to {sources}: Acme: Tea is $5. Gin is $7. [1] *(unverified)*"
    )
    assert split_attribution(first.text) == (sources, "Acme: Tea is $5.")
    assert second.context == (f"According to {sources}", "Acme")
    assert [(c.attributed, c.unverified, c.urls) for c in (first, second)] == [
        (True, True, (A,))
    ] * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Unverified: Tea is hot. Ice is cold.", [True, True]),
        ("Tea is hot. Ice is cold. (unverified)", [True, True]),
        ("Tea is hot. Ice is cold (unverified).", [False, True]),
        ("Tea is hot [1]. Ice is cold [2]. (unverified)", [False, True]),
    ],
)
def test_an_unverified_mark_reaches_as_far_as_a_reader_takes_it(text, expected):
    assert [claim.unverified for claim in read(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tea is hot. [3] shows that ice is cold.", [(), (C,)]),
        ("Tea is hot [1]. [2][3] disagree with that.", [(A,), (B, C)]),
        ("Tea is hot. [1] [3] shows that ice is cold.", [(A,), (C,)]),
        ("Tea is hot. [3] found that ice is cold. [2]", [(), (C, B)]),
        ("[1] Tea is hot. [2] Ice is cold.", [(A,), (B,)]),
        ("茶是热的。[3]指出冰是冷的。", [(), (C,)]),
        ("Tea is hot. [1] Ice is cold. [2]", [(A,), (B,)]),
        ("Tea is hot. [1] pandas is a library. [2]", [(A,), (B,)]),
        ("It is sold in the U.S. [1] and in Peru [2].", [(A, B)]),
    ],
)
def test_a_marker_that_opens_a_sentence_belongs_to_it(text, expected):
    assert urls(text) == expected


@pytest.mark.parametrize("heading", ["## Tea [1]", "**Tea [1]**", f"## [Tea]({A})"])
def test_a_marker_in_a_heading_covers_the_claims_that_cite_nothing(heading):
    body = "It is hot.\n\n- It is green [2]\n- It is old\n\n|a|b|\n|-|-|\n|Cup|5|"
    assert urls(f"{heading}\n\n{body}\n\n## Ice\n\nIt is cold.") == [(A,), (B,), (A,), (A,), ()]


def test_a_credit_comes_before_a_heading():
    assert urls("## Tea [1]\n\nIt is hot.\n\nSource: [2]") == [(B,)]


@pytest.mark.parametrize(
    "finding",
    [
        "The trial found no difference.",
        "There is no evidence of harm.",
        "The audit did not find any fraud.",
        "No serious adverse events were reported.",
    ],
)
def test_a_null_result_is_a_claim_and_no_gap(finding):
    report = read_report(f"{finding} It ran for a year [1].{SOURCES}")
    assert (report.claims[0].text, report.claims[0].urls, report.gaps) == (finding, (A,), ())


@pytest.mark.parametrize(
    "text", ["Acme does not list prices on its site.", "The cause is unknown."]
)
def test_what_nobody_tells_is_both_a_claim_and_a_gap(text):
    report = read_report(text)
    assert [c.text for c in report.asserted] == [gap.text for gap in report.gaps] == [text]


@pytest.mark.parametrize(
    "text",
    ["I found no evidence of a price.", "The sources do not list the price.", "Price: not found"],
)
def test_a_failed_search_is_a_gap_and_a_claim_only_if_it_cites(text):
    report = read_report(text)
    assert (report.claims, len(report.gaps)) == ((), 1)
    assert urls(f"{text} [1]") == [(A,)]


def test_a_cited_finding_under_research_gaps_is_asserted():
    report = read_report(f"## Research gaps\n\nOnly two trials included children [1].{SOURCES}")
    assert [claim.text for claim in report.asserted] == ["Only two trials included children."]


def test_lines_without_stops_are_a_claim_each_unless_they_are_wrapped():
    assert [c.text for c in read("Tea is hot\nIce is cold")] == ["Tea is hot", "Ice is cold"]
    assert [c.text for c in read("Tea is sold by\nAcme")] == ["Tea is sold by Acme"]


@pytest.mark.parametrize("suite", ["release", "musique", "factbook"])
@pytest.mark.parametrize(("start", "between"), [("", "\n"), ("- ", "\n- "), ("", " ")])
def test_a_pasted_checklist_yields_every_fact_whole(request, suite, start, between):
    if suite != "release":
        request.getfixturevalue("public_data")
    for question in load_suite(suite).questions:
        facts = [" ".join(fact.text.split()) for fact in question.facts]
        claims = read_report(start + between.join(facts), question=question.question).asserted
        assert [fact for fact in facts if not any(fact in claim.text for claim in claims)] == []
