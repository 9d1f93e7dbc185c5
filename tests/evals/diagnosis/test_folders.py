import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evals.diagnosis import diagnose
from evals.diagnosis.folders import diagnose_each
from evals.runs.traces import read_traces, write_traces
from research_system import InputError
from research_system.files import write_jsonl

FEE = "Alder charges a fee of 2.9%."


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A run whose suite has since moved."""
    home = tmp_path_factory.mktemp("home")
    (suite := home / "suite").mkdir()
    facts = [FEE, "Alder was founded in 1987."]
    write_jsonl(suite / "corpus.jsonl", [{"url": "notes:alder", "text": FEE}])
    write_jsonl(suite / "questions.jsonl", [{"id": "q", "question": "Alder fee?", "facts": facts}])
    research = Path(sys.executable).with_name("research")
    command = [research, "run", "--suite", suite, "--repeats", "1", "--out", home / "run"]
    subprocess.run(command, check=True, capture_output=True)
    suite.rename(home / "moved")
    return home


@pytest.fixture
def copy(home, tmp_path):
    return shutil.copytree(home / "run", tmp_path / "copy")


@pytest.mark.parametrize("place", ["moved", "moved/corpus.jsonl"])
def test_a_moved_suite_is_asked_for_and_then_used(home, place):
    with pytest.raises(InputError, match=r"is not there.*--suite"):
        diagnose(home / "run")
    assert diagnose(home / "run", suite=home / place).stages["source_wrong"] == 1


def test_other_pages_than_the_runs_are_refused(home, tmp_path):
    write_jsonl(tmp_path / "corpus.jsonl", [{"url": "notes:alder", "text": "Alder is free."}])
    with pytest.raises(InputError, match="other pages"):
        diagnose(home / "run", suite=tmp_path)


def test_a_changed_checklist_does_not_pass_for_a_stages_loss(home, copy):
    [row] = read_traces(copy)
    question = row.question.model_copy(update={"facts": row.question.facts[:1]})
    write_traces(copy, [row.model_copy(update={"question": question, "recalled": [True]})])
    with pytest.raises(InputError, match="q has another question or checklist"):
        list(diagnose_each([home / "run", copy], home / "moved"))


def test_a_changed_judge_does_not_pass_for_a_stages_loss(home, copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["judge"]["version"] = "another"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="another judge"):
        list(diagnose_each([home / "run", copy], home / "moved"))
