"""Changes that must not pass."""

import shlex
from pathlib import Path

import pytest
import yaml

from evals.labels.sample import open_sample
from evals.labels.store import Labeller, add_labels
from evals.runs import load_runs
from tests.evals.gate.project.files import append, edit, gate

ONE_STEP = "\n[single]\nmax_steps = 1\n"


def workflow_command():
    steps = yaml.safe_load(Path(".github/workflows/gate.yml").read_text())["jobs"]["gate"]["steps"]
    return shlex.split(next(step["run"] for step in steps if step.get("name") == "Gate"))[1:]


def test_the_workflows_command_reads_the_projects_files_and_says_so(project, cli):
    append("research.toml", ONE_STEP)
    got = cli(*workflow_command())
    assert got.code == 1 and "single.max_steps (15 to 1)" in got.out
    assert "Reading research.toml." in got.err and "Reading gate.toml." in got.err
    assert got.out.startswith("Verdict: block, because fact_recall is worse by")
    assert Path("runs/ci/verdict.md").read_text().startswith("## Verdict: block")


def test_the_files_are_found_from_another_folder(project, cli, tmp_path_factory, monkeypatch):
    append("research.toml", ONE_STEP)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert cli("gate", "--baseline", project / "baseline").code == 1


def test_bad_input_leaves_no_earlier_verdict_for_ci_to_post(project, cli):
    assert cli(*workflow_command()).code == 0
    assert {"verdict.md", "junit.xml"} <= {path.name for path in Path("runs/ci").iterdir()}
    append("gate.toml", "no such = line")
    assert cli(*workflow_command()).code == 2
    assert [path.name for path in Path("runs/ci").iterdir()] == ["run"]


def test_an_added_question_is_run_and_counted(project):
    append("questions.csv", "q99,In which year did Alderbeck open?,narrow,It opened in 1987.,,\r\n")
    got = gate()
    assert got.code == 0 and got.json["tasks"] == 41
    assert got.json["questions"] == {"compared": 40, "added": 1, "removed": 0, "regraded": 0}


@pytest.mark.parametrize(
    ("old", "new", "guard"),
    [
        ("STALE = False", "STALE = True", "forbidden_asserted"),
        ("PASTED = 0", "PASTED = 1", "report_tokens"),
    ],
)
def test_full_recall_does_not_excuse_stale_statements_or_padding(agent_project, old, new, guard):
    edit("agent.py", old, new)
    got = gate()
    assert got.code == 1 and got.check(guard)["outcome"] == "block"
    assert got.check("fact_recall")["estimate"] == 0


def test_a_metric_that_the_policy_names_and_the_run_lacks_is_no_pass(agent_project):
    assert gate().code == 0
    append("gate.toml", '[guards]\ntone = 0.1\n[metrics.tone]\nbetter = "higher"\n')
    got = gate()
    assert got.code == 3 and "The policy names tone" in got.why


def test_small_losses_are_held_to_the_last_release(agent_project, cli):
    edit("gate.toml", "0.10", "0.22")
    verdicts = []
    for lost in (3, 6, 9, 12):
        edit("agent.py", f"FORGOTTEN = {lost - 3}\n", f"FORGOTTEN = {lost}\n")
        got = gate()
        verdicts.append(got.json["verdict"])
        assert got.check("fact_recall")["outcome"] == "pass"
        assert gate("--candidate", got.json["candidate"], "--accept").code == 0
    assert verdicts[:2] == ["pass"] * 2 and verdicts[-1] == "block"
    assert got.check("p95_seconds")["outcome"] == "not_judged"
    assert got.check("fact_recall", "since the last release")["estimate"] == pytest.approx(-0.3)

    assert gate("--candidate", got.json["candidate"], "--accept", "--release").code == 0
    assert gate().code == 0
    past = cli("history", "baseline", "--json").json
    assert [run["metrics"]["fact_recall"]["estimate"] for run in past] == pytest.approx([1, 0.7])


def test_a_guard_that_fell_by_chance_is_not_called_a_pass(agent_project):
    edit("agent.py", "FORGOTTEN = 0", "FORGOTTEN = 1")
    got = gate()
    broad = got.check("fact_recall", "broad")
    assert broad["estimate"] < -broad["margin"] and broad["outcome"] == "not_shown_worse"
    shares = [c for c in got.json["checks"] if c["metric"] in ("fact_recall", "citation_precision")]
    assert all(0 <= check["baseline"] + check["bound"] <= 1 for check in shares)


def test_a_release_says_what_size_of_loss_its_labels_would_miss(agent_project):
    candidate = gate().json["candidate"]
    for folder in map(Path, ("runs/main", candidate)):
        sample = open_sample(folder, load_runs(folder))
        labels = {item.id: at >= 5 for at, item in enumerate(sample.items)}
        add_labels(sample, Labeller("test", "person"), labels)
    assert gate("--candidate", "runs/main", "--accept").code == 0
    notes = gate("--candidate", candidate, "--release").json["notes"]
    assert any("would block a loss of 0." in note and "miss a smaller" in note for note in notes)
