"""Ordinary edits to a project, after which its baseline must still serve."""

import lzma
import shutil
from pathlib import Path

import pytest

from tests.evals.gate.project.files import accept, append, commit, edit, gate, git
from tests.support.paths import ROOT

V1 = ROOT / "tests/evals/runs/v1"
SECRET = "Maren Tolliver"


def counts(got):
    return tuple(got.json["questions"].values())


def test_an_edited_fact_regrades_the_baseline(project, cli):
    edit("questions.csv", "Alderbeck opened in 1987.", "Alderbeck opened in 1988.")
    got = gate()
    assert got.code == 0 and counts(got) == (40, 0, 0, 1)
    recall = got.check("fact_recall")
    assert recall["baseline"] == recall["candidate"] == pytest.approx(39 / 40)

    for old in ("baseline", "runs/main"):
        analysed = cli("analyze", old, got.json["candidate"], "--json")
        assert analysed.json["estimate"] == 0 and counts(analysed) == (40, 0, 0, 1)


def test_removed_and_reworded_questions_are_counted(project):
    edit("questions.csv", "When did Alderbeck open?", "In which year did Alderbeck open?")
    lines = Path("questions.csv").read_bytes().splitlines(keepends=True)
    Path("questions.csv").write_bytes(b"".join(x for x in lines if not x.startswith(b"q03,")))
    got = gate()
    assert got.code == 0 and counts(got) == (38, 1, 2, 0)


def test_an_edited_document_is_named(project):
    append("documents/garrowby.txt", "\nThe shop sells postcards.\n")
    got = gate()
    assert got.code == 0 and counts(got) == (40, 0, 0, 0)
    assert any("garrowby.txt new or edited" in note for note in got.json["notes"])


@pytest.fixture
def new_judge(monkeypatch):
    def bump():
        monkeypatch.setattr("evals.grading.VERSION", 99)
        monkeypatch.setattr("evals.runs.regrading.VERSION", 99)

    return bump


@pytest.mark.parametrize("made", ["project", "agent_project"])
def test_new_grading_regrades_every_report_and_still_sees_a_loss(made, request, new_judge):
    request.getfixturevalue(made)
    new_judge()
    got = gate()
    assert got.code == 0 and counts(got) == (40, 0, 0, 40)
    assert {check["estimate"] for check in got.json["checks"]} <= {0, None}
    append("research.toml", "\n[single]\nmax_steps = 1\n")
    edit("agent.py", "FORGOTTEN = 0", "FORGOTTEN = 20")
    assert gate().code == 1


def test_a_released_baseline_is_rebuilt_from_its_recording(cli):
    shutil.copytree(V1, ".", dirs_exist_ok=True)
    got = gate()
    compared, _, _, regraded = counts(got)
    assert "only its fact recall was graded again" in got.out
    assert got.check("fact_recall")["estimate"] == 0 and regraded == compared > 0

    Path("baseline/recording.jsonl.xz").unlink()
    refused = gate()
    command = "research gate --baseline baseline --accept"
    assert refused.code == 2 and refused.err.rstrip().endswith(command)
    assert cli(*command.split()[1:]).code == 0
    assert gate().code == 0


def text_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    read = ((lzma.decompress if f.suffix == ".xz" else bytes)(f.read_bytes()) for f in files)
    return b"".join(read).decode()


def test_text_that_the_repository_lacks_stays_out_of_the_baseline(project, new_judge):
    edit("suite.toml", "generated = true", "generated = false")
    commit()
    accept(out="runs/tracked")
    assert SECRET in text_in("baseline")

    git("rm", "-r", "--cached", "documents")
    append(".gitignore", "/documents/\n")
    shutil.rmtree("baseline")
    commit()
    assert "does not track all of documents" in accept(out="runs/private").err
    assert SECRET not in text_in("baseline")
    new_judge()
    got = gate()
    assert got.code == 0 and got.json["model_calls"]["live"] == 0 and counts(got)[3] == 40


def test_history_shows_runs_in_order_with_their_commits(project, cli):
    first = git("rev-parse", "HEAD").strip()
    append("research.toml", "\n[single]\nmax_steps = 1\n")
    commit()
    accept(out="runs/later")
    runs = cli("history", "runs", "--json").json
    assert [run["commit"] for run in runs] == [first, git("rev-parse", "HEAD").strip()]
    before, after = (run["metrics"]["fact_recall"] for run in runs)
    assert before["estimate"] == 1 and after["low"] < after["estimate"] < after["high"] < 0.5
    assert first[:7] in cli("history", "runs").out
    assert Path("runs/history.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["alderbeck.md", "alderbeck-2027.md"])
def test_a_fact_that_changed_with_its_document_cannot_lower_the_baseline(project, name):
    edit("questions.csv", "opened in 1987", "opened in 1988")
    edit("documents/alderbeck.md", "1987", "1988")
    Path("documents/alderbeck.md").rename(f"documents/{name}")
    got = gate()
    assert counts(got) == (39, 1, 1, 0) and got.check("fact_recall")["baseline"] == 1


def test_a_run_is_diagnosed_from_another_folder(project, cli, monkeypatch):
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    assert cli("diagnose", "../runs/main", "--json").json["judged"] == 64
