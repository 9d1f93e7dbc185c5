"""What an evaluation makes of a fallback's answers."""

from pathlib import Path

from evals.gate.changes import changes
from evals.reporting.summary import summarize
from evals.runs import load_run
from evals.runs.folder import load_manifest
from research_system import Config
from tests.evals.gate.test_pipeline import write_suite
from tests.support.openai_server import OpenAIServer, error
from tests.support.paths import ROOT
from tests.support.policy import serve
from tests.support.synthetic import synthetic_run


def covered(every):
    return lambda scores: scores.assign(model_calls_fallback=(scores.index % every == 0) * 5)


def test_one_answer_by_a_fallback_keeps_a_run_from_passing(folder, gate):
    old, new = folder("old"), folder("new", covered(1_000))
    got = gate(old, new)
    assert got.code == 3 and "A fallback answered in 1 of the candidate's 240 tasks" in got.why
    assert "cannot be a baseline" in gate("kept", new, "--accept").err


def test_a_loss_blocks_only_if_it_is_not_the_fallbacks(folder, gate):
    old, loss = folder("old"), {"broad": -0.2, "narrow": -0.2}
    assert gate(old, folder("theirs", covered(1), **loss)).code == 3
    assert gate(old, folder("ours", covered(1_000), **loss)).code == 1


def test_a_comparison_cannot_tell_where_a_fallback_answered():
    multi = synthetic_run("multi", broad=0.2, narrow=0.2, model_calls_fallback=[3] + [0] * 119)
    summary = summarize(synthetic_run("single"), multi)
    verdicts = {name: found["verdict"] for name, found in summary["verdicts"].items()}
    assert verdicts == {"overall": "cannot_tell", "broad": "cannot_tell", "narrow": "better"}
    assert "a fallback model answered in 1 task" in summary["answer"][0]
    assert any("multi arm a fallback answered 3 model calls" in w for w in summary["warnings"])


def test_stored_runs_have_no_changed_setting():
    for file in (ROOT / "reports").rglob("manifest.json"):
        old = load_manifest(file.parent)
        config = Config.model_validate(old.config).model_dump(mode="json")
        assert "fallback" not in str(config)
        assert changes(old, old.model_copy(update={"config": config})) == []


def test_a_fallback_answers_through_inspect_and_under_the_gate(cli, tmp_path):
    def flags(section, settings):
        return [part for k, v in settings.items() for part in ("--set", f"{section}.{k}={v}")]

    def gate(baseline, *more):
        return cli("gate", "--baseline", baseline, "--json", *more)

    with OpenAIServer(serve) as first, OpenAIServer(serve) as second:
        run = ["run", "--suite", write_suite(tmp_path / "suite"), "--limit", 1, "--repeats", 1]
        run += flags("model", first.model(max_retries=0))
        run += flags("model.fallback", second.model("openai/other", input_price=2))
        assert cli(*run, "--out", "well").code == 0 and not second.requests
        assert load_manifest(Path("well")).prices["lead.fallback"]["input"] == 2
        same = gate("well")
        assert (same.code, same.json["changes"]) == (0, [])
        edited = gate("well", "--set", "model.fallback.temperature=1")
        assert edited.code == 3 and "the fallback openai/other" in edited.why

        first.handler = lambda body: error(503)
        assert "a fallback model answered" in cli(*run, "--out", "down").out
        [row] = load_run("down").scores.to_dict("records")
        assert (row["fact_recall"], row["model_errors"]) == (1, 1)
        assert row["model_calls_fallback"] == len(second.requests) == row["model_calls"] - 1

        live = gate("well", "--calls", "record")
        assert live.code == 3 and "A fallback answered in 1 of the candidate's" in live.why
    replayed = gate("down", "--calls", "replay")
    assert replayed.json["model_calls"] == {"live": 0, "replayed": row["model_calls"]}
    assert replayed.code == 3 and "A fallback answered in 1 of the candidate's" in replayed.why
