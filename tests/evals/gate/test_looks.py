from functools import partial
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log
from scipy.stats import ttest_rel

from benchmarks.gate import ONE, Case, simulate, smooth
from evals.gate.looks import batches
from evals.gate.measure import Measure
from evals.gate.pairs import pair_tables
from evals.gate.policy import load_policy
from evals.runs import load_run
from evals.suites.question import Question
from research_system.tools.corpus import Corpus
from tests.support.synthetic import synthetic_run


def questions(n, together=1):
    kinds = ["broad"] * (n // 2) + ["narrow"] * (n // 2)
    return [
        Question(id=f"{kind}{at}", question="?", kind=kind, group=f"g{at // together}")
        for at, kind in enumerate(kinds)
    ]


def test_every_look_has_both_kinds_in_their_share_and_the_seed_sets_the_order():
    added = batches(questions(150), seed=0)
    assert list(map(len, added)) == [10, 6, 6, 8, 15, 30]
    assert all(abs(2 * sum("broad" in name for name in ids) - len(ids)) <= 1 for ids in added)
    assert added == batches(questions(150), seed=0) != batches(questions(150), seed=1)


def test_a_group_is_one_unit_and_is_never_split():
    [ids] = batches(questions(60, together=3), seed=0)
    groups = {question.group for question in questions(60, together=3) if question.id in ids}
    assert (len(ids), len(groups)) == (30, 10)


def test_the_test_at_a_look_is_the_paired_t_test():
    old = synthetic_run("auto", 30).scores
    new = old.assign(fact_recall=old.fact_recall.to_numpy()[::-1] * 0.9)
    rule = next(load_policy().rules())
    means = [table.groupby("question_id").fact_recall.mean() for table in (old, new)]
    found = Measure(pair_tables(old, new, [rule]), rule, 1.0, 0).t_test
    assert found == pytest.approx(ttest_rel(*means, alternative="greater").pvalue)


def test_a_large_loss_is_blocked_early_and_no_change_is_not():
    lost = simulate(Case(ONE, partial(smooth, broad=0.2, narrow=0.2), repeats=(1, 1)), 50)
    same = simulate(Case(ONE, smooth, repeats=(1, 1)), 50)
    assert lost["block"] == 1 and lost["calls"] < 0.1
    assert same["block"] <= 0.08 and same["calls"] > 0.32


def test_the_command_stops_early_and_can_then_finish(cli, monkeypatch):
    assert cli("run", "--limit", 20, "--repeats", 1, "--out", "old").code == 0
    monkeypatch.setattr(Corpus, "search", lambda self, query, limit: [])
    got = cli("gate", "--baseline", "old", "--json")
    assert (got.code, got.json["tasks"]) == (1, 10) and "first 10 questions" in got.why
    assert got.json["stages"]["largest"] == "not_retrieved"
    [log] = Path(got.json["candidate"], "logs").glob("*.eval")
    assert len(read_eval_log(log, header_only=True).results.early_stopping.early_stops) == 10
    whole = cli("gate", "--baseline", "old", "--json", "--no-early-stop")
    assert whole.code == 1 and "Resuming: 10 are finished" in whole.err
    assert len(load_run(whole.json["candidate"]).scores) == 20
