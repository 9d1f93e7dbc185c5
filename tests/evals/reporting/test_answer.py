import pytest

from evals.reporting.answer import choose_verdict, sentence


def recall(low, estimate, high, doubts=()):
    means = {"baseline_mean": 0.5, "candidate_mean": 0.5 + estimate, "n_questions": 75}
    return {"low": low, "estimate": estimate, "high": high, "doubts": doubts, **means}


@pytest.mark.parametrize(
    ("found", "verdict", "words"),
    [
        (recall(0.06, 0.1, 0.14), "better", "Overall, multi earns its price"),
        (recall(0.01, 0.35 - 0.3, 0.09), "better", "allows a smaller gain"),
        (recall(0.01, 0.02, 0.03), "better_by_less", "does not earn its price: it is better, but"),
        (recall(0.01, 0.04, 0.07), "better_by_less", "allows a gain that large"),
        (recall(-0.03, -0.02, -0.01), "worse", "it is worse"),
        (recall(-0.0312, -0.01, 0.02), "no_difference", "no difference larger than 0.032"),
        (recall(-0.2, -0.1, 0.01), "no_gain", "no gain larger than 0.010"),
        (recall(0.0, 0.1, 0.2), "cannot_tell", "allows both"),
        (recall(0.2, 0.3, 0.4, ["it is thin"]), "cannot_tell", "trusted, because it is thin"),
        (recall(-0.01, 0, 0.01, ["it is thin"]), "cannot_tell", "cannot tell"),
        (None, "cannot_tell", "needs a checklist"),
    ],
)
def test_the_answer_claims_what_the_interval_shows(found, verdict, words):
    assert choose_verdict(found) == verdict
    assert words in sentence("overall", found, 1.8)
    assert "1.80 times" in sentence("overall", found, 1.8)
