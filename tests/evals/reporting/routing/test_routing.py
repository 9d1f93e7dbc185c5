import json
from types import SimpleNamespace

import pandas as pd
import pytest

from evals.reporting.routing import write_routing_report
from evals.reporting.routing.decomposition import score_steps
from evals.reporting.routing.keywords import keyword_route
from evals.runs.folder import ReportRow, Run
from evals.suites import load_suite
from evals.suites.question import HumanStep, Question
from evals.suites.suite import make_suite
from research_system.errors import InputError
from research_system.pipeline.steps import Step

PAIRS = load_suite("routing-pairs")


def wide(width):
    return [Step(id=n, text=f"Part {n}") for n in range(width)]


def run_of(outlines, *, threshold=3, model="mock/model", repeats=1, lost=()):
    """A run in which triage gave these steps, by question id. `lost` ones left no report."""
    manifest = SimpleNamespace(
        config={"triage": {"min_subquestions": threshold}}, models={"triage": model}
    )
    keys = [(id_, repeat) for id_ in outlines for repeat in range(1, repeats + 1)]
    reports = [
        ReportRow(id=id_, repeat=repeat, markdown="", triage_steps=outlines[id_])
        for id_, repeat in keys
        if id_ not in lost
    ]
    return Run(manifest, pd.DataFrame(keys, columns=["question_id", "repeat"]), reports)


def perfect(questions=PAIRS.questions):
    return {q.id: wide(4 if q.kind == "broad" else 2) for q in questions}


def test_a_perfect_triage_beats_the_keyword_rule_and_the_files_say_so(tmp_path):
    summary = write_routing_report(tmp_path, PAIRS, run_of(perfect()))
    overall = summary["accuracy"]["overall"]
    assert overall["triage"]["low"] < overall["triage"]["estimate"] == 1
    right = [(keyword_route(q.question) == "multi") == (q.kind == "broad") for q in PAIRS.questions]
    assert overall["keywords"]["estimate"] == pytest.approx(sum(right) / 80)
    assert "triage is better" in " ".join(summary["answer"])
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    report = (tmp_path / "report.md").read_text("utf-8")
    assert "100.0% of 80 questions" in report and "model-labelled" in report
    assert "embedded" not in report
    assert (tmp_path / "plots/accuracy-against-threshold.png").read_bytes()[1:4] == b"PNG"


def test_failed_and_lost_runs_count_as_wrong_at_every_threshold(tmp_path):
    outlines = perfect() | {"p01-narrow": None, "p02-narrow": wide(3), "p03-broad": wide(1)}
    run = run_of(outlines, repeats=2, lost=["p04-narrow"])
    summary = write_routing_report(tmp_path, PAIRS, run)
    assert summary["confusion"] == {
        "broad": {"multi": 78, "single": 2, "failed": 0},
        "narrow": {"multi": 2, "single": 74, "failed": 4},
    }
    assert summary["accuracy"]["overall"]["triage"]["estimate"] == pytest.approx(76 / 80)
    narrow = {row["threshold"]: row["narrow"] for row in summary["thresholds"]}
    assert (narrow[2], narrow[3], narrow[8]) == pytest.approx((0, 37 / 40, 38 / 40))
    assert "Triage failed in 4 of 160 runs; those count as wrong." in summary["answer"]


def test_the_runs_own_threshold_decides(tmp_path):
    summary = write_routing_report(tmp_path, PAIRS, run_of(perfect(), threshold=12))
    assert summary["accuracy"]["broad"]["triage"]["estimate"] == 0
    assert summary["thresholds"][-1] == {"threshold": 12, "overall": 0.5, "broad": 0, "narrow": 1}


@pytest.mark.parametrize("limit", [1, 4])
def test_a_run_of_the_first_few_questions_claims_no_win_and_flags_the_embedded_model(
    tmp_path, limit
):
    run = run_of(perfect(PAIRS.questions[:limit]), model="builtin/extractive")
    summary = write_routing_report(tmp_path, PAIRS, run)
    answer = " ".join(summary["answer"])
    assert summary["questions"] == limit
    assert "cannot be trusted" in answer and "cannot say which is better" in answer
    assert "no evidence about prompts or LLMs" in answer


def test_questions_without_a_kind_are_counted_and_not_scored(tmp_path):
    questions = [Question(id="a", question="Who?"), Question(id="b", question="Why?", kind="broad")]
    suite = make_suite("mine", "", questions)
    some = write_routing_report(tmp_path / "some", suite, run_of({"a": wide(1), "b": wide(3)}))
    assert (some["questions_without_kind"], some["accuracy"]["overall"]["questions"]) == (1, 1)
    none = write_routing_report(tmp_path / "none", suite, run_of({"a": wide(1)}))
    assert none["accuracy"] == {} and "cannot be scored" in none["answer"][0]


def test_a_run_of_another_suite_is_refused(tmp_path):
    with pytest.raises(InputError, match='"q9"'):
        write_routing_report(tmp_path, PAIRS, run_of({"q9": wide(1)}))


def test_a_questions_text_stays_text_in_the_report(tmp_path):
    question = Question(id="a", question="<b>x</b> | ![y](z)\n# w", kind="broad")
    write_routing_report(tmp_path, make_suite("mine", "", [question]), run_of({"a": None}))
    assert r"\<b\>x\</b\> \| !\[y\](z) # w |" in (tmp_path / "report.md").read_text("utf-8")


LAKES = [
    HumanStep(id=1, text="Which are the three largest lakes of Peru?"),
    *(
        HumanStep(id=n, text=f"What is the water depth of {lake}?", depends_on=(1,))
        for n, lake in enumerate(("Titicaca", "Junin", "Arapa"), start=2)
    ),
]
FIND = Step(id=1, text="Find the largest three lakes in Peru")


def depth_of_each(fan_out):
    return [FIND, Step(id=2, text="Water depth of {item}", depends_on=[1], fan_out=fan_out)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (depth_of_each(3), (1, 1, 1, 1)),
        (depth_of_each(1), (0, 1, 2 / 4, 1)),
        (depth_of_each(7), (0, 1, 1, 4 / 8)),
        ([FIND, FIND.model_copy(update={"id": 2})], (0, 0, 1 / 4, 1 / 2)),
        (wide(3), (1, 0, 0, 0)),
        (None, (0, 0, 0, 0)),
    ],
)
def test_steps_are_matched_one_to_one_with_peoples(steps, expected):
    assert tuple(score_steps(steps, LAKES).values()) == pytest.approx(expected)


def test_peoples_own_steps_route_the_public_questions_and_the_keyword_rule_is_no_straw_man(
    tmp_path, public_data
):
    suite = load_suite("routing")
    outlines = {q.id: [Step(**s.model_dump()) for s in q.human_steps] for q in suite.questions}
    summary = write_routing_report(tmp_path, suite, run_of(outlines))
    for kind in ("broad", "narrow"):
        assert summary["accuracy"][kind]["triage"]["estimate"] > 0.98
        assert summary["accuracy"][kind]["keywords"]["estimate"] > 0.86
        scores = summary["decomposition"][kind]
        assert min(scores["triage"].values()) > 0.99 > 0.5 > scores["unsplit"]["step_recall"]
