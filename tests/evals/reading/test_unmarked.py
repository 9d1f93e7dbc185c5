"""Citations that only the reference list tells from text: authors and plain numbers."""

import json

import pytest

from evals.reading import read_report

A, B, C = (f"https://{name}.example/page" for name in "abc")
APA = (
    f"\n\n## References\n\nDoe, J. (2020). Tea. {A}\n"
    f"Doe, J., Moe, K., & Loe, L. (2020a). Ice. {B}\nRoe, R., & Poe, P. (2019). Gin. {C}"
)
NUMBERED = f"\n\n## References\n\n1. Tea. {A}\n2. Ice. {B}\n3. Gin. {C}"


def claims(markdown):
    return [(claim.text, claim.urls) for claim in read_report(markdown).claims]


@pytest.mark.parametrize(
    ("cited", "urls"),
    [
        ("(Doe, 2020)", (A,)),
        ("(Doe 2020)", (A,)),
        ("[Doe, 2020]", (A,)),
        ("(Doe et al., 2020)", (B,)),
        ("(Doe et al., 2020a; Roe & Poe 2019)", (B, C)),
        ("(Doe 2020, Roe and Poe 2019)", (A, C)),
        ("(Doe, 2020) (Roe & Poe, 2019)", (A, C)),
        ("(see Doe, 2020, p. 14)", (A,)),
        ("(e.g., Doe, 2020)", (A,)),
    ],
)
def test_authors_and_a_year_lead_to_their_entry(cited, urls):
    assert claims(f"Tea is hot {cited}. Ice is cold.{APA}") == [
        ("Tea is hot.", urls),
        ("Ice is cold.", ()),
    ]


@pytest.mark.parametrize(
    "references",
    [
        f"## References\n- (Doe et al., 2020) Tea: {A}\n- (Müller, 2019) Ice: {B}",
        f"- (Doe et al., 2020) Tea: {A}\n- (Müller, 2019) Ice: {B}",
        f"[1] Doe et al., 2020. Tea. {A}\n[2] Muller, 2019. Ice. {B}",
        f"Doe, J., Roe, R., & Poe, P. (2020). *Tea*. {A}\n\nMüller, K. (2019, May 3). Ice. {B}",
        f"## Sources\n1. Jane Doe, Rob Roe and Pia Poe. 2020. Tea. {A}\n2. K. Müller. 2019. {B}",
        f'## Sources\n1. J. Doe et al., "On tea," 2020. {A}\n2. Müller K. On ice. 2019;4:1. {B}',
        f"## Sources\n- [Tea]({A}), Doe et al., 2020\n- [Müller (2019). Ice]({B})",
        f"## Sources\nLoe, L. (2001). A book.\nDoe, J. et al. (2020). {A}\nMüller (2019). {B}",
        f"## Sources\n|Work|Link|\n|-|-|\n|Doe et al. (2020)|{A}|\n|Müller (2019)|{B}|",
    ],
)
def test_the_list_may_be_in_any_style(references):
    body = "Tea is hot (Doe et al., 2020). As Müller (2019) found, ice is cold."
    assert claims(f"{body}\n\n{references}") == [
        ("Tea is hot.", (A,)),
        ("As Müller found, ice is cold.", (B,)),
    ]


@pytest.mark.parametrize(
    ("cited", "entry"),
    [
        ("(WHO, 2020)", "World Health Organization. (2020). Tea."),
        ("(Bank of England, 2020)", "Bank of England (2020). Tea."),
        ("(van der Berg, 2020)", "van der Berg, A. (2020). Tea."),
        ("(O'Neil-Smith, n.d.)", "O’Neil-Smith, A. (n.d.). Tea."),
        ("(March, 2020)", "March, J. (2020). Tea."),
        ("（张三等，2020）", "张三, 李四 (2020). 茶."),
        ("(Doe et al._1, 2020)", f"(Doe et al., 2020) Ice: {B}\n- (Doe et al._1, 2020) Tea:"),
    ],
)
def test_an_author_may_have_any_name(cited, entry):
    assert claims(f"Tea is hot {cited}.\n\n## References\n- {entry} {A}") == [("Tea is hot.", (A,))]


@pytest.mark.parametrize("cited", ["Moe, 2020", "Doe, 2018", "Zoe et al., 2020"])
def test_a_work_that_is_not_listed_is_a_missing_reference(cited):
    _, claim = read_report(f"Tea is hot (Doe, 2020). Ice is cold ({cited}).{APA}").claims
    assert (claim.text, claim.urls) == ("Ice is cold.", ())
    assert (claim.missing_references, claim.missing_entries) == ((cited,), ("",))


