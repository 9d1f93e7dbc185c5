"""Weighted facts and criteria, and what could not be read, from a suite's files to the figures."""

import json
from pathlib import Path

import pandas as pd
import pytest

import evals
from evals.diagnosis import diagnose, stage_difference
from evals.labels.items import judged_facts
from evals.stats import corrected_recall
from evals.suites import load_suite
from tests.support.cli import research
from tests.support.llm_judge import answer, shown
from tests.support.openai_server import OpenAIServer, error

FEE, SEAT = "Paylane charges a fee of 2.9%.", "Paylane is based in Oslo."
ASKED = "What fee does Paylane charge?"


def suite(name, content):
    Path("s/documents").mkdir(parents=True)
    Path("s/documents/fees.md").write_text(f"# Paylane\n\n{FEE}")
    Path("s", name).write_text(content)
    return "s"


def rows(*questions):
    return suite("questions.jsonl", "\n".join(map(json.dumps, questions)))


@pytest.mark.parametrize(
    "table",
    [
        f'id,question,facts\nq,{ASKED},"{FEE} (weight 3)\n{SEAT}"',
        f'id,question,facts,Weights\nq,{ASKED},"{FEE}\n{SEAT}","3,0\n1"',
        f"id,question,Fact 1,Weight 1,Fact 2,Weight 2\nq,{ASKED},{FEE},3,{SEAT},",
        f"id,question,Criterion 1,Weight 1,Criterion 2,Weight 2\nq,{ASKED},{FEE},3,{SEAT},-",
        f"id,question,criteria,weights\nq,{ASKED},{FEE}|{SEAT},3|1",
        f"id,question,facts,Weight 1,Weight 2\nq,{ASKED},{FEE}|{SEAT},3,1",
    ],
)
def test_a_spreadsheet_can_give_a_fact_its_weight(table):
    [question] = load_suite(suite("questions.csv", table)).questions
    assert [(fact.text, fact.weight) for fact in question.facts or question.criteria] == [
        (FEE, 3),
        (SEAT, 1),
    ]


@pytest.mark.parametrize("cells", ['"A. (weight 0)|B.",', '"A.|B.|C.",2|1', '"A.|B.",2|high'])
def test_a_weight_that_cannot_be_used_is_refused(cells):
    suite("questions.csv", f"id,question,facts,weights\nq,{ASKED},{cells}")
    got = research("data", "check", "s")
    assert got.code == 2 and "row 2" in got.err and "weight" in got.err


def test_recall_passing_labels_and_the_diagnosis_all_follow_the_weights():
    facts = [{"text": FEE, "weight": 4}, SEAT]
    folder = rows(*({"id": id, "question": ASKED, "facts": facts} for id in "ab"))
    whole = evals.run(suite=folder, repeats=1, out="whole")
    assert whole.scores[["fact_recall", "passed"]].mean().tolist() == [0.8, 1]
    assert [row.weight for row in judged_facts(whole.folder, whole)] == [0.8, 0.2] * 2
    labelled = pd.DataFrame({"question_id": "a", "supported": 1, "label": [1, 0], "weight": [4, 1]})
    assert corrected_recall(labelled).estimate == pytest.approx(0.8)

    evals.run(suite=folder, repeats=1, out="starved", max_usd=0.0001)
    counts = (diagnose(Path(run)).counts for run in ("whole", "starved"))
    assert stage_difference(*counts).estimate == pytest.approx(-0.8)


def test_a_file_that_could_not_be_read_is_named_wherever_its_facts_are_missed():
    folder = rows({"id": "a", "question": "Where is Paylane based?", "facts": [SEAT]})
    Path("s/documents/seats.docx").write_text("cut short")
    both = evals.compare(suite=folder, repeats=1, out="both")
    [said] = both.runs["single"].manifest.suite.unread
    assert said.startswith("seats.docx: it is damaged")
    assert "seats.docx" in Path("both/report.md").read_text()
    [loss] = diagnose(Path("both/single")).losses.to_dict("records")
    assert loss["cause"] == "file_unread" and said in loss.values()


def test_a_corpus_around_its_suite_does_not_show_the_checklist():
    suite("questions.csv", f"id,question,facts\nq,Where is Paylane based?,{SEAT}")
    run = evals.run(suite="s", repeats=1, settings={"corpus": "s"})
    assert run.scores.fact_recall.tolist() == [0]


CRITERIA = [{"text": "gives the fee", "weight": 3}, "compares it with a rival's"]


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr("evals.runner.execution.ensure_card", lambda runs: None)

    def settings(server):
        own = {"api_base": server.url, "input_price": 1, "output_price": 1, "max_retries": 0}
        return [f"--set=judge.{key}={value}" for key, value in (own | {"cache": "false"}).items()]

    return settings


def test_criteria_are_judged_by_an_llm_and_are_otherwise_unjudged(llm):
    folder = rows({"id": "a", "question": ASKED, "criteria": CRITERIA})
    local = research("run", "--suite", folder, "--repeats=1", "--json").json
    assert "criteria_score" not in local["metrics"] and local["totals"]["criteria_unjudged"] == 2
    assert "2 of the 2 criteria are unjudged: lexical cannot" in " ".join(local["notes"])

    def decide(item):
        return item.get("criterion") == "gives the fee" and "2.9%" in item["report"]["markdown"]

    with OpenAIServer(lambda body: answer(body, decide)) as server:
        got = research("run", "--suite", folder, "--judge=openai/j", "--json", *llm(server))
    assert got.json["metrics"]["criteria_score"]["estimate"] == 0.75


@pytest.mark.parametrize(
    ("decide", "rate", "outcomes"),
    [
        (lambda item: "2.9%" in item["pair"]["first"], 1, {"candidate": 12}),
        (lambda item: True, 0.5, {"tie": 12}),
        (lambda item: False, 0.5, {"tie": 12}),
    ],
    ids=["by content", "always the first", "always the second"],
)
def test_a_report_wins_only_if_it_is_preferred_in_both_orders(llm, decide, rate, outcomes):
    folder = rows(*({"id": f"q{n}", "question": f"{ASKED} ({n})"} for n in range(12)))
    Path("vague.py").write_text("def answer(question): return 'Paylane has a fee.'")
    arms = ("--arm=vague.py:answer", "--arm=multi", "--judge=lexical", "--repeats=1")
    assert research("compare", "--suite", folder, *arms, "--out=both").code == 0
    assert "name an LLM" in research("prefer", "both").err

    with OpenAIServer(lambda body: error(400)) as server:
        assert "decided no pair" in research("prefer", "both", "--judge=openai/j", *llm(server)).err
    with OpenAIServer(lambda body: answer(body, decide)) as server:
        got = research("prefer", "both", "--judge=openai/j", "--json", *llm(server)).json
    assert got["win_rate"]["estimate"] == rate and got["win_rate"]["low"] < 1
    assert {name: n for name, n in got["outcomes"].items() if n} == outcomes
    assert [len(shown(sent.body)) for sent in server.requests] == [1] * 24
    assert not any(
        name in str([sent.body for sent in server.requests])
        for name in ("vague", "multi", "baseline")
    )
    assert "win rate of multi" in Path("both/report.html").read_text()
