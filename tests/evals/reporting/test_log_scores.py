"""`research analyze` on the logs of other people's tasks."""

import math
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalError,
    EvalLog,
    EvalSample,
    EvalSpec,
    write_eval_log,
)
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver

CRASH, CANCELLED = "RuntimeError('no')", "CancelledError('Cancelled via cancel scope')"


def sample(number, scores, *, epoch=1, text=None, **more):
    if scores in (CRASH, CANCELLED):
        more["error"], scores = EvalError(message=scores, traceback="", traceback_ansi=""), {}
    scores = {name: Score(value=value) for name, value in scores.items()}
    asked = text or f"Question {number}"
    return EvalSample(id=number, epoch=epoch, input=asked, target="x", scores=scores, **more)


def log(name, samples, status="success", **config):
    dataset = EvalDataset(name="quiz", sample_ids=list({s.id for s in samples}))
    spec = EvalSpec(
        created="2026-01-01T00:00:00Z",
        task="quiz",
        model="none/none",
        dataset=dataset,
        config=EvalConfig(**config),
    )
    write_eval_log(EvalLog(eval=spec, status=status, samples=samples), name)
    return name


def graded(name, values, scorer="grade", **options):
    rows = (v if v in (CRASH, CANCELLED) else {scorer: v} for v in values)
    return log(name, [sample(n, row) for n, row in enumerate(rows, 1)], **options)


@pytest.mark.parametrize(
    "values",
    [["C", "C", "I", "N"], [True, True, False, False], [1, 1.0, 0, "0"], ["yes", "True", "no", 0]],
)
def test_the_only_scorer_is_the_metric_however_it_writes_its_values(cli, values):
    result = cli("analyze", graded("a.eval", "ICCC"), graded("b.json", values), "--json").json
    assert (result["metric"], result["estimate"], result["n_questions"]) == ("grade", -0.25, 4)
    assert (result["mcnemar"]["only_baseline"], result["mcnemar"]["only_candidate"]) == (2, 1)


def test_partial_credit_is_a_half(cli):
    result = cli("analyze", graded("a.json", "II"), graded("b.json", "PC"), "--json").json
    assert (result["estimate"], result["mcnemar"]) == (0.75, None)


@pytest.mark.parametrize("value", ["correct", [1, 0], math.inf])
def test_a_value_that_is_no_number_is_refused_and_not_taken_for_zero(cli, value):
    result = cli("analyze", graded("a.json", "CC"), graded("b.json", ["C", value]))
    assert result.code == 2 and "b.json, sample 2, epoch 1: grade is" in result.err


def test_several_metrics_are_listed_and_each_can_be_named(cli):
    def side(name, value, package=""):
        scores = {f"{package}match": value, "a": {"ok": value, "n": 3}, "b": {"n": 5, "why": "so"}}
        return log(name, [sample(1, scores), sample(2, scores)])

    sides = side("a.json", "I"), side("b.json", "C", "quiz/")
    for flags in ([], ["--metric", "accuracy"]):
        result = cli("analyze", *sides, *flags)
        assert result.code == 2 and "match, a.ok, a.n, b.n" in result.err
    for metric, estimate in (("match", 1), ("quiz/match", 1), ("ok", 1), ("a.ok", 1), ("b.n", 0)):
        assert cli("analyze", *sides, "--metric", metric, "--json").json["estimate"] == estimate
    assert "a.n or b.n" in cli("analyze", *sides, "--metric", "n").err


def test_epochs_are_repeats_of_one_question(cli):
    grades = {(1, 1): "C", (1, 2): "C", (1, 3): "I", (2, 1): "C", (2, 2): "I", (2, 3): "I"}
    samples = [sample(n, {"grade": grade}, epoch=epoch) for (n, epoch), grade in grades.items()]
    sides = graded("a.json", "II"), log("b.json", samples, epochs=3, epochs_reducer=["max"])
    result = cli("analyze", *sides, "--json").json
    assert (result["estimate"], result["n_questions"]) == (pytest.approx(0.5), 2)
    assert result["mcnemar"]["only_candidate"] == 1 and "use max" in result["notes"][0]


