"""Which arm a user is in. A change to the hash would move users in every running experiment."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from numbers import Integral

ArmWeights = Sequence[str] | Mapping[str, float]
"""Names that share users equally, or a weight for each name."""


def assign(user_id: str | int, experiment: str, arms: ArmWeights = ("control", "treatment")) -> str:
    """The user's arm: the same in every process, and independent between experiments.

    The order of `arms` does not matter, and 7 and "7" are one user. Raises `ValueError`.
    """
    if not isinstance(user_id, str | Integral) or not str(user_id).strip():
        raise ValueError(f"user_id is {user_id!r}; give text or a whole number.")
    if not isinstance(experiment, str) or not experiment.strip():
        raise ValueError(f"experiment is {experiment!r}; give it a name.")
    planned = {name: share for name, share in sorted(shares(arms).items()) if share}
    # The length keeps ("a:b", "c") apart from ("a", "b:c").
    key = f"{len(experiment)}:{experiment}:{user_id}".encode()
    point = int.from_bytes(hashlib.sha256(key).digest()[:8], "big") / 2**64
    ends = zip(planned, accumulate(planned.values()), strict=True)
    return next((name for name, end in ends if point < end), max(planned))


def shares(arms: ArmWeights) -> dict[str, float]:
    weights = dict(arms) if isinstance(arms, Mapping) else dict.fromkeys(arms, 1.0)
    if isinstance(arms, str) or len(weights) < max(2, len(arms)):
        raise ValueError(f"the arms are {arms!r}; give two or more different names.")
    if not all(0 <= weight < math.inf for weight in weights.values()) or not any(weights.values()):
        raise ValueError(f"the arms are {arms!r}; give weights of 0 or more, and not all 0.")
    total = math.fsum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
