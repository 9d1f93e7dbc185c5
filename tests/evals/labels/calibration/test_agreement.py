import numpy as np
import pytest

from evals.labels.calibration.agreement import JudgedPair, fit_threshold, mean_error, measure
from evals.labels.calibration.labels import LabelledPair, LabelledSet

LABELS = LabelledSet("simulated", "support", "a simulation", False, ())


def outcome(claim, positive, score, system=None):
    given = {"claim": str(claim), "evidence": "", "label": str(positive), "system": system}
    row = LabelledPair.model_construct(**given)
    return JudgedPair(row, positive, score >= 0.5, score, "")


def figures(cells):
    return measure(LABELS, [outcome(*cell) for cell in cells], 0.5, 0)


def test_the_figures_are_the_textbook_ones():
    counts = [(True, 1)] * 20 + [(True, 0)] * 5 + [(False, 1)] * 10 + [(False, 0)] * 15
    found = figures((n, *cell) for n, cell in enumerate(counts))
    names = ("sensitivity", "specificity", "balanced_accuracy", "kappa")
    assert [getattr(found, name).estimate for name in names] == [0.8, 0.6, 0.7, 0.4]
    assert found.by_label["False"].accepted.estimate == 0.4


def test_errors_that_cancel_overall_show_in_each_systems_mean_and_their_order():
    shares = {"a": (12, 16), "b": (14, 10), "c": (4, 4)}
    cells = [
        (n, n < labelled, float(n < accepted), system)
        for system, (labelled, accepted) in shares.items()
        for n in range(20)
    ]
    found = figures([*cells, (0, True, 1.0, "rare")])
    systems = found.systems
    errors = {name: mean.error.estimate for name, mean in systems.by_system.items()}
    assert found.mean.error.estimate == 0 and errors == {"a": 0.2, "b": -0.2, "c": 0}
    assert (systems.mean_absolute, systems.largest_absolute) == (0.1333, 0.2)
    assert (systems.pairs_in_order, systems.pairs, systems.left_out) == (2, 3, 1)
    assert figures(cell[:3] for cell in cells).systems is None


def test_the_interval_of_the_error_in_a_mean_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        claims = enumerate(zip(rng.random(80) < 0.3, rng.random(80) < 0.8, strict=True))
        cells = [(n, bool(yes), float(yes == right)) for n, (yes, right) in claims]
        error = mean_error([outcome(*cell) for cell in cells * 3]).error
        covered.append(error.low <= 0.7 * 0.2 - 0.3 * 0.2 <= error.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_no_error_in_a_few_items_is_not_certainty():
    found = figures((n, bool(n % 2), n % 2) for n in range(20))
    assert found.sensitivity.estimate == 1 and found.sensitivity.low < 0.82


@pytest.mark.parametrize("items_a_claim", [1, 5])
def test_the_interval_covers_the_truth_though_a_claims_items_err_together(items_a_claim):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        claims = enumerate(zip(rng.random(60) < 0.4, rng.random(60) < 0.8, strict=True))
        cells = [(n, bool(yes), float(yes == right)) for n, (yes, right) in claims]
        found = figures(cells * items_a_claim).balanced_accuracy
        covered.append(found.low <= 0.8 <= found.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_the_threshold_falls_between_the_labels_but_never_among_the_vetoed():
    assert 0.68 <= fit_threshold([outcome(1, True, 0.8), outcome(2, False, 0.6)]) <= 0.72
    assert fit_threshold([outcome(1, True, 0.15), outcome(2, False, 0.05)]) > 0.2
