"""Runs and the gate with an LLM judge: its card on first use, and the total cap."""

import json
import shutil
from pathlib import Path

import pytest

from evals.labels.calibration import LabelledSet, first_use
from evals.labels.calibration.labels import LabelledPair
from evals.runs import load_run
from research_system.errors import InputError
from tests.evals.gate.test_pipeline import write_suite
from tests.support.llm_judge import answer, shown
from tests.support.openai_server import OpenAIServer, error


def made_up_labels(name):
    rows = (
        LabelledPair(claim=f"Shop {n} is open.", evidence=f"Shop {n} is {state}.", label=label)
        for n, (state, label) in enumerate([("open", "yes"), ("shut", "no")] * 150)
    )
    task = "coverage" if name == "summhay" else "support"
    return LabelledSet(name, task, "this test", True, tuple(rows), fitted=True)


def no_labels(name):
    raise InputError("could not download it.")


@pytest.fixture
def server():
    with OpenAIServer(answer) as server:
        yield server


@pytest.fixture(autouse=True)
def _synthetic_card(tmp_path, monkeypatch):
    """In place of the folder's fixture: here the judge makes its own card."""
    monkeypatch.setenv("RESEARCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(first_use, "public_labels", made_up_labels)


@pytest.fixture
def run(cli, server, tmp_path):
    judge = [f"--set=judge.{key}={value}" for key, value in server.model().items()]
    flags = ("--suite", write_suite(tmp_path / "suite"), "--repeats", 1, *judge)
    return lambda out, *more: cli("run", *flags, "--out", out, *more)


def card(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["judge"]["card"]


def labels_judged(server):
    return sum("Shop" in str(item) for r in server.requests for item in shown(r.body))


def test_the_judge_is_measured_once_and_the_gate_can_then_decide(cli, run, server):
    first = run("base")
    assert first.code == 0 and "costs at most" in first.err and card("base")["valid"]
    assert labels_judged(server) > 200
    server.requests.clear()
    assert "no card" not in run("second", "--limit", 1).err and card("second") == card("base")
    shutil.rmtree("cache")
    got = cli("gate", "--baseline", "base", "--json")
    assert got.code == 0 and not labels_judged(server)


def test_a_run_goes_on_without_labels_and_the_next_one_tries_again(cli, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(first_use, "public_labels", no_labels)
        got = run("base")
    assert got.code == 0 and "could not download" in got.err
    assert card("base")["state"] == "missing"
    assert "first measured" not in run("base").err
    assert cli("gate", "--baseline", "base", "--out", "new").code == 0 and card("new")["valid"]
    assert run("base").code == 0 and card("base")["valid"]


def test_no_card_is_kept_from_a_measurement_that_the_provider_half_failed(run, server):
    server.handler = lambda body: error(500) if "Shop 1" in str(body) else answer(body)
    got = run("out", "--limit", 1, "--set=judge.max_retries=0", "--set=judge.batch_size=2")
    assert got.code == 0 and "the judge failed on" in got.err
    assert card("out")["state"] == "missing" and not Path("cache/cards").exists()


def test_a_run_that_stops_after_triage_measures_nothing(run, server):
    assert run("out", "--stage", "triage").code == 0 and not server.requests


@pytest.mark.parametrize("measured", [True, False])
def test_the_judge_stays_under_the_total_cap_and_the_run_resumes(
    cli, run, server, monkeypatch, measured
):
    with monkeypatch.context() as patch:
        patch.setattr(first_use, "public_labels", made_up_labels if measured else no_labels)
        run("base")
    shutil.rmtree("cache")
    server.requests.clear()
    server.handler = lambda body: answer(body, usage=(1_000, 7_800))  # 0.04 USD
    gate = ("gate", "--baseline", "base", "--out", "new", "--json")
    for _ in range(2):
        got = cli(*gate, "--max-total-usd", 0.3)
        assert got.code == 3 and "cap of 0.3 USD" in got.why and "judge's next call" in got.why
        assert 0.2 < len(server.requests) * 0.04 <= 0.3
    assert not Path("new/scores.csv").exists()
    assert cli(*gate, "--max-total-usd", 50).code == 0
    assert not load_run("new").scores[["facts_unjudged", "claims_unjudged"]].any(axis=None)
