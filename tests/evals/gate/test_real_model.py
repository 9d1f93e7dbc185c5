"""The gate on the recordings of SmolLM2-1.7B-Instruct that docs/reference/models.md describes."""

from pathlib import Path

import pandas as pd
import pytest

from evals.runs import load_run
from evals.runs.traces import read_traces
from tests.support.paths import ROOT

KEPT = ROOT / "reports/smollm2"
DAMAGED = ("--set", f"prompts={KEPT / 'damaged-prompt'}")


@pytest.fixture
def replay(cli):
    def call(baseline, *more):
        return cli("gate", "--baseline", KEPT / baseline, "--calls", "replay", "--json", *more)

    return call


def test_todays_triage_prompt_passes(replay):
    got = replay("triage")
    assert got.code == 0 and got.json["tasks"] == 150, got.why
    assert got.json["model_calls"]["live"] == 0


def test_the_damaged_triage_prompt_blocks(replay):
    got = replay("triage", *DAMAGED, "--recording", KEPT / "damaged/recording.jsonl.xz")
    assert got.code == 1 and "route_correct" in got.why
    assert got.json["model_calls"]["live"] == 0 and not got.json["lacking"]


@pytest.mark.parametrize("arm", ["single", "multi"])
def test_most_questions_end_in_a_verified_cited_claim(replay, arm):
    got = replay(arm)
    # Six questions cannot prove a margin, so the verdict is not asked for.
    assert got.json["model_calls"]["live"] == 0 and not got.json["lacking"], got.why
    folder = Path(got.json["candidate"])
    reports = [row.report for row in read_traces(folder)]
    cited = [any(claim.verified and claim.finding_ids for claim in r.claims) for r in reports]
    assert len(cited) == 6 and sum(cited) >= 4
    kept = pd.read_csv(KEPT / arm / "scores.csv")
    assert load_run(folder).scores["fact_recall"].tolist() == pytest.approx(kept["fact_recall"])
