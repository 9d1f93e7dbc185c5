import asyncio

import pytest

from evals.grading import Quote, grade_citations
from evals.grading.evidence import SourcePage
from evals.grading.sources import read_sources
from evals.judges import LexicalJudge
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
    return asyncio.run(grade_citations(body + REFERENCES, quotes, PAGES, judge or LexicalJudge()))


def test_precision_is_undefined_without_citations():
    result = grade(FEE)
    assert (result.citation_precision, result.claims_uncited) == (None, 1)


def test_without_a_quote_the_judge_reads_the_cited_page():
    result = grade(f"- {FEE} [1]\n- Acme has 30 staff. [2]")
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


def cite(address, *urls):
    """The pages that the judge is shown for a citation of `address`, or why there are none."""
    pages = {url: Page(url=url, text=f"Page {n}") for n, url in enumerate(urls)}
    report = f"Tea is hot [1].\n\n## Sources\n\n[1] {address}"
    [result] = asyncio.run(grade_citations(report, None, pages, LexicalJudge())).claim_results
    assert result.evidence or result.judgment.supported is False
    return result.evidence or result.judgment.reason


@pytest.mark.parametrize(
    ("cited", "url"),
    [
        ("https://a.example/x#:~:text=tea", "https://a.example/x"),
        ("https://a.example/x/?utm_source=chatgpt.com", "https://a.example/x"),
        ("https://A.example:443/x?id=1&gclid=2", "https://a.example/x/?id=1"),
        ("https://a.example/茶(1)", "https://a.example/%e8%8c%b6%281%29"),
        ("https://a.example/x", "https://a.example/x?utm_medium=feed#top"),
        ("a.example/x", "https://a.example/x"),
        ("http://www.a.example/x", "https://a.example/x"),
        ("www.a.example/x", "http://a.example/x"),
        ("https://a.example/x#top", "http://www.a.example/x/"),
        ("http://dx.doi.org/10.1000/Tea%282%29.7", "https://doi.org/10.1000/tea(2).7"),
        ("Doe (2020), Tea. doi:10.1000/tea.7.", "https://doi.org/10.1000/tea.7"),
        ("Doe, Tea (10.1000/tea.7)", "https://press.example/doi/full/10.1000/tea.7"),
        ("https://arxiv.org/pdf/2401.01234v2.pdf", "https://arxiv.org/abs/2401.01234"),
        ("Doe, Tea, arXiv:2401.01234", "https://arxiv.org/pdf/2401.01234v1"),
        ("https://doi.org/10.48550/arXiv.2401.01234", "http://arxiv.org/abs/2401.01234"),
        ("https://arxiv.org/pdf/hep-th/9901001", "https://arxiv.org/abs/hep-th/9901001v3"),
        ("./plans/tea.md", "plans/tea.md"),
        ("Tea.md", "plans/tea.md"),
        ("Tea: plans\\tea.md", "plans/tea.md"),
        ("[Tea](file:///home/me/corpus/plans/tea.md#page=2)", "plans/tea.md"),
        ("All about it Q3 tea.pdf", "plans/Q3%20tea.pdf"),
        ("All about it doc-7", "doc-7"),
    ],
)
def test_another_spelling_of_an_address_is_that_page(cited, url):
    assert cite(cited, "https://a.example/", "plans/ice.md", url) == "Page 2"


@pytest.mark.parametrize(
    ("cited", "url"),
    [
        ("https://a.example/x?id=2", "https://a.example/x?id=1"),
        ("https://a.example/x/y", "https://a.example/x"),
        ("https://a.example/X", "https://a.example/x"),
        ("https://a.example/%B2%E8", "https://a.example/%B1%F9"),
        ("https://made.example/tea.md", "tea.md"),
        ("old/tea.md", "new/tea.md"),
        ("tea.md", "green-tea.md"),
        ("Doe, a book", "tea.md"),
        ("https://docs.a.example/x", "https://www.a.example/x"),
        ("https://doi.org/10.1000/tea.7", "https://doi.org/10.1000/tea.71"),
        ("https://arxiv.org/abs/2401.0123", "https://arxiv.org/abs/2401.01234"),
    ],
)
def test_a_page_that_is_only_like_the_cited_one_is_not_used(cited, url):
    assert cite(cited, url).startswith("there is no page at")


def test_the_closest_of_several_pages_is_the_cited_one():
    assert cite("new/tea.md", "tea.md", "new/tea.md", "old/tea.md") == "Page 1"
    assert "any of 2 documents" in cite("tea.md", "new/tea.md", "old/tea.md")
    both = "http://www.a.example/x", "https://a.example/x"
    assert [cite(f"{url}/#top", *both) for url in both] == ["Page 0", "Page 1"]
    parts = f"{B}#one", f"{B}#two"
    assert cite(f"{B}?utm_source=x#two", *parts) == "Page 1"
    assert cite(B, *parts) == "Page 0\n\nPage 1"


def test_what_is_unknown_of_another_system_is_empty_and_not_zero():
    known = grade(f"- {FEE} [1]", quotes=None)
    assert (known.citation_precision, known.quotes, known.quotes_absent) == (1, None, None)
    report = f"- {FEE} [1]\n- Acme has 30 staff. [9]{REFERENCES}"
    unknown = asyncio.run(grade_citations(report, None, None, LexicalJudge()))
    assert [claim.judgment.supported for claim in unknown.claim_results] == [None, False]


