"""Reports that cite pages outside the corpus, bring their own, or come with no suite."""

import json
from pathlib import Path

import pandas as pd
import pytest

from evals.arms.reports_file import read_reports
from evals.judges import LexicalJudge
from evals.reading import read_report
from evals.runs import load_run
from evals.runs.columns import CITATION_COLUMNS
from research_system import FatalError
from research_system.files import write_jsonl

LEXICAL = ("--judge", "lexical")
VERDICTS = ["claims_supported", "claims_unsupported", "claims_unjudged"]
OUTSIDE = (
    "The fee of Birch is 1.4% [1].\n\nTea is hot [2].\n\nIce is cold [7].\n\n"
    "[1] https://birch.example/\n[2] https://tea.example/"
)
TEA = [{"url": "http://www.tea.example", "text": "Tea is hot."}]


@pytest.fixture
def score(cli):
    def call(rows, *more, out="scored"):
        write_jsonl(Path("given.jsonl"), rows)
        return cli("score", "given.jsonl", "--out", out, *LEXICAL, *more)

    return call


def verdicts(folder="scored"):
    return load_run(folder).scores[VERDICTS].sum().tolist()


def assert_scores_again(cli, folder):
    assert cli("score", folder, "--out", "again", *LEXICAL).code == 0
    old, new = (
        load_run(run).scores[["fact_recall", *CITATION_COLUMNS]] for run in (folder, "again")
    )
    pd.testing.assert_frame_equal(old, new)


def test_a_page_outside_the_corpus_is_unjudged_and_every_output_says_why(cli, score, suite):
    done = score([{"id": "broad", "markdown": OUTSIDE}], "--suite", suite, "--limit", 1)
    assert verdicts() == [1, 1, 1]
    compared = cli("analyze", "scored", "scored", "--metric", "claims_unsupported").out
    for out in (done.out, compared):
        assert "1 of the 3 cited claims" in out and "the cited page was not read" in out
    table = cli("analyze", "scored/scores.csv", "scored/scores.csv").out
    assert "1 of the 3 cited claims" in table


@pytest.mark.parametrize(
    ("uses", "sources", "expected"),
    [("None", [], [1, 1, 1]), ("search('fee')", [], [1, 2, 0]), ("search('fee')", TEA, [2, 1, 0])],
)
def test_an_agent_is_held_to_the_corpus_if_it_used_the_tools_and_names_no_other_source(
    cli, run, write, uses, sources, expected
):
    reply = {"markdown": OUTSIDE, "sources": sources}
    write("agent.py", f"def answer(question, search):\n    {uses}\n    return {reply!r}")
    run("agent.py:answer", "--limit", 1, *LEXICAL)
    assert verdicts("run") == expected
    assert_scores_again(cli, "run")


def test_an_agent_cannot_rewrite_a_page_of_the_corpus(run, write):
    lie, url = "The fee of Birch is 9.9%", "https://birch.example/"
    reply = {"markdown": f"{lie} ({url}).", "sources": [{"url": url, "text": lie}]}
    write("agent.py", f"def answer(question): return {reply!r}")
    run("agent.py:answer", "--limit", 1, *LEXICAL)
    assert verdicts("run") == [0, 1, 0]


def test_a_page_that_the_pipeline_invented_is_unsupported_when_scored_again(cli, run):
    run("single", "--limit", 1, *LEXICAL)
    write_jsonl(Path("run/reports.jsonl"), [{"id": "broad", "markdown": OUTSIDE}])
    cli("score", "run", "--out", "scored", *LEXICAL)
    assert verdicts() == [1, 2, 0]


def test_a_suite_with_no_pages_grades_recall_and_leaves_citations_unjudged(score, suite):
    (suite / "corpus.jsonl").unlink()
    done = score([{"id": "=1+1", "markdown": OUTSIDE}], "--suite", suite)
    assert load_run("scored").scores.fact_recall.tolist() == [0, 0, 1]
    assert verdicts() == [0, 1, 2] and "no pages to check against" in done.out


def test_rows_with_their_own_questions_are_not_graded_on_the_default_suite(cli, score):
    row = {"id": "q001", "question": "Is tea hot?", "markdown": OUTSIDE, "sources": TEA}
    assert score([row]).code == 0
    scores = load_run("scored").scores
    assert len(scores) == 1 and scores[["fact_recall", "passed"]].isna().all().all()
    assert verdicts() == [1, 1, 1]
    assert_scores_again(cli, "scored")


