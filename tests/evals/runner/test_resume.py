import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from evals.runner.planned import locked
from evals.runs.folder import load_run
from evals.runs.recording import write_recording
from tests.support.openai_server import error


def triaged(server):
    forms = (request.body.get("response_format", {}) for request in server.requests)
    return sum(form.get("json_schema", {}).get("name") == "triage" for form in forms)


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("stop", "code", "replaying"),
    [(signal.SIGKILL, -9, False), (signal.SIGINT, 130, False), (signal.SIGINT, 130, True)],
)
def test_an_interrupted_run_resumes_without_paying_twice(
    cli, suite, server, paid, stop, code, replaying
):
    command = ["run", "--suite", str(suite), "--repeats", "2", "--concurrency", "1", *paid]
    command += ["--judge", "lexical"]
    if replaying:
        write_recording(Path(), [])
        command += ["--recording", "."]
    working, fifth = server.handler, threading.Event()

    def hang_on_the_fifth_task(body):
        response = working(body)
        if triaged(server) == 5:
            fifth.set()
            response.delay = 600
        return response

    server.handler = hang_on_the_fifth_task
    start = [sys.executable, "-c", "from evals.cli import main; main()"]
    with subprocess.Popen(start + command, stderr=subprocess.PIPE, text=True) as process:
        reached = fifth.wait(240)
        process.send_signal(stop)
        said = process.communicate(timeout=120)[1]
    assert reached and process.returncode == code and "Traceback" not in said

    server.handler, server.requests = working, []
    result = cli(*command, "--json")
    assert "Resuming: 4 are finished" in result.err and triaged(server) == 2
    folder = Path(result.json["folder"])
    assert list(load_run(folder).scores.fact_recall) == [1, 1, 0.5, 0.5, 1, 1]
    logged = [len(read_eval_log(log).samples) for log in (folder / "logs").glob("*.eval")]
    assert logged == [6]


def test_a_refused_key_stops_the_run_and_keeps_what_was_finished(cli, suite, server, paid):
    working = server.handler
    server.handler = lambda body: error(401) if triaged(server) > 1 else working(body)
    command = ("run", "--suite", suite, "--repeats", 1, "--concurrency", 1, *paid)
    result = cli(*command)
    assert result.code == 2 and "Check the model's name" in result.err
    assert "FatalError" not in result.err
    assert triaged(server) == 2

    server.handler, server.requests = working, []
    assert cli(*command).code == 0 and triaged(server) == 2


def test_a_finished_run_is_not_run_again(cli, suite, server, paid):
    command = ("run", "--suite", suite, "--repeats", 1, "--out", "out", "--json", *paid)
    first, before = cli(*command).json, snapshot("out")
    server.requests.clear()
    assert cli(*command).json == first
    assert not server.requests and snapshot("out") == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-usd", 0.5], "max_usd was 1.0 and is now 0.5"),
        (["--set", "tools.hits=2"], "tools.hits was 5 and is now 2"),
        (["--limit", 2], "suite.questions"),
        (["--arm", "multi"], "arm was 'auto'"),
    ],
)
def test_a_folder_made_with_other_settings_is_refused_and_left_alone(cli, suite, flags, cause):
    command = ("run", "--suite", suite, "--repeats", 1, "--out", "out")
    assert cli(*command).code == 0
    before = snapshot("out")
    result = cli(*command, *flags)
    assert result.code == 2 and cause in result.err and snapshot("out") == before


def test_an_edited_page_is_another_setting(cli, suite):
    command = ("run", "--suite", suite, "--repeats", 1, "--out", "out")
    assert cli(*command).code == 0
    corpus = suite / "corpus.jsonl"
    corpus.write_text(corpus.read_text().replace("2.9%", "2.85%"))
    assert "suite.corpus_hash" in cli(*command).err


@pytest.mark.parametrize("command", ["run", "compare"])
def test_a_folder_with_other_files_is_refused(cli, suite, command):
    Path("out/single").mkdir(parents=True)
    Path("out/report.md").write_text("mine")
    result = cli(command, "--suite", suite, "--out", "out")
    assert result.code == 2 and snapshot("out") == {Path("out/report.md"): b"mine"}


def test_a_folder_that_another_command_holds_is_refused(cli, suite):
    with locked(Path("out")):
        result = cli("run", "--suite", suite, "--out", "out")
    assert result.code == 2 and "another command" in result.err


def test_a_run_from_a_later_release_is_refused_by_its_version(cli, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    result = cli("analyze", tmp_path, tmp_path)
    assert result.code == 2 and "upgrade" in result.err


def test_a_comparison_replays_another_arm_by_arm(cli, suite, server, paid):
    command = ("compare", "--suite", suite, "--repeats", 1, "--json", *paid)
    first = cli(*command, "--out", "old").json
    server.requests.clear()
    again = cli(*command, "--out", "new", "--recording", "old", "--no-record").json
    assert not server.requests and not Path("new/multi/recording.jsonl.xz").exists()
    assert (again["answer"], again["warnings"]) == (first["answer"], first["warnings"])