FILLER = "".join(f"Visitors walked {n} steps along the quiet river path. " for n in range(400))
BOOK = (
    f"# Vendors\n\n## Acme\n\nAcme was founded in 2011. {FILLER}\n\nStaff: 30\n\n"
    f"## Bolt\n\n{FILLER}\n\nStaff: 75\n\n{FILLER}\n\n## Plans\n\n| Plan | Fee |\n|-|-|\n"
    + "".join(f"| Tier{n} | ${n + 1000} |\n" for n in range(500))
    + f"\n{'河水很安静。' * 900}北极星公司有员工一百二十人。{'河水很安静。' * 900}"
)


@pytest.mark.parametrize(
    ("claim", "supported"),
    [
        ("Acme was founded in 2011 and has 30 staff.", True),
        ("Bolt has 75 staff.", True),
        ("Bolt has 30 staff.", False),
        ("The fee of Tier480 is $1480.", True),
        ("The fee of Tier480 is $1481.", False),
        ("北极星公司有员工一百二十人。", True),
    ],
)
def test_of_a_long_page_the_judge_reads_what_bears_on_the_claim(claim, supported):
    pages = {A: Page(url=A, text=BOOK)}
    graded = asyncio.run(grade_citations(f"{claim} [1]{REFERENCES}", None, pages, LexicalJudge()))
    [result] = graded.claim_results
    assert result.judgment.supported is supported and len(result.evidence) < 5_000


def test_a_pronouns_subject_helps_to_find_its_sentence_in_a_long_page():
    towns = (
        f"Town{n} is a port. It opened its dock in {1800 + n}. {FILLER[:400]}" for n in range(60)
    )
    source = SourcePage(Page(url=A, text="\n\n".join(towns)))
    assert "in 1850" in source.about("It opened its dock long ago.", (), "Town50 is a port.")


@pytest.mark.parametrize(
    ("entry", "found"),
    [
        ("the history of TEA", "Page 0"),
        ("Doe, J. (2020). The history of tea. Tea Press.", "Page 0"),
        ("Doe. The history of tea: a second look. 2021", "Page 1"),
        ("Ice", "Page 2"),
        ('Doe, "Ice", 2020', "Page 2"),
        ("Doe, Glaciers. Ice, 12(3)", "there is no page at"),
        ("The history of tea in Peru", "there is no page at"),
        ("Annual report", "could be any of 2"),
    ],
)
def test_an_entry_with_only_a_title_finds_the_page_with_that_title(entry, found):
    titles = ["The History of Tea", "The history of tea: A second look", "Ice - Wikipedia"]
    titles += ["Annual report"] * 2
    pages = {
        f"{B}{n}": Page(url=f"{B}{n}", title=t, text=f"Page {n}") for n, t in enumerate(titles)
    }
    report = f"Tea is hot [1].\n\n## Sources\n\n[1] {entry}"
    [result] = asyncio.run(grade_citations(report, None, pages, LexicalJudge())).claim_results
    assert found in (result.evidence or result.judgment.reason)


def verdicts(report, pages=PAGES, **more):
    graded = grade_citations(report, None, pages, LexicalJudge(), had_only_pages=False, **more)
    return [result.judgment.supported for result in asyncio.run(graded).claim_results]


@pytest.mark.parametrize(
    ("marks", "supported"),
    [("[3]", None), ("[1][3]", True), ("[2][3]", None), ("[2]", False), ("[3][9]", False)],
)
def test_a_page_that_was_not_read_is_unjudged_where_the_system_had_others(marks, supported):
    assert verdicts(f"- {FEE} {marks}{REFERENCES}") == [supported]


def test_the_texts_that_a_report_brings_are_its_pages():
    sources = read_sources(
        [
            {"url": A, "text": "Acme has 99 staff."},
            {"id": 7, "snippets": ["Tea is hot.", "Ice is cold."]},
            {"id": "[8]", "title": "Not fetched"},
        ]
    )
    body = "- Acme has 99 staff. [1]\n- Ice is cold. [7]\n- Milk is white. [8]\n- Tea is hot. [9]"
    assert verdicts(body + REFERENCES, sources=sources) == [True, True, None, False]


@pytest.mark.parametrize("value", ["10⁶", "1½", "H₂O", "1998①"])
def test_the_judge_sees_a_raised_digit_or_a_fraction_as_the_page_has_it(value):
    source = SourcePage(Page(url=A, text=f"The ﬁgure is {value}\u00a0now."))
    assert source.excerpt(f"The figure is {value}") == f"The figure is {value} now."
    assert source.excerpt("The figure is 106") is None


def test_the_judge_is_told_the_earlier_sentences_of_the_paragraph():
    class Listening(LexicalJudge):
        async def support(self, items):
            heard.extend(item.before for item in items)
            return await super().support(items)

    heard = []
    grade(
        "Acme is old [2]. It is small [1]. It has 30 staff [1].\n\nTea is hot [1].",
        judge=Listening(),
    )
    assert heard == ["", "Acme is old.", "Acme is old. It is small.", ""]


def test_a_quote_for_two_sentences_serves_each():
    claim, quote = f"{FEE} It has 30 staff.", "Acme's fee is 2.9%. It has 30 staff."
    result = grade(f"- {FEE} [1] It has 30 staff. [1]", [Quote(claim, A, quote)])
    assert [r.evidence for r in result.claim_results] == [f"# About Acme\n{quote}"] * 2
