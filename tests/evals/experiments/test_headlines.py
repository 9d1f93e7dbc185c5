from evals.experiments.headlines import headlines


def summary(verdicts=(), arms=(), **more):
    comparisons = [
        {"candidate": "team", "baseline": "one", "slice": "overall", "value": v, "verdict": verdict}
        for v, verdict in verdicts
    ]
    sweep = {"setting": "max_usd", "values": [value for value, _ in verdicts]} if verdicts else None
    return {
        "sweep": sweep,
        "slices": ["overall"],
        "comparisons": comparisons,
        "metric": "fact_recall",
        "costs_compare": True,
        "arms": [
            {
                "name": name,
                "value": None,
                "slices": {"overall": {"score": {"estimate": score}, "usd": {"estimate": usd}}},
            }
            for name, score, usd in arms
        ],
    } | more


def test_a_sweep_says_where_an_arm_starts_to_win_and_where_that_is_not_shown():
    verdicts = [(0.4, "better"), (0.05, "worse"), (0.2, "cannot_tell"), (0.1, "better_by_less")]
    assert list(headlines(summary(verdicts))) == [
        "With max_usd at 0.1, team starts to beat one. That is not shown at 0.2."
        " It wins by the margin at 0.4."
    ]


def test_a_sweep_without_a_win_says_so():
    (said,) = headlines(summary([(0.1, "worse"), (0.2, "cannot_tell")]))
    assert said == "At no max_usd that was tried is team shown to beat one."


def test_the_thriftiest_arm_is_named_beside_the_best():
    arms = [("one", 0.5, 0.01), ("team", 0.7, 0.05), ("idle", 0.0, 0.001)]
    (said,) = headlines(summary(arms=arms))
    assert "per dollar comes from one: 0.500" in said and "highest score is of team: 0.700" in said
    assert not list(headlines(summary(arms=arms, costs_compare=False)))
