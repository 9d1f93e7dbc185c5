from collections import Counter
from itertools import islice

import pytest

from evals.labels.order import chances, draw_order
from evals.labels.sample import open_sample
from evals.runs import load_runs
from tests.evals.labels.folders import write_run


def test_a_hundred_distinct_claims_are_drawn_across_arms(comparison, draw):
    claims = [row["claim"] for row in draw(comparison)]
    assert len(set(claims)) == len(claims) == 100
    assert 35 <= sum("multi" in claim for claim in claims) <= 65


def test_the_sheet_does_not_depend_on_the_verdicts(tmp_path, draw):
    one, other = (write_run(tmp_path / str(v), "single", supported=v) for v in (True, False))
    assert draw(one) == draw(other)


def test_a_place_in_the_order_says_nothing_of_the_arm_however_many_claims_each_has():
    arms = {"single": [f"s{n}" for n in range(10)], "multi": [f"m{n}" for n in range(60)]}
    orders = [[arm for arm, _ in islice(draw_order(arms, seed), 6)] for seed in range(400)]
    for at in range(5):
        assert sum(order[at] == "multi" for order in orders) == pytest.approx(200, abs=35)
        assert sum(order[at] == order[at + 1] for order in orders) == pytest.approx(200, abs=35)


def test_within_an_arm_a_shared_or_repeated_claim_is_as_likely_as_any():
    arms = {"single": ["shared", "s"], "multi": ["shared", *["repeated"] * 3, "a", "b"]}
    firsts = Counter(
        next(id for arm, id in draw_order(arms, seed) if arm == "multi") for seed in range(2000)
    )
    assert list(firsts.values()) == pytest.approx([500] * 4, abs=60)


def test_an_item_is_drawn_as_often_as_its_stated_chance_says():
    sizes = {"huge": 20.0, "large": 3.0} | {f"small{n}": 1.0 for n in range(30)}
    weights = Counter()
    for seed in range(2000):
        drawn = [id for _, id in islice(draw_order({"arm": sizes}, seed), 8)]
        weights.update({id: 1 / p / 2000 for id, p in chances(sizes, drawn, seed).items()})
    assert weights["huge"] == pytest.approx(1, abs=0.01)
    assert weights["large"] == pytest.approx(1, abs=0.07)
    assert sum(weights.values()) == pytest.approx(len(sizes), rel=0.03)


def test_a_partly_labelled_draw_counts_as_the_smaller_draw_that_it_is(comparison):
    sample = open_sample(comparison, load_runs(comparison))
    first = [item.id for item in sample.items[:30]]
    assert [id for _, id in sample.reached(first)] == first


def test_a_larger_draw_keeps_the_smaller_and_is_remembered(run, draw):
    smaller, larger = draw(run, "--size", 10, "--seed", 7), draw(run, "--size", 30)
    assert smaller == larger[:10] == draw(run, "--size", 10)
    assert draw(run) == larger


def test_the_seed_chooses_the_claims_and_cannot_change_under_labels(tmp_path, run, draw, label):
    other = write_run(tmp_path / "other", "single")
    assert [r["claim"] for r in draw(run)] != [r["claim"] for r in draw(other, "--seed", 1)]
    code, _, error = label("sheet", run, "--seed", 1)
    assert code == 2
    assert "drawn with seed 0" in error


def test_a_small_run_gives_all_its_claims(tmp_path, draw):
    assert len(draw(write_run(tmp_path / "small", "single", questions=2))) == 20


def test_a_folder_with_nothing_to_label_is_refused(tmp_path, label):
    assert "not a folder that" in label(tmp_path)[2]
    assert "nothing to label" in label(write_run(tmp_path / "bare", "single", evidence=""))[2]


def test_a_labeller_is_asked_what_the_judge_was_asked(tmp_path, draw):
    claim = "According to a.example (2026-01-02): It costs 5 USD."
    (row,) = draw(write_run(tmp_path / "run", "single", 1, claim=claim), "--size", 1)
    assert row["claim"] == "It costs 5 USD."
