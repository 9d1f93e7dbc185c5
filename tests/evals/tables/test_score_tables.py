import inspect_ai
import pandas as pd
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

from evals.reporting.analysis import analyze
from evals.runs.table import read_scores
from research_system.errors import InputError

OLD = pd.DataFrame({"question_id": ["007", "7", "NA"], "score": [0.5, 0.25, 1]})
NEW = OLD.assign(score=[1, 1, 0.5], eval=[{"name": "new"}] * 3)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("new.json", lambda file: NEW.to_json(file, orient="records")),
        ("new.json", lambda file: NEW.to_json(file, orient="table")),
        ("new.json", lambda file: NEW.to_json(file, orient="records", lines=True)),
        ("new.xlsx", lambda file: NEW.to_excel(file)),
    ],
)
def test_a_score_table_may_be_json_or_excel(tmp_path, name, write):
    OLD.to_csv(tmp_path / "old.csv")
    write(tmp_path / name)
    difference = analyze(tmp_path / "old.csv", tmp_path / name, "score").difference
    assert (difference.estimate, difference.n_questions) == (0.25, 3)


@pytest.mark.parametrize("missing", ["NA", "NaN", "n/a", "#N/A", "null"])
def test_a_missing_score_is_missing_however_it_is_written(tmp_path, missing):
    for name, last in (("old", "0"), ("new", missing)):
        (tmp_path / f"{name}.csv").write_text(f"question_id,score\na,0.5\nb,1\nNA,0\nd,{last}\n")
    assert analyze(tmp_path / "old.csv", tmp_path / "new.csv", "score").difference.n_questions == 3


def test_a_point_in_a_run_folder_always_marks_decimals(tmp_path):
    (file := tmp_path / "scores.csv").write_text("question_id,seconds\na,950\nb,1.234\n")
    with pytest.raises(InputError, match="decimals or thousands"):
        read_scores(file)
    (tmp_path / "manifest.json").write_text("{}")
    assert read_scores(file)["seconds"].tolist() == [950, 1.234]


def test_an_inspect_log_in_json_is_still_a_log(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    samples = [Sample(f"Question {n}", target="yes") for n in range(3)]
    task = inspect_ai.Task(samples, solver=[], scorer=includes())
    [log] = inspect_ai.eval(task, None, display="none", log_dir=str(tmp_path), log_format="json")
    file = tmp_path / log.location
    assert file.suffix == ".json" and analyze(file, file, "includes").difference.n_questions == 3


def test_the_repeats_of_a_question_have_one_kind(tmp_path):
    file = tmp_path / "scores.csv"
    rows = "question_id,repeat,kind\na,1,\na,2,broad\na,3,Ｂroad\nb,1,\nc,1,narrow\n"
    file.write_text(rows, "utf-8")
    assert read_scores(file)["kind"].fillna("").tolist() == [*["broad"] * 3, "", "narrow"]
    file.write_text(rows + "c,2,narow\n", "utf-8")
    with pytest.raises(InputError, match="row 7: kind is 'narow'; an earlier row"):
        read_scores(file)
