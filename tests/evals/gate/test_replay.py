"""The gate on recordings of a simulated model, which reads its prompts."""

import json
import lzma
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from evals.runs import load_run
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus
from tests.evals.gate.test_pipeline import write_suite
from tests.support import simulated
from tests.support.openai_server import OpenAIServer, error

KEY = "sk-not-a-real-key-0123456789"


@pytest.fixture(scope="module")
def running():
    with OpenAIServer(simulated.serve) as server:
        yield server


@pytest.fixture(scope="module")
def recorded(cli, running, tmp_path_factory):
    here = tmp_path_factory.mktemp("replay")
    settings = running.model(simulated.NAME, api_key_env="SIMULATED_KEY", max_retries=0)
    sets = [part for key, value in settings.items() for part in ("--set", f"model.{key}={value}")]
    flags = ("--suite", write_suite(here / "suite"), "--repeats", 1, "--max-usd", 0.2, *sets)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMULATED_KEY", KEY)
        assert cli("run", *flags, "--out", here / "run").code == 0
    assert (
        cli("gate", "--baseline", here / "base", "--candidate", here / "run", "--accept").code == 0
    )
    return here


@pytest.fixture
def server(running, recorded):
    running.requests.clear()
    return running


@pytest.fixture
def today(cli, recorded, server, monkeypatch):
    monkeypatch.setenv("SIMULATED_KEY", KEY)
    return lambda *more: cli("gate", "--baseline", recorded / "base", "--json", *more)


def prompt(name, text):
    Path("prompts").mkdir(exist_ok=True)
    Path(f"prompts/{name}.md").write_text(text)
    return "--set", "prompts=prompts"


def steps_sent(server):
    forms = (request.body.get("response_format", {}) for request in server.requests)
    return [form.get("json_schema", {}).get("name", "agent") for form in forms]


def test_unchanged_passes_with_no_key_and_no_call(today, recorded, server, monkeypatch):
    monkeypatch.delenv("SIMULATED_KEY")
    got = today()
    assert got.code == 0 and got.json["identical"] and not server.requests
    assert "is simulated" in " ".join(got.json["notes"])
    old, new = load_run(recorded / "run"), load_run(got.json["candidate"])
    assert got.json["model_calls"] == {"live": 0, "replayed": old.scores.model_calls.sum()}
    assert (old.reports, old.claims) == (new.reports, new.claims)
    apart = ["seconds", "model_calls_replayed"]
    assert old.scores.drop(columns=apart).equals(new.scores.drop(columns=apart))


def test_a_recording_holds_no_key_and_no_address(recorded):
    text = lzma.decompress((recorded / "base/recording.jsonl.xz").read_bytes()).decode()
    assert "The fee of Alder" in text and KEY not in text and "127.0.0.1" not in text


def test_an_unrecorded_prompt_edit_is_inconclusive(today, server, monkeypatch):
    edit = prompt("synthesize", Prompts()["synthesize"] + "\n\nBe brief.")
    got = today(*edit, "--calls", "replay")
    assert got.code == 3 and "12 of 12 tasks need a call" in got.why and "synthesize" in got.why
    monkeypatch.delenv("SIMULATED_KEY")
    assert "not set" in today(*edit).why and not server.requests


def test_a_synthesis_edit_reuses_all_the_research(today, server, recorded):
    got = today(*prompt("synthesize", Prompts()["synthesize"] + "\n\nBe brief."))
    old, new = (load_run(folder).scores for folder in (recorded / "run", got.json["candidate"]))
    # At the cap, a longer prompt leaves less for the research.
    live = (new.model_calls - new.model_calls_replayed)[old.hit_cap == 0]
    assert steps_sent(server).count("synthesize") == 12 and set(live) == {1} and len(live) >= 6
    assert got.check("fact_recall")["estimate"] == 0 and not got.json["lacking"]


def test_a_threshold_reruns_only_the_questions_whose_route_changed(today, server):
    scores = load_run(today("--set", "triage.min_subquestions=4").json["candidate"]).scores
    live = scores.model_calls - scores.model_calls_replayed
    assert list(live > 0) == list(scores.kind == "broad") and "triage" not in steps_sent(server)


