from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

HEADER = "question_id,repeat,fact_recall,passed\n"
OLD = HEADER + "007,1,0.5,0\n7,1,0.25,0\nNA,1,1,1\n"
NEW = HEADER + "007,1,1,1\n7,1,1,1\nNA,1,0.5,0\n"


def analyze(cli, old, new, *flags):
    Path("old.csv").write_bytes(old.encode())
    Path("new.csv").write_bytes(new.encode())
    return cli("analyze", "old.csv", "new.csv", "--json", *flags)


@pytest.mark.parametrize(
    "saved",
    [
        NEW,
        "\ufeff" + NEW.replace("\n", "\r\n"),
        NEW.replace(",", ";").replace(".", ","),
        NEW.replace(",", "\t"),
        NEW.replace("question_id", " Question ID").replace("\n", ",\n\n"),
    ],
)
def test_the_difference_is_candidate_minus_baseline_however_it_was_saved(cli, saved):
    result = analyze(cli, OLD, saved).json
    assert (result["estimate"], result["n_questions"]) == (0.25, 3)
    assert result["low"] < 0.25 < result["high"] and result["p_value"] > 0.05
    assert (result["mcnemar"]["only_baseline"], result["mcnemar"]["only_candidate"]) == (1, 2)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (NEW.replace("0.5", "half"), "new.csv, row 4"),
        (NEW + "9,1", "new.csv, row 5"),
        (NEW + "7,1,0,0\n", "new.csv"),
        (NEW.replace("question_id", "id"), "no question_id column"),
        (NEW.replace("fact_recall", "recall"), "fact_recall"),
        (HEADER, "no rows"),
    ],
)
def test_a_broken_table_is_refused_with_the_place(cli, broken, cause):
    result = analyze(cli, OLD, broken)
    assert (result.code, result.out) == (2, "") and cause in result.err


def test_mcnemar_is_on_the_metric_where_that_is_passed_or_failed(cli):
    old, new = (table.replace("passed", "correct") for table in (OLD, NEW))
    assert analyze(cli, old, new, "--metric", "correct").json["mcnemar"]["only_candidate"] == 2
    assert analyze(cli, old, new).json["mcnemar"] is None


def test_a_folder_its_table_and_its_log_give_the_same_result(cli, suite):
    assert cli("run", "--suite", suite, "--out", "a").code == 0
    assert cli("run", "--suite", suite, "--out", "b", "--max-usd", 0.004).code == 0
    [log] = Path("b/logs").glob("*.eval")
    results = [cli("analyze", "a", b, "--json").json for b in ("b", "b/scores.csv", log)]
    assert len({(r["estimate"], r["low"], r["high"]) for r in results}) == 1
    assert results[0]["estimate"] < 0 and "differ in their cap" in results[0]["notes"][-1]


def test_runs_that_give_one_id_to_different_questions_are_not_paired(cli, suite):
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "a").code == 0
    questions = suite / "questions.jsonl"
    questions.write_text(questions.read_text().replace("fee of Alder.", "home of Birch."))
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "b").code == 0
    assert cli("analyze", "a", "b", "--json").json["questions"]["compared"] == 2
    result = cli("analyze", *sorted(Path().glob("?/logs/*.eval")))
    assert result.code == 2 and "another question" in result.err


def test_runs_graded_against_different_checklists_say_so(cli, suite):
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "a").code == 0
    questions = suite / "questions.jsonl"
    questions.write_text(questions.read_text().replace("9.9%", "8.8%"))
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "b").code == 0
    logs = sorted(Path().glob("?/logs/*.eval"))
    for sides, said in ((("a", "b"), "graded again on 1 question"), (logs, "The runs differ")):
        notes = " ".join(cli("analyze", *sides, "--json").json["notes"])
        assert said in notes and "no evidence about prompts" in notes


def test_a_sample_that_crashed_in_another_tasks_log_scores_zero(cli):
    def log(crashes):
        @solver
        def answer():
            async def solve(state, generate):
                assert state.sample_id not in crashes
                state.output.completion = "yes"
                return state

            return solve

        samples = [Sample(f"Question {n}", target="yes", id=n) for n in range(1, 5)]
        task = inspect_ai.Task(samples, solver=answer(), scorer=includes(), fail_on_error=False)
        return inspect_ai.eval(task, model="builtin/extractive", display="none")[0].location

    result = cli("analyze", log([]), log([2]), "--metric", "includes", "--json").json
    assert (result["estimate"], result["n_questions"]) == (-0.25, 4)


def test_a_metric_is_found_by_its_header_as_typed(cli):
    old, new = (table.replace("fact_recall", "My Score") for table in (OLD, NEW))
    assert analyze(cli, old, new, "--metric", "My Score").json["estimate"] == 0.25


def test_a_file_that_is_no_log_is_refused(cli):
    Path("x.eval").write_text("hello")
    Path("x.json").write_text("{}")
    for name in ("x.eval", "x.json", "missing"):
        result = cli("analyze", name, name)
        assert result.code == 2 and name in result.err


def test_a_point_groups_thousands_in_a_table_with_decimal_commas(cli):
    old = "question_id,fact_recall,tokens\na,0.5,100000\nb,1,900\n"
    new = "question_id;fact_recall;tokens\na;0,5;119.000\nb;1;1.900\n"
    assert analyze(cli, old, new, "--metric", "tokens").json["estimate"] == 10_000
