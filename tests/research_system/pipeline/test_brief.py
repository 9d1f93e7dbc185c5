"""The form of the brief, the kinds of its claims, and its gaps."""

import pytest

from evals.reading import read_report
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

FEES = "Give the fee of Alder and Birch."
BOTH = ["a-1", "a-2"]
PICK = {"kind": "judgment", "text": "Pick Birch.", "finding_ids": BOTH}
GAP = {"kind": "calculation", "text": "They are 1.5 points apart.", "finding_ids": BOTH}
GAP |= {"formula": "2.9 - 1.4"}
FACT = {"text": "The fee of Alder is 2.9%.", "finding_ids": ["a-1"]}


def accepts(request):
    return {"checks": [{"id": c["id"], "supported": True} for c in payload(request)["claims"]]}


def brief(draft, steps=(), **settings):
    model = ScriptedModel(synthesize=lambda _: {"claims": []} | draft, verify=accepts)
    model.steps |= steps
    return investigate(FEES, model, mode="single", **settings), model


def test_the_answer_comes_first_and_each_kind_is_marked():
    cells = [{"text": "2.9%", "finding_ids": ["a-1"]}, {"text": "", "finding_ids": []}]
    rows = [{"name": "Alder", "cells": cells}, {"name": "Birch", "cells": cells[::-1]}]
    table = {"section": "Fees", "columns": ["Name", "Fee", "Other | fee"], "rows": rows}
    report, _ = brief({"answer": [PICK, GAP], "tables": [table], "assumptions": ["In euros."]})
    blocks = report.markdown.split("\n\n")
    assert blocks[1] == (
        "Pick Birch. [1][2] *(judgment)* They are 1.5 points apart. [1][2]"
        " *(calculated: 2.9 - 1.4)*"
    )
    assert blocks[4].split("\n")[::2] == ["|  | Fee | Other \\| fee |", "| Alder | 2.9% [1] | — |"]
    assert blocks[5:7] == ["## Assumptions", "- In euros."]
    assert (report.status, report.summary) == ("done", "Pick Birch. They are 1.5 points apart.")
    assert [c.kind for c in report.claims] == ["judgment", "calculation", "fact", "fact"]
    assert report.claims[2].text == "Alder: Fee: 2.9%"


def test_every_sentence_of_a_paragraph_is_cited():
    two = {"text": "Alder takes 2.9%. That is its fee.", "finding_ids": ["a-1"]}
    report, _ = brief({"claims": [two, FACT]})
    assert [claim.cited for claim in read_report(report.markdown).claims] == [True] * 3


def test_wrong_arithmetic_goes_back_once_though_the_verifier_would_accept_it():
    wrong = GAP | {"text": "They are 2.5 points apart."}
    mends = {"revise": lambda _: {"claims": [GAP | {"id": "c1"}]}}
    report, model = brief({"answer": [wrong], "claims": [FACT]}, mends)
    assert "gives 1.5" in payload(model.asked("revise")[0])["claims"][0]["problem"]
    assert (report.status, report.summary) == ("done", GAP["text"])
    assert spans(report, name="revised")[0].details["claims"][0]["text"] == wrong["text"]


@pytest.mark.parametrize("revise", [True, False])
def test_a_report_whose_answer_was_removed_is_not_done(revise):
    wrong = GAP | {"text": "They are 2.5 points apart."}
    insists = {"revise": lambda _: {"claims": [wrong | {"id": "c1"}]}}
    report, model = brief({"answer": [wrong], "claims": [FACT]}, insists, report={"revise": revise})
    assert len(model.asked("revise")) == revise
    assert (report.status, report.confidence) == ("partial", "low")
    assert "2.5" not in report.markdown and "could not be verified" in report.summary


def test_a_rewritten_claim_that_cannot_be_checked_is_dropped():
    def once(request):
        first = len(payload(request)["claims"]) == 2
        return {
            "checks": [{"id": "c1", "supported": True}, {"id": "c2", "supported": False}] * first
        }

    steps = {"verify": once, "revise": lambda _: {"claims": [PICK | {"id": "c2"}]}}
    report, _ = brief({"claims": [FACT, PICK]}, steps)
    assert [claim.text for claim in report.claims] == [FACT["text"]]


def test_a_judgment_must_name_its_findings():
    report, _ = brief({"claims": [FACT, PICK | {"finding_ids": []}]})
    assert "Pick" not in report.markdown


def test_the_single_agents_answer_reaches_the_writer():
    _, model = brief({"claims": [FACT]})
    assert payload(model.asked("synthesize")[0])["answers"][0]["answer"] == ["2.9%", "1.4%"]


def test_confidence_falls_with_conflicts_and_gaps():
    questions = (world.BROAD, world.CONFLICT, world.PARTLY_ANSWERABLE, world.UNANSWERABLE)
    assert [investigate(q).confidence for q in questions] == ["high", "medium", "low", "low"]


@pytest.mark.parametrize("named", [["Alder: home"], []])
def test_a_narrower_retry_closes_only_the_gap_that_it_filled(named):
    def agent(request):
        if "retry_of" not in payload(request):
            return [("finish", {"gaps": ["Alder: home", "Alder: mascot"]})]
        return None

    retry = {"retry_of": "w1", "text": "Give the home of Alder.", "gaps": named}
    model = ScriptedModel(agent=agent, gaps=lambda _: {"follow_ups": [retry]})
    report = investigate("Give the home and mascot of Alder.", model, mode="multi")
    assert report.unanswered == ["Alder: mascot"] and "Oslo" in report.markdown


def test_the_lead_can_close_a_gap_that_the_findings_answer():
    model = ScriptedModel(synthesize=lambda _: {"claims": [FACT], "closed_gaps": ["g1", "g9"]})
    report = investigate("Give the fee, charge and mascot of Alder.", model, mode="single")
    assert report.unanswered == ["Alder: mascot"]
