"""Made-up traffic with a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

_MAX_TASKS = 2_000


def simulate(
    *,
    users: int = 5_000,
    days: int = 28,
    treatment_share: float = 0.5,
    more_multi: float = 0.0,
    returning: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """A simulated export with a row per task. The arms are alike unless `more_multi` is set.

    Tasks per user have a Pareto tail, and each user has habits of their own. `more_multi` is added
    to the treatment's log-odds of the multi route, which costs more, takes longer and rates a
    little higher. Users arrive throughout, or with `returning` are all there from the first day.
    """
    rng = np.random.default_rng(seed)
    treated = rng.random(users) < treatment_share
    arrival = np.zeros(users, int) if returning else rng.integers(days, size=users)
    rate = np.minimum(2 * (rng.pareto(1.3, users) + 1), _MAX_TASKS)
    user = np.repeat(np.arange(users), 1 + rng.poisson(rate * (1 - arrival / days)))
    tasks = len(user)
    is_first = np.diff(user, prepend=-1) > 0
    day = np.where(is_first, arrival[user], rng.integers(arrival[user], days))
    breadth, mood, curiosity, depth = rng.normal(size=(4, users))[:, user]

    multi = rng.random(tasks) < expit(breadth - 0.5 + more_multi * treated[user])
    workers = np.where(multi, 3 + rng.binomial(5, expit(depth / 2)), 0)
    effort = np.exp(0.3 * depth + rng.normal(0, 0.4, tasks))
    spend = {
        "usd_triage": 0.002 * effort,
        "usd_lead": np.where(multi, 0.08, 0.2) * effort,
        "usd_worker": 0.09 * workers * effort,
        "usd_verifier": 0.02 * effort,
    }
    wanted = np.sum(list(spend.values()), axis=0)
    stars = np.clip(np.round(3.7 + 0.7 * mood + 0.3 * multi + rng.normal(0, 0.7, tasks)), 1, 5)
    citations = rng.poisson(np.where(multi, 14, 6))
    return pd.DataFrame(
        {
            "day": np.datetime_as_string(np.datetime64("2026-03-02") + np.arange(days))[day],
            "user_id": user,
            "variant": np.where(treated[user], "treatment", "control"),
            "route": np.where(multi, "multi", "single"),
            "status": np.select(
                [rng.random(tasks) < 0.01, wanted > 1], ["failed", "partial"], "done"
            ),
            "workers": workers,
            "seconds": np.round(np.where(multi, 150, 110) * effort),
            "usd": np.minimum(wanted, 1),
            **{role: usd / np.maximum(wanted, 1) for role, usd in spend.items()},
            "cap_usd": 1.0,
            "citations": citations,
            "citation_clicks": rng.binomial(citations, expit(curiosity - 2.5)),
            "rating": np.where(rng.random(tasks) < 0.3, stars, np.nan),
        }
    )