@pytest.mark.parametrize("label", ["**Tea Act (2020)**:", "Tea Act (2020).", "Doe et al. (2020):"])
def test_a_finding_that_opens_with_a_name_and_a_year_is_no_entry(label):
    text, urls = claims(f"- {label} Tea must be hot ([Board]({A})).")[-1]
    assert (text.endswith("Tea must be hot."), urls) == (True, (A,))


def test_a_work_that_is_only_named_does_not_spoil_a_citation():
    [claim] = read_report(f"Zoe et al. (1990) found that tea is hot (Doe, 2020).{APA}").claims
    assert (claim.urls, claim.missing_references) == ((A,), ())


@pytest.mark.parametrize(
    "text", ["(March, 2020)", "(est. 2020)", "(Q3 2020)", "(Windows 2000)", "in Oslo (2020)"]
)
def test_a_date_is_no_citation(text):
    found = claims(f"Tea is hot (Doe, 2020). Ice was cold {text}.{APA}")
    assert found[1] == (f"Ice was cold {text}.", ())


def test_a_place_and_a_year_are_text_in_a_report_that_cites_by_number():
    markdown = f"Tea is hot (Kenya, 2020) [1]. Ice is cold [1].\n\n[1] Kenya in 2020: {A}"
    [claim, _] = read_report(markdown).claims
    assert (claim.text, claim.missing_references) == ("Tea is hot (Kenya, 2020).", ())


@pytest.mark.parametrize(
    ("entry", "urls"),
    [
        ("doi:10.1000/tea.12(3)4.", ("https://doi.org/10.1000/tea.12(3)4",)),
        ("(DOI 10.1000/j.tea/5)", ("https://doi.org/10.1000/j.tea/5",)),
        ("arXiv preprint arXiv:2001.01234v2.", ("https://arxiv.org/abs/2001.01234v2",)),
        ("arXiv:hep-th/9901001", ("https://arxiv.org/abs/hep-th/9901001",)),
        ("", ()),
    ],
)
@pytest.mark.parametrize("cited", ["[1]", "(Doe, 2020)"])
def test_an_identifier_is_an_address_and_a_title_alone_is_kept(cited, entry, urls):
    markdown = f"Tea is hot {cited}.\n\n## References\n1. Doe, J. (2020). On tea. {entry}"
    [claim] = read_report(markdown).claims
    assert claim.urls == urls
    assert claim.missing_entries == (() if urls else ("Doe, J. (2020). On tea.",))


@pytest.mark.parametrize(
    "body",
    [
        "Tea is hot (1). Ice came in 1998 (2, 3).",
        "Tea is hot. (1) Ice came in 1998. (2-3)",
        "Tea is hot.1 Ice came in 1998.2,3",
    ],
)
@pytest.mark.parametrize("references", [NUMBERED, NUMBERED.replace("## References", "---")])
def test_plain_numbers_cite_in_a_report_that_lists_them(body, references):
    assert claims(body + references) == [("Tea is hot.", (A,)), ("Ice came in 1998.", (B, C))]


@pytest.mark.parametrize(
    "text",
    ["You must (1) boil and (2) pour.", "See equation (2).", "It has 2.1 cups, says Doe (45)."],
)
def test_other_numbers_stay_text_in_such_a_report(text):
    assert claims(f"Tea is hot (1). {text}{NUMBERED}")[1] == (text, ())


@pytest.mark.parametrize(
    "markdown",
    ["Tea is hot (1).", f"Tea is hot (1).\n\nIce is cold [2].{NUMBERED}", f"It is No.1{NUMBERED}"],
)
def test_plain_numbers_are_text_in_other_reports(markdown):
    assert not read_report(markdown).claims[0].cited


def test_every_work_that_scholarqa_cites_is_found(public_data):
    text = (public_data / "scholarqa_reports/sqa.json").read_text(encoding="utf-8")
    for row in json.loads(text):
        sections = row["response"]["sections"]
        body = "\n\n".join(section["text"] for section in sections)
        titles = {c["id"]: c["title"] for section in sections for c in section["citations"]}
        urls = {label: f"{A}/{number}" for number, label in enumerate(titles)}
        listed = "\n".join(f"- {label} {titles[label]}: {url}" for label, url in urls.items())
        found = read_report(f"{body}\n\n## References\n\n{listed}").claims
        assert {url for claim in found for url in claim.urls} >= {
            url for label, url in urls.items() if label in body
        }
        assert not any("<Model" in claim.text for claim in found)
