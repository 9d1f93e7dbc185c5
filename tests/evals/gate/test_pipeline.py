"""The command end to end: it runs the pipeline on a small invented suite."""

import re
import shutil
from pathlib import Path

import pytest

from evals.runs import load_run
from research_system.files import write_jsonl
from research_system.pipeline.render import ReportLayout
from research_system.tools.corpus import Corpus
from tests.support import world
from tests.support.openai_server import OpenAIServer, Response
from tests.support.policy import serve

NAMES = "Alder Birch Cedar Dogwood Elder Fir Ginkgo Hazel Ironwood Juniper Katsura Larch".split()  # noqa: SIM905
FEES = {name: f"{n + 1}.7%" for n, name in enumerate(NAMES)}


def write_suite(folder):
    folder.mkdir()
    pages = [world.page(name, f"The fee of {name} is {fee}.") for name, fee in FEES.items()]
    world.write_corpus(folder, pages)
    asked = [(NAMES * 2)[n : n + 3] for n in range(10)] + [[name] for name in NAMES[:2]]
    questions = (
        {
            "id": f"={n}",
            "question": f"Give the fee of {' and '.join(', '.join(names).rsplit(', ', 1))}.",
            "kind": "broad" if names[1:] else "narrow",
            "facts": [
                {"text": f"The fee of {s} is {FEES[s]}.", "subject": s, "values": [FEES[s]]}
                for s in names
            ],
        }
        for n, names in enumerate(asked)
    )
    write_jsonl(folder / "questions.jsonl", questions)
    return folder


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("gate") / "suite")


@pytest.fixture(scope="module")
def baseline(cli, suite):
    out = suite.parent / "baseline"
    cli("run", "--suite", suite, "--repeats", 1, "--max-usd", 0.3, "--out", out)
    assert load_run(out).scores.fact_recall.mean() > 0.9
    return out


@pytest.fixture
def today(cli):
    return lambda baseline, *more: cli("gate", "--baseline", baseline, "--json", *more)


@pytest.fixture
def small(cli, suite):
    def run(*more, questions=1):
        flags = ("--suite", suite, "--repeats", 1, "--limit", questions, "--out", "old")
        got = cli("run", *flags, *more)
        assert got.code == 0, got.err
        return "old"

    return run


@pytest.fixture
def other_code(monkeypatch):
    def edit():
        for module in ("evals.runs.describe", "evals.gate.candidate"):
            monkeypatch.setattr(f"{module}.code_hash", lambda: "edited")

    return edit


def edited(*prompts):
    Path("prompts").mkdir(exist_ok=True)
    for name in prompts:
        Path(f"prompts/{name}.md").write_text(f"Do the {name} step.\n\nBe brief.")
    return "--set", "prompts=prompts"


def changed(got):
    return {change["name"] for change in got.json["changes"]}


def test_unchanged_passes_and_is_not_run_twice(today, baseline):
    got = today(baseline)
    assert (got.code, got.json["verdict"], got.json["changes"]) == (0, "pass", [])
    calls = load_run(got.json["candidate"]).scores.model_calls.sum()
    assert got.json["model_calls"] == {"live": 0, "replayed": calls} and calls > 50
    assert "12 tasks, at most 0.3 USD each" in got.err
    assert "finished already" in today(baseline).err


def test_a_threshold_that_never_chooses_workers_blocks(today, baseline):
    got = today(baseline, "--set", "triage.min_subquestions=99")
    assert got.code == 1 and "route_correct is worse" in got.why
    assert changed(got) == {"triage.min_subquestions"}


def test_a_worker_time_limit_of_almost_nothing_blocks(today, baseline):
    got = today(baseline, "--set", "workers.max_seconds=0.000001")
    assert got.code == 1 and "fact_recall is worse" in got.why


def test_broken_search_ranking_blocks(today, baseline, monkeypatch):
    search = Corpus.search
    monkeypatch.setattr(Corpus, "search", lambda self, q, n: search(self, f"{q} fee", 99)[::-1][:n])
    got = today(baseline)
    assert got.code == 1 and "fact_recall is worse" in got.why


def test_reports_stripped_of_citations_block(today, baseline, monkeypatch):
    line = ReportLayout._cited
    monkeypatch.setattr(ReportLayout, "_cited", lambda *given: re.sub(r"\[\d+]", "", line(*given)))
    got = today(baseline)
    assert got.code == 1 and "citation_precision has become undefined" in got.why
    assert got.check("uncited_share")["outcome"] == "block"