@pytest.mark.parametrize(
    ("name", "text", "stage"),
    [
        ("agent", "Research the brief. Note findings in your own words.", "not_extracted"),
        ("synthesize", "Write a short, fluent report as JSON.", "dropped_by_lead"),
    ],
)
def test_a_damaged_prompt_blocks_and_its_stage_is_named(today, name, text, stage):
    got = today(*prompt(name, text))
    assert got.code == 1 and "fact_recall is worse" in got.why
    assert got.json["stages"]["largest"] == stage


def test_replay_does_not_hide_broken_search(today, monkeypatch):
    monkeypatch.setattr(Corpus, "search", lambda self, query, limit: [])
    got = today()
    assert got.code == 1 and got.json["stages"]["largest"] == "not_retrieved"
    assert "other rules" not in got.out
    monkeypatch.setattr("evals.gate.stages.rules_hash", lambda: "edited")
    assert "other rules" in today().out


def test_replay_does_not_hide_a_tighter_time_limit(today):
    assert today("--set", "workers.max_seconds=0.000001").code == 1


def test_a_new_address_that_was_never_called_is_inconclusive(today, server):
    got = today("--set", f"model.api_base={server.url}/")
    assert got.code == 3 and "every call was replayed" in got.why


def test_another_model_version_replays_nothing(today):
    assert today("--set", "model.version=2").code == 2
    got = today("--set", "model.version=b", "--calls", "replay")
    assert got.code == 3 and "triage: 12" in got.why


def test_the_whole_gate_stays_under_its_cap_and_resumes(today, server):
    flags = ("--calls", "record", "--out", "out")
    got = today(*flags, "--max-total-usd", 0.22)
    assert got.code == 3 and "cap of 0.22 USD" in got.why and 0 < got.json["tasks"] < 12
    assert today(*flags, "--max-total-usd", 0.22).json["tasks"] == got.json["tasks"]
    assert today(*flags).code == 0 and steps_sent(server).count("triage") == 12
    assert load_run("out").scores.usd[: got.json["tasks"]].sum() <= 0.22


def test_what_a_stopped_run_paid_for_can_be_replayed(today, server):
    first = today("--set", "seed=1", "--max-total-usd", 0.22, "--out", "stopped")
    second = today("--set", "seed=1", "--recording", "stopped")
    assert second.json["model_calls"]["replayed"] == first.json["model_calls"]["live"] > 0
    assert steps_sent(server).count("triage") == 12


def test_a_task_that_was_cut_off_still_counts_against_the_cap(today, server, monkeypatch):
    def refusing(body):
        return error(401) if len(server.requests) > 3 else simulated.serve(body)

    monkeypatch.setattr(server, "handler", refusing)
    assert today("--calls", "record", "--max-total-usd", 0.2).code == 2
    got = today("--calls", "record", "--max-total-usd", 0.2)
    assert got.code == 3 and "cap of 0.2 USD" in got.why


def test_replayed_calls_do_not_count_against_the_cap(today):
    assert today("--max-total-usd", 0).code == 0


def test_a_damaged_recording_is_named(today):
    Path("cut.xz").write_bytes(lzma.compress(b'{"format_version": 1}\n')[:-9])
    Path("later.xz").write_bytes(lzma.compress(b'{"format_version": 2}\n'))
    assert "cut.xz: the file is cut short" in today("--recording", "cut.xz").err
    assert "upgrade" in today("--recording", "later.xz").err


def test_a_replayed_gate_leaves_a_log_that_inspect_scores_alike(cli, suite):
    cli("run", "--suite", suite, "--repeats", 1, "--out", "old")
    got = cli("gate", "--baseline", "old", "--calls", "replay", "--out", "new", "--json")
    [path] = Path(got.json["candidate"], "logs").glob("*.eval")
    command = [Path(sys.executable).with_name("inspect"), "score", path, "--action", "overwrite"]
    done = subprocess.run([*command, "--output-file", "again.eval"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    first, again = (
        {
            (s.id, name.rpartition("/")[2]): json.dumps(score.value)
            for s in log.samples
            for name, score in s.scores.items()
        }
        for log in map(read_eval_log, (path, "again.eval"))
    )
    assert first == again and len(first) == 3 * 5
