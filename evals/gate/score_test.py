"""The test that a loss is inside its margin: Tango's score test, widened to any bounded score.

It asks how likely the scores are in the likeliest world that loses just the margin. That world may
hide a total loss on questions that the sample did not show, so the test holds at every size.
"""

from math import sqrt

from scipy.optimize import brentq
from scipy.special import stdtrit

from evals.stats.cells import Floats


def spread(slack: Floats, worst: float) -> float:
    """The standard deviation of `slack` in the likeliest world where its mean is 0.

    `slack` is each unit's margin minus its loss, and `worst` how far below 0 it can be.
    """
    worst = max(worst, -float(slack.min()))

    def slope(tilt: float) -> float:
        return float((slack / (1 + tilt * slack)).sum())

    most = (1 - 1e-9) / worst
    tilt = 0.0 if slope(0) <= 0 else most if slope(most) >= 0 else brentq(slope, 0, most)
    chances = 1 / (len(slack) * (1 + tilt * slack))
    unseen = max(1 - float(chances.sum()), 0.0)
    return sqrt(max(float(chances @ slack**2) + unseen * worst**2, float(slack.var(ddof=1))))


def is_inside(slack: Floats, worst: float, confidence: float) -> bool:
    if (units := len(slack)) < 2 or slack.mean() <= 0:
        return False
    if worst <= 0:
        return True
    return bool(slack.mean() * units**0.5 >= stdtrit(units - 1, confidence) * spread(slack, worst))