def test_a_crash_scores_zero_and_an_unscored_or_cancelled_sample_is_left_out(cli):
    old = graded("a.json", [{"ok": 1}] * 5)
    new = graded("b.json", [{"ok": 1}, CRASH, math.nan, {"ok": None}, CANCELLED], status="error")
    result = cli("analyze", old, new, "--json").json
    assert (result["estimate"], result["n_questions"]) == (-0.5, 2)
    assert result["left_out"]["baseline_only"] == 3
    assert "4 of 5 samples" in result["notes"][0] and "each scores 0" in result["notes"][1]


def test_a_crash_has_no_value_on_a_scale_whose_worst_is_unknown(cli):
    sides = graded("a.json", [9, 7, 8]), graded("b.json", [1, CRASH, 1])
    result = cli("analyze", *sides, "--json").json
    assert (result["estimate"], result["n_questions"]) == (-7.5, 2)
    assert "1 sample ended in an error; with no grade, each is left out" in result["notes"][0]


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_an_error_in_the_scorer_is_not_held_against_the_solver(cli, log_format):
    @solver
    def answer():
        async def solve(state, generate):
            assert state.sample_id != 1
            return state

        return solve

    @scorer([accuracy()])
    def grade():
        async def score(state, target):
            assert state.sample_id != 2
            return Score(value="C")

        return score

    samples = [Sample(f"Question {n}", target="x") for n in (1, 2, 3)]
    task = inspect_ai.Task(samples, solver=answer(), scorer=grade(), fail_on_error=False)
    inspect_ai.eval(task, None, display="none", log_dir="logs", log_format=log_format)
    result = cli("analyze", graded("a.json", "CCC"), "logs", "--json").json
    assert (result["estimate"], result["n_questions"]) == (-0.5, 2)


def test_shuffled_samples_are_paired_by_their_text(cli):
    shuffled = [(1, "Question 3", "I"), (2, "Question 1", "C"), (3, "Question 9", "I")]
    new = log("b.json", [sample(n, {"grade": grade}, text=text) for n, text, grade in shuffled])
    result = cli("analyze", graded("a.json", "CCI"), new, "--json").json
    assert (result["estimate"], result["n_questions"]) == (0, 2)
    assert "paired by text" in result["notes"][0]


def test_other_questions_are_refused_and_another_system_prompt_is_not(cli):
    def side(name, system, question):
        messages = [ChatMessageSystem(content=system), ChatMessageUser(content=question)]
        return log(name, [sample(1, {"grade": "C"}, text=messages, metadata={"group": ["x"]})])

    old = side("a.json", "Be brief.", "Why?")
    assert cli("analyze", old, side("b.json", "Be kind.", "Why?"), "--json").json["notes"] == []
    other = side("c.json", "Be brief.", "How?")
    assert "another question" in cli("analyze", old, other).err
    assert "wording" in cli("analyze", old, other, "--by-id", "--json").json["notes"][0]


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_a_log_that_was_cut_short_is_refused(cli, name):
    whole = Path(graded(name, "CI" * 20)).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    result = cli("analyze", name, name)
    assert result.code == 2 and f"{name}: not an Inspect log, or a damaged one" in result.err


def test_logs_of_older_releases_are_read(cli, public_data):
    unscored, whole, cancelled = sorted((public_data / "inspect_logs").glob("2025*"))
    result = cli("analyze", whole, whole, "--json").json
    # The accuracies that Inspect wrote into the two logs.
    assert (result["metric"], result["baseline_mean"], result["n_questions"]) == ("match", 0.8, 10)
    result = cli("analyze", whole, cancelled, "--json").json
    assert (result["candidate_mean"], result["n_questions"]) == (pytest.approx(2 / 3), 3)
    assert result["estimate"] == 0 and "did not finish" in result["notes"][0]
    assert "has no scores" in cli("analyze", unscored, whole).err
