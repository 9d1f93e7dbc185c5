"""A small real comparison, as `research diagnose` and a browser show it."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from research_system.files import write_jsonl

MARKUP = "<em id=mine>x</em>"
FEE = "Alder charges a fee of 2.9%."


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    suite, out = tmp_path_factory.mktemp("suite"), tmp_path_factory.mktemp("out")
    page = {"url": "notes:alder", "title": f"Alder {MARKUP}", "text": f"{FEE}\n\nSee {MARKUP}."}
    facts = [FEE, "Alder was founded in 1987."]
    question = {"id": "q", "question": "What is the fee of Alder?", "facts": facts}
    write_jsonl(suite / "corpus.jsonl", [page])
    write_jsonl(suite / "questions.jsonl", [question])
    cli("compare", "--suite", suite, "--repeats", "1", "--out", out)
    return out


@pytest.fixture
def article(folder):
    if not (path := shutil.which("chromium")):
        pytest.skip("needs a browser: install chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=path, args=flags).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((folder / "report.html").as_uri())
        page.click(".question > summary")
        yield page.locator("article").first
        assert not errors


def test_the_command_counts_each_missed_fact_once(cli, folder):
    said = json.loads(cli("diagnose", folder / "single", "--json").out)
    assert said["missed"] == sum(said["stages"].values()) == said["stages"]["source_wrong"] == 1


def test_a_claim_opens_its_finding_quote_and_page_as_text(article):
    article.locator(".claim").first.click()
    evidence = article.page.locator("#evidence")
    expect(evidence.locator("mark")).to_have_text(FEE)
    expect(evidence.locator("pre")).to_contain_text(MARKUP)
    expect(article.page.locator("#mine, #evidence a")).to_have_count(0)
    evidence.get_by_text("Show the fetch").click()
    expect(article.locator(".chosen")).to_contain_text("tool fetch")


def test_a_missed_fact_leads_to_its_span_and_filters_by_stage(article):
    article.get_by_text("Missed facts (1)").click()
    expect(article.locator(".loss")).to_contain_text("Source wrong: Alder was founded in 1987.")
    article.locator(".loss button").click()
    expect(article.locator(".chosen")).to_be_visible()
    article.page.select_option("#stage", "removed_by_verifier")
    expect(article).to_be_hidden()
