import subprocess
import sys
from collections import Counter

import pytest
from scipy import stats

from evals.online import assign
from tests.support.paths import ROOT

USERS = range(20_000)


def test_users_keep_their_arm_in_every_release_and_need_no_other_package():
    code = (
        "from evals.online import assign;"
        "print(''.join(assign(user, 'triage-4', ['a', 'b', 'c']) for user in range(24)))"
    )
    # -S hides every installed package.
    printed = subprocess.check_output([sys.executable, "-S", "-c", code], text=True, cwd=ROOT)
    assert printed.strip() == "caaaacbbbabbbbaccacacbac"


def test_arms_get_their_weights():
    counts = Counter(assign(user, "x", {"a": 7, "b": 2, "c": 1, "off": 0}) for user in USERS)
    assert stats.chisquare([counts[arm] for arm in "abc"], [14_000, 4_000, 2_000]).pvalue > 0.01


def test_experiments_are_independent():
    counts = Counter((assign(user, "x1"), assign(user, "x2")) for user in USERS)
    assert len(counts) == 4
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


def test_widening_the_treatment_moves_nobody_out_of_it():
    early = [u for u in USERS if assign(u, "x", {"old": 9, "new": 1}) == "new"]
    assert {assign(str(u), "x", ["new", "old"]) for u in early} == {"new"}


@pytest.mark.parametrize(
    ("user", "arms"),
    [
        (None, ["a", "b"]),
        ("", ["a", "b"]),
        (7.0, ["a", "b"]),
        (7, "ab"),
        (7, ["a", "b", "a"]),
        (7, {"a": 1, "b": -1}),
        (7, {"a": 0, "b": 0}),
    ],
)
def test_a_missing_user_or_unusable_arms_are_refused(user, arms):
    with pytest.raises(ValueError, match="give"):
        assign(user, "x", arms)