def test_a_row_with_no_id_finds_its_question_in_a_suite(score, suite):
    row = {"question": "Give the fee of Alder.", "markdown": "The fee of Alder is 2.9%."}
    score([row, row], "--suite", suite)
    assert load_run("scored").scores.fact_recall.tolist() == [0, 0, 0.5, 0.5, 0, 0]
    refused = score([row | {"question": "Why?"}], "--suite", suite, out="other")
    assert refused.code == 2 and "row 1: id is missing" in refused.err


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"sources": [{"text": "Tea."}]}, "source 1 has no url, id or title"),
        ({"sources": [{"url": "a", "text": {"a": "b"}}]}, "the text of source 1 is not text"),
        ({"sources": {"a": "b"}}, "sources is not a list"),
        ({"id": "a", "repeat": 2}, "has another question in"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(score, more, words):
    first = {"id": "a", "question": "Why?", "markdown": "Tea."}
    refused = score([first, {"id": "b", "question": "How?", "markdown": "Tea."} | more])
    assert refused.code == 2 and "given.jsonl, row 2" in refused.err and words in refused.err


def sectioned(question, hot="Tea is hot"):
    doe, roe = "(Doe et al., 2020)", "(Roe, 2021)"
    citations = [
        {"id": doe, "title": "On [tea].md", "snippets": ["Tea is hot.", "Milk is white."]},
        {"id": roe, "title": "On ice", "snippets": []},
    ]
    table = {
        "text": f"| Paper | Price |\n|-|-|\n| Its title | What it costs |\n| Tea {doe} | $4 |",
        "citations": [{"id": doe, "title": "On [tea].md", "snippets": ["The price of tea is $4."]}],
    }
    text = (
        f'Cups hold [1, 2] dl <Model name="m" version="1">.\n{hot} {doe}.\nIce is cold {roe}.\n'
        f"Milk is white {doe} {roe}."
    )
    section = {"title": "Drinks", "text": text, "citations": citations, "table": table}
    return {"question": question, "response": {"sections": [section]}}


def test_sections_become_claims_with_the_texts_that_they_cite():
    Path("a.json").write_text(json.dumps([sectioned("Why?")]))
    [report] = read_reports(Path("a.json"))
    texts = {source.url: source.text for source in report.sources}
    claims = read_report(report.markdown).claims
    assert [(claim.text, [texts[url] for url in claim.urls]) for claim in claims] == [
        ("Cups hold [1, 2] dl.", []),
        ("Tea is hot.", ["Tea is hot.\n\nMilk is white."]),
        ("Ice is cold.", [""]),
        ("Milk is white.", ["Tea is hot.\n\nMilk is white.", ""]),
        ("Tea: Price: $4", ["The price of tea is $4."]),
    ]


def test_a_number_that_no_section_cites_leads_to_no_other_work():
    def section(text, url):
        cited = {"id": "[1]", "snippets": ["Text."], "metadata": {"url": url}}
        return {"text": text, "citations": [cited]}

    parts = [
        section("Tea is hot[1].", "https://a.example"),
        section("Ice is cold[1][2].", "https://b.example"),
    ]
    Path("a.json").write_text(json.dumps([{"question": "Why?", "response": {"sections": parts}}]))
    claims = read_report(read_reports(Path("a.json"))[0].markdown).claims
    assert [(claim.urls, claim.missing_references) for claim in claims] == [
        (("https://a.example",), ()),
        (("https://b.example",), ("2",)),
    ]


def test_two_systems_with_no_checklist_are_compared_by_citation_precision(cli):
    files = {"a": map(sectioned, "XY"), "b": [sectioned("Y", "Soup costs $7"), sectioned("X")]}
    for name, rows in files.items():
        Path(f"{name}.json").write_text(json.dumps(list(rows)))
        assert cli("score", f"{name}.json", "--out", name, *LEXICAL).code == 0
    result = cli("analyze", "a", "b", "--json").json
    old, new = (result["claims"][side]["claims_unsupported"] for side in ("baseline", "candidate"))
    assert result["metric"] == "citation_precision" and new == old + 1
    assert result["estimate"] == pytest.approx(-1 / 6)
    assert not any("differ" in note for note in result["notes"])


def test_an_interrupted_score_does_not_judge_a_finished_report_again(score, monkeypatch):
    support, asked, stop_at = LexicalJudge.support, [], [3]

    async def interrupted(self, items):
        if len(asked) in stop_at:
            raise FatalError("The judge is gone.")
        asked.append(items[0].claim)
        return await support(self, items)

    monkeypatch.setattr(LexicalJudge, "support", interrupted)
    rows = [
        {"question": f"Q{n}?", "markdown": f"Tea {n} is hot (https://tea.example).", "sources": TEA}
        for n in range(5)
    ]
    assert score(rows).code == 2
    stop_at.clear()
    resumed = score(rows)
    assert resumed.code == 0 and "Resuming: 3 are finished" in resumed.err
    assert sorted(asked) == [f"Tea {n} is hot." for n in range(5)]
    assert score(rows, out="whole").code == 0
    assert load_run("scored").claims == load_run("whole").claims
    pd.testing.assert_frame_equal(load_run("scored").scores, load_run("whole").scores)


@pytest.mark.parametrize(
    "file",
    ["scholarqa_reports/sqa.json", "scholarqa_reports/storm.json"],
)
def test_every_citation_of_real_sectioned_reports_has_its_text(public_data, file):
    reports = read_reports(public_data / file)
    assert len(reports) == 25
    for report in reports:
        claims = read_report(report.markdown).claims
        cited = {url for claim in claims for url in claim.urls}
        assert cited and cited <= {source.url for source in report.sources if source.text}
        assert not any(claim.missing_references or "<Model" in claim.text for claim in claims)


def test_gpt_researchers_source_text_is_read_as_pages():
    chunks = [("a", "Tea is hot."), ("b", "Ice is cold."), ("a", "Source: us\nTea is wet.")]
    text = "\n".join(f"Source: https://{s}.example\nTitle: T\nContent: {t}\n" for s, t in chunks)
    write_jsonl(Path("a.jsonl"), [{"query": "Why?", "report": "Tea.", "source_text": text}])
    [report] = read_reports(Path("a.jsonl"))
    assert {source.url: source.text for source in report.sources} == {
        "https://a.example": "Tea is hot.\n\nSource: us\nTea is wet.",
        "https://b.example": "Ice is cold.",
    }
