"""report.html of a small real comparison, as browsers show it."""

import json
import re

import pytest
from playwright.sync_api import expect

from evals.runs import load_runs
from research_system.files import write_jsonl
from tests.support.browser import HOSTILE, USES, browsers, visitor

FEE, YEAR = "Alder charges a fee of 2.9%.", "Alder was founded in 1987."
ODD_ID = "fee & <b>year</b> #1"
# It knows the fee in its second repeat alone, and the pipeline always does.
AGENT = f"""
import collections
asked = collections.Counter()

def answer(question):
    asked[question] += 1
    if "Alder" not in question or asked[question] == 2:
        return "Nothing is known. " + {HOSTILE!r}
    return "{FEE} ([source](notes:alder))"
"""


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    suite, out = tmp_path_factory.mktemp("suite"), tmp_path_factory.mktemp("out")
    text = "\n\n".join([*["Nothing to see."] * 40, FEE, f"See {HOSTILE}."])
    write_jsonl(suite / "corpus.jsonl", [{"url": "notes:alder", "title": HOSTILE, "text": text}])
    first = {"id": ODD_ID, "question": "What is the fee of Alder?", "facts": [FEE, YEAR]}
    others = [
        {"id": f"q{n}", "question": f"Who runs Zone{n}? {HOSTILE}", "facts": [f"Jo runs Zone{n}."]}
        for n in range(1, 18)
    ]
    kinds = [question | {"kind": "broad"} for question in others]
    write_jsonl(suite / "questions.jsonl", [*kinds, first | {"kind": "narrow"}])
    (suite / "mine.py").write_text(AGENT)
    arms = ("--arm", f"{suite}/mine.py:answer", "--arm", "single", "--concurrency=1")
    assert cli("compare", "--suite", suite, "--repeats", "3", "--out", out, *arms).code == 0
    return out


@pytest.fixture(scope="module")
def browser(folder):
    """After the comparison, which cannot run inside Playwright's event loop."""
    with browsers() as browser:
        yield browser


@pytest.fixture(params=USES, ids="-".join)
def reader(request, browser, folder):
    with visitor(browser, *request.param) as reader:
        reader.page.goto((folder / "report.html").as_uri())
        yield reader


def ids(page):
    return [row.get_attribute("data-id") for row in page.locator(".question:visible").all()]


def test_the_command_counts_each_missed_fact_once(cli, folder):
    said = json.loads(cli("diagnose", folder / "single", "--json").out)
    scores = load_runs(folder)["single"].scores
    assert (
        said["missed"]
        == sum(said["stages"].values())
        == (scores.facts - scores.facts_recalled).sum()
    )


def test_a_question_opens_where_the_reports_differ_and_a_citation_at_its_quote(reader):
    page, evidence = reader.page, reader.page.locator("#evidence")
    reader.check()
    reader.press(page.locator(".question > summary").first)
    repeat = page.locator(".question[open] .repeat[open]")
    expect(repeat).to_have_attribute("data-repeat", "2")
    expect(repeat.locator(".only")).to_have_text(f"Only this report has{FEE}")
    expect(repeat.locator("article").last.locator("mark").first).to_contain_text(FEE)
    expect(repeat.locator("article").first).to_contain_text("<script>")
    expect(page.locator(".question[open] [data-repeat='1'] mark", has_text="2.9%")).to_have_count(0)
    reader.check()

    cite = repeat.locator(".cite").first
    reader.press(cite)
    expect(evidence.locator("mark")).to_have_text(FEE)
    expect(evidence.locator("mark")).to_be_in_viewport()
    expect(evidence.locator("pre")).to_contain_text(HOSTILE)
    reader.check()
    reader.button("Close")
    expect(evidence).to_be_hidden()
    expect(cite).to_be_focused()

    reader.press(cite)
    expect(evidence).to_be_visible()
    reader.back()
    expect(evidence).to_be_hidden()
    expect(cite).to_be_visible()

    reader.press(cite)
    reader.button("Show the fetch in the timeline")
    expect(repeat.locator(".chosen")).to_be_focused()
    expect(repeat.locator(".timeline:visible .tick").last).to_contain_text("s")
    reader.check()


def test_the_list_is_sorted_filtered_and_linked_to_and_back_undoes_each(reader):
    page = reader.page
    headings = page.locator("main > section > h2").all_inner_texts()
    assert headings == ["What changed", "Questions", "Where facts are lost", "Method"]
    assert len(ids(page)) == 15 and ids(page)[0] == ODD_ID
    reader.button("Show all 18")
    reader.press(page.locator("[data-sort=id]"))
    reader.press(page.locator("[data-sort=id]"))
    assert ids(page)[:2] == ["q17", "q16"]
    page.select_option("#kind", "narrow")
    assert ids(page) == [ODD_ID]
    page.select_option("#kind", "broad")
    reader.type(page.locator("#words"), "zone12")
    assert ids(page) == ["q12"]
    reader.back()
    expect(page.locator("#words")).to_have_value("")
    reader.back()
    expect(page.locator("#kind")).to_have_value("narrow")
    assert ids(page) == [ODD_ID]

    reader.press(page.locator(".question:visible > summary"))
    link = page.locator(".question[open] > p > a").evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".question[open]")).to_have_attribute("data-id", ODD_ID)
    expect(page.locator(".question[open] > summary")).to_be_in_viewport()

    reader.press(page.get_by_role("link", name="Open this example").first)
    expect(page.locator(".question[open] .loss:visible").first).to_be_in_viewport()


def test_a_citation_swallows_no_key(browser, folder):
    with visitor(browser, hand="keyboard") as reader:
        page = reader.page
        page.goto((folder / "report.html").as_uri())
        reader.press(page.locator(".question > summary").first)
        reader.reach(page.locator(".repeat[open] .cite").first)
        page.evaluate("addEventListener('keydown', e => window.lost ||= e.defaultPrevented)")
        top = page.evaluate("scrollY")
        for key in ("Control+c", "Control+f", "PageDown"):
            page.keyboard.press(key)
        page.wait_for_function(f"() => scrollY > {top}")
        assert not page.evaluate("window.lost")
        page.keyboard.press("Enter")
        expect(page.locator("#evidence")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator("#evidence")).to_be_hidden()
        assert "claim=" not in page.url


def test_on_a_dark_phone_the_plots_are_drawn_narrow_and_all_can_be_read(browser, folder):
    with visitor(browser, width="phone", color_scheme="dark") as reader:
        page = reader.page
        page.goto((folder / "report.html").as_uri() + "#q=q3")
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert max(map(int, re.findall(r"\d+", paper))) < 40
        for plot in page.locator("img").all():
            # Labels of 9.5 points, at 200 dots an inch.
            assert plot.evaluate("plot => 9.5 / 72 * 200 * plot.width / plot.naturalWidth") > 11
        expect(page.locator(".verdict h2").first).to_contain_text("single")
        reader.check()
