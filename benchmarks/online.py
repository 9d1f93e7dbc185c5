"""False alarms and power of `research ab` under daily peeking, on simulated traffic.

Run `python -m benchmarks.online`. It prints the figures of docs/reference/online.md.
"""

import argparse
from collections import Counter
from typing import Any

from evals.online import analyze, simulate
from evals.online.guardrails import DEFAULTS
from evals.online.metrics import WORKERS

# With no margin, every significant loss is an alarm: the most that any margins could raise.
# Simulated users never cancel.
NO_MARGINS = {name: f"{margin[0]}0" for name, margin in DEFAULTS.items() if name != "cancel_rate"}
CASES: dict[str, dict[str, Any]] = {
    "A/A, users keep arriving": {},
    "A/A, 10% in the treatment": {"treatment_share": 0.1},
    "A/A, the same users for 60 days": {"returning": True, "days": 60},
    "more tasks routed to multi": {"more_multi": 1.0},
}


def peek_daily(seed: int, *, users: int = 2_000, **traffic: Any) -> dict[str, bool]:
    """What someone who looked every day would have seen at least once."""
    share = traffic.get("treatment_share", 0.5)
    result = analyze(
        simulate(users=users, seed=seed, **traffic),
        unit="user_id",
        day="day",
        metrics=list(NO_MARGINS),
        guardrails=NO_MARGINS,
        arms={"control": 1 - share, "treatment": share},
        planned_users=users,
    )
    days, names = result.history, [*NO_MARGINS, WORKERS]
    return {
        "alarm": any(day.alarms for day in days),
        "one-look p < 0.05 on any day": any(
            day.metrics[name].p_value < 0.05 for day in days for name in names
        ),
        **{
            f"{name}: peeking-safe interval ever without 0": any(
                day.metrics[name].peeking_safe.p_value < 0.05 for day in days
            )
            for name in names
        },
        **{f"{name}: last day's p < 0.05": result.metrics[name].p_value < 0.05 for name in names},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=500)
    experiments = parser.parse_args().experiments
    for at, (case, traffic) in enumerate(CASES.items()):
        seen: Counter[str] = Counter()
        for seed in range(at * experiments, (at + 1) * experiments):
            seen.update({name: int(hit) for name, hit in peek_daily(seed, **traffic).items()})
        print(f"{case} ({experiments} simulated experiments)")
        for name, count in seen.items():
            print(f"  {count / experiments:6.1%}  {name}", flush=True)


if __name__ == "__main__":
    main()
