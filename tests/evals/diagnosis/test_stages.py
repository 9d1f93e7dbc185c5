import asyncio

import pandas as pd
import pytest

from benchmarks.diagnosis import FAULTS, attributions, run_arm
from evals.diagnosis import STAGES, stage_difference
from evals.diagnosis.result import diagnose_rows
from evals.diagnosis.walk import FactTracer
from evals.diagnosis.wording import WantedFact
from evals.judges import LexicalJudge
from evals.runner.attempt import Attempt
from evals.runs.traces import TraceRow
from evals.stats import paired_difference
from evals.suites import load_suite
from evals.suites.question import Question
from research_system import Config
from research_system.models.catalog import open_endpoints
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts


@pytest.fixture(scope="module")
def suite():
    return load_suite("release")


def diagnosis(suite, rows):
    found = diagnose_rows(rows, FactTracer(suite.corpus, LexicalJudge()))
    assert sum(found.stages.values()) == found.missed == sum(r.recalled.count(False) for r in rows)
    return found


def test_the_facts_that_a_fault_loses_are_put_on_its_stage(suite):
    faults = [next(fault for fault in FAULTS if fault.stage == stage) for stage in STAGES]
    facts = pd.DataFrame(attributions(suite.questions[1:10], suite.corpus, faults))
    shares = facts.groupby(["stage", "arm"]).mean()
    assert len(shares) == 11
    assert (shares >= 0.95).all(axis=None), shares


def test_a_claim_cut_for_length_is_not_blamed_on_a_prompt(suite):
    rows = run_arm(suite.questions[:1], suite.corpus, "multi", report={"max_tokens": 300})
    assert ("dropped_by_lead", "too_long") in set(causes(diagnosis(suite, rows)))


def test_a_limit_that_stopped_the_agent_is_named(suite):
    rows = run_arm(suite.questions[:1], suite.corpus, "single", single={"max_steps": 2})
    losses = diagnosis(suite, rows).losses
    assert (losses.cause == "limit").mean() > 0.7
    assert losses[losses.cause == "limit"].evidence.str.contains("step limit").all()


def test_unjudged_facts_are_not_missed_and_a_crash_is_called_one(suite):
    [row] = run_arm(suite.questions[:1], suite.corpus, "single", single={"max_steps": 2})
    verdicts = [None, None] + [False] * (len(row.recalled) - 2)
    found = diagnosis(suite, [row.model_copy(update={"report": None, "recalled": verdicts})])
    assert (found.unjudged, found.missed) == (2, len(verdicts) - 2)
    assert set(found.losses.cause) == {"crashed"}


@pytest.mark.parametrize(
    ("broken", "stage"),
    [
        ("run.plan", "not_planned"),
        ("orchestrate._Team.second_round", "dropped_by_lead"),
        ("write_up.verify", "dropped_by_lead"),
        ("write_up.lost_parts", "removed_by_verifier"),
    ],
)
def test_a_crash_takes_a_fact_at_the_first_stage_that_it_had_not_passed(
    suite, monkeypatch, broken, stage
):
    def crash(*_, **__):
        raise RuntimeError("out of order")

    monkeypatch.setattr(f"research_system.pipeline.{broken}", crash)
    question, config = suite.questions[0], Config()
    resources = Resources(open_endpoints(config), Prompts(), suite.corpus)

    async def crashed():
        attempt = Attempt(question.question, config, resources)
        await attempt.run("multi", triage_only=False)
        return attempt.result().report

    report, missed = asyncio.run(crashed()), [False] * len(question.facts)
    row = TraceRow(id=question.id, repeat=1, question=question, report=report, recalled=missed)
    losses = diagnosis(suite, [row]).losses
    taken = losses[(losses.stage == stage) & (losses.cause == "crashed")]
    assert len(taken) > len(losses) / 2
    assert taken.evidence.str.contains("out of order").all()


@pytest.mark.parametrize(
    ("brief", "left_out"),
    [
        ("Find the opening year of Alder Parking.", True),
        ("Find the opening year and parking fee of Alder Parking.", False),
        ("Find out about Alder Parking.", False),
    ],
)
def test_a_word_of_the_subjects_name_does_not_ask_for_an_attribute(brief, left_out):
    facts = [
        {"text": "Alder Parking has a parking fee of $4.", "subject": "Alder Parking"},
        {"text": "Birch Garage has an opening year of 1987.", "subject": "Birch Garage"},
    ]
    asked = "Give the parking fee and opening year of Alder Parking and Birch Garage."
    question = Question(id="q", question=asked, facts=facts)
    assert WantedFact(question.facts[0], question, LexicalJudge()).is_left_out_of(brief) is left_out


def test_an_attribute_of_common_words_is_missed_from_a_brief():
    facts = [
        {"text": "Alder is 90% on time.", "subject": "Alder", "attributes": ["on time"]},
        {"text": "Alder is made by Birch.", "subject": "Alder", "attributes": ["made by"]},
    ]
    question = Question(id="q", question="Is Alder on time, and who is it made by?", facts=facts)
    wanted = WantedFact(question.facts[0], question, LexicalJudge())
    assert wanted.is_left_out_of("Who is Alder made by?")
    assert not wanted.is_left_out_of("Who is Alder made by, and is it on time?")


def test_the_parts_add_up_to_the_difference_in_recall(suite):
    fault = next(fault for fault in FAULTS if fault.stage == "removed_by_verifier")
    runs = [run_arm(suite.questions[1:6], suite.corpus, "single", f) for f in (None, fault)]
    scores = [
        pd.DataFrame(
            {"question_id": r.id, "repeat": 1, "fact_recall": sum(r.recalled) / len(r.recalled)}
            for r in rows
        )
        for rows in runs
    ]
    difference = stage_difference(*(diagnosis(suite, rows).counts for rows in runs))
    assert difference.estimate == pytest.approx(paired_difference(*scores).estimate)
    assert "more facts removed by the verifier" in difference.summary


def causes(found):
    return zip(found.losses.stage, found.losses.cause, strict=True)
