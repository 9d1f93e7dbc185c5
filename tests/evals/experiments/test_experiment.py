from pathlib import Path

import numpy as np
import pytest

from evals.experiments.spec import read_experiment
from evals.experiments.summary import choose_verdict
from evals.stats import holm
from tests.support.paths import ROOT

FILE = """format_version = 1
title = "<b>Caps</b>"
suite = "suite"
repeats = 2
[sweep]
setting = "budget.max_usd"
values = [0.25, 0.5]
[arms.one]
mode = "single"
[arms.team]
mode = "multi"
"""


@pytest.fixture
def file(suite):
    path = suite.parent / "caps.toml"
    path.write_text(FILE)
    return path


def test_arms_pay_once_for_a_call_resume_for_nothing_and_serve_as_a_pilot(cli, file, server, paid):
    command = ("experiment", file, *paid, "--out", "out", "--json")
    assert cli(*command, "--dry-run").json == {"tasks_left": 24, "max_usd": 9.0}
    assert not server.requests and not Path("out").exists()

    first = cli(*command)
    summary = first.json
    assert "can spend is 9.00 USD" in first.err.splitlines()[0]
    live = [arm["model_calls"] - arm["model_calls_replayed"] for arm in summary["arms"]]
    assert sum(live) == len(server.requests)
    assert live[1] > 0 and live[2:] == [0, 0]
    rows = summary["comparisons"]
    assert [(r["candidate"], r["baseline"], r["value"], r["verdict"]) for r in rows] == [
        ("team", "one", cap, "cannot_tell") for cap in (0.25, 0.5)
    ]
    assert [r["p_holm"] for r in rows] == holm([r["difference"]["p_value"] for r in rows])
    assert "&lt;b&gt;Caps" in Path("out/report.html").read_text()

    Path("out/arms/team@0.5/scores.csv").unlink()
    assert cli(*command).json["comparisons"] == rows
    assert sum(live) == len(server.requests)

    pilot = ("plan", "out/arms/one@0.5", "--reports-per-day", 1_000)
    [forecast] = cli(*pilot, "--json").json["forecasts"]
    spent = summary["arms"][2]["slices"]["overall"]["usd"]["estimate"]
    assert forecast["usd_per_day"] == pytest.approx(1_000 * spent, rel=0.02)
    refused = cli(*pilot, "--set", "tools.hits=3")
    assert refused.code == 2 and "only a run can show" in refused.err

    file.write_text(FILE + "[arms.routed]\n")
    assert cli(*command, "--dry-run").json == {"tasks_left": 12, "max_usd": 4.5}

    file.write_text(FILE + "settings.tools.hits = 2\n")
    changed = cli(*command)
    assert changed.code == 2 and "tools.hits" in changed.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace("format_version = 1", ""), "add format_version"),
        (FILE + "settings.tools.hit = 2", "arms.team: tools.hit is not a setting"),
        (FILE + "tools.hits = 2", "goes under `settings`"),
        (FILE + 'settings.judge.name = "nli"', "scored alike"),
        (FILE + "settings.budget.max_usd = 1", "the sweep varies"),
        (FILE + 'against = "two"', "name an arm above"),
        (FILE.replace("multi", "single"), "is the same as"),
        (FILE.replace("arms.team", 'arms."../x"'), "a name is"),
        (FILE.replace("0.5]", "0.25]"), "twice"),
    ],
)
def test_a_slip_in_any_arm_is_named_before_anything_runs(cli, file, text, cause):
    file.write_text(text)
    refused = cli("experiment", file, "--out", "out")
    assert refused.code == 2 and cause in refused.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("estimate", "half", "p_holm", "higher", "verdict"),
    [
        (0.06, 0.03, 0.01, True, "better"),
        (0.06, 0.05, 0.2, True, "cannot_tell"),
        (0.03, 0.01, 0.01, True, "better_by_less"),
        (0.02, 0.015, 0.2, True, "no_gain"),
        (-0.06, 0.03, 0.01, True, "worse"),
        (-0.06, 0.03, 0.01, False, "better"),
    ],
)
def test_a_gain_needs_the_margin_and_the_corrected_test(estimate, half, p_holm, higher, verdict):
    found = {"estimate": estimate, "low": estimate - half, "high": estimate + half, "doubts": []}
    assert choose_verdict(found, p_holm, 0.05, higher) == verdict


def test_eighteen_comparisons_of_equal_arms_find_something_one_time_in_twenty():
    draws = np.random.default_rng(0).random((4_000, 18))
    assert np.mean([min(holm(row)) < 0.05 for row in draws]) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(("name", "pairs"), [("ladder", 5), ("budget-sweep", 6)])
def test_the_shipped_experiments_are_valid(name, pairs):
    path = ROOT / "experiments" / f"{name}.toml"
    assert len(read_experiment(path).pairs) == pairs