def test_a_prompt_edit_under_the_embedded_model_is_inconclusive(today, small):
    Path("wide.toml").write_text("format_version = 1\nprimary = {usd = 1000.0}")
    old = small(questions=3)
    assert today(old, "--policy", "wide.toml", "--set", "seed=1").code == 0
    got = today(old, "--policy", "wide.toml", *edited("triage"))
    assert got.code == 3 and "triage.md: builtin/extractive reads no instructions" in got.why


def test_a_language_model_is_evidence_only_on_the_prompts_that_it_was_sent(today, small):
    state = {"status": 200}

    def reply(body):
        if state["status"] != 200:
            return Response({"error": {"message": "no"}}, state["status"])
        return serve(body)

    with OpenAIServer(reply) as server:
        settings = server.model(max_retries=0, actions="json")
        old = small(*(part for k, v in settings.items() for part in ("--set", f"model.{k}={v}")))
        got = today(old, *edited("triage", "agent", "json_actions", "condense", "repair"))
        assert "The most that this can spend is 1.00 USD" in got.err
        assert re.findall(r"(\w+)\.md", " ".join(got.json["lacking"])) == ["condense", "repair"]
        state["status"] = 401
        assert today(old).code == 0 and today(old, "--calls", "record").code == 2


def test_a_provider_that_is_down_is_inconclusive(today, baseline):
    with OpenAIServer(lambda body: Response({"error": {"message": "down"}}, 503)) as server:
        settings = server.model(max_retries=0).items()
        got = today(baseline, *(part for k, v in settings for part in ("--set", f"model.{k}={v}")))
    assert got.code == 3 and "provider" in got.why


def test_an_arm_of_a_comparison_passes_unchanged(cli, today, suite, other_code):
    cli("compare", "--suite", suite, "--repeats", 1, "--limit", 1, "--out", "both")
    assert today("both/multi").code == 0
    other_code()
    assert changed(today("both/multi")) == {"code"}


def test_a_triage_run_is_gated_on_its_routing(today, small):
    old = small("--stage", "triage", questions=12)
    assert today(old).code == 0
    assert today(old, "--set", "triage.min_subquestions=99").code == 1
    assert "stopped after triage" in today(old, "--set", "tools.hits=1").why


def test_a_line_taken_out_of_a_config_file_is_a_change(today, small):
    Path("team.toml").write_text("tools.hits = 3\nworkers.max_steps = 7")
    old = small("--config", "team.toml")
    assert today(old, "--config", "team.toml").code == 0
    Path("team.toml").write_text("tools.hits = 3")
    assert changed(today(old, "--config", "team.toml")) == {"workers.max_steps"}


def test_a_run_of_other_code_cannot_pass_its_defaults_off_as_flags(today, small, other_code):
    old = small("--set", "tools.hits=3", "--max-usd", 0.3)
    other_code()
    got = today(old)
    assert changed(got) == {"code", "tools.hits"} and "may be an edited default" in got.why
    assert not today(old, "--max-usd", 0.3).json["lacking"]


def test_an_accepted_baseline_keeps_its_flags_and_shows_edited_defaults(
    cli, today, tmp_path, monkeypatch, other_code
):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    write_suite(Path("suite"))
    flags = ("--limit", 1, "--repeats", 1, "--set", "tools.hits=3", *edited("plan"))
    cli("run", "--suite", "suite", "--out", "run", *flags)
    assert today("reports/base", "--candidate", "run", "--accept").code == 0
    files = {path.name: path.read_bytes() for path in Path("reports/base").iterdir()}
    assert not any(bytes(tmp_path) in text for text in files.values())
    assert b"\n'=0," in files["scores.csv"]

    monkeypatch.chdir(tmp_path)
    shutil.move("here", "clone")
    base = Path("clone/reports/base")
    assert today(base).code == 0
    assert today(base, "--accept").code == 0
    assert {path.name: path.read_bytes() for path in base.iterdir()} == files

    other_code()
    settings = "format_version = 1\n[settings]\nworkers.max_steps = 7\ntools.hits = 2"
    Path("clone/suite/suite.toml").write_text(settings)
    got = today(base)
    assert changed(got) == {"code", "workers.max_steps"}
    assert "tools.hits=3, and today's default is 2. That default was 5" in got.why
