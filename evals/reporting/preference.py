"""Which arm's report an LLM judge prefers: blind, in both orders, with an interval."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from evals.judges.judge import Judgment, PreferenceItem
from evals.labels.items import blinded
from evals.reporting.metrics import count, interval, score
from evals.runs.folder import Run
from evals.runs.overview import origin
from evals.stats import arm_mean
from research_system import InputError
from research_system.files import Json, digest, read_text, write_text

if TYPE_CHECKING:
    from evals.judges.llm.judge import LlmJudge

NAME = "preference.json"

_OUTCOMES = {1.0: "candidate", 0.0: "baseline", 0.5: "tie", None: "unjudged"}


def pairs_of(baseline: Run, candidate: Run) -> dict[tuple[str, int], PreferenceItem]:
    """The reports of each question and repeat that both runs have, the baseline's first."""
    old = {(row.id, row.repeat): row for row in baseline.reports}
    pairs = {
        key: PreferenceItem(
            new.question, blinded(baseline, old[key].markdown), blinded(candidate, new.markdown)
        )
        for new in candidate.reports
        if (key := (new.id, new.repeat)) in old
        and old[key].question.split() == new.question.split()
    }
    for name, side in (("baseline", "first"), ("candidate", "second")):
        if not any(getattr(pair, side) for pair in pairs.values()):
            raise InputError(f"The {name} has no report on a question that both runs have.")
    return pairs


def needs_a_judge(pair: PreferenceItem) -> bool:
    """Equal reports tie, and an empty one loses."""
    return bool(pair.first and pair.second) and pair.first != pair.second


async def judge_preference(
    baseline: Run, candidate: Run, judge: "LlmJudge", names: Sequence[str]
) -> Json:
    """What `preference.json` holds. Raises `StatsError` if the judge decided no pair."""
    pairs = pairs_of(baseline, candidate)
    asked = {key: pair for key, pair in pairs.items() if needs_a_judge(pair)}
    swapped = [PreferenceItem(pair.question, pair.second, pair.first) for pair in asked.values()]
    said = await judge.preference([*asked.values(), *swapped])
    both = dict(zip(asked, zip(said, said[len(asked) :], strict=False), strict=True))
    groups = dict(candidate.scores.reindex(columns=["question_id", "group"]).to_numpy().tolist())
    rows = [
        {
            "question_id": id,
            "repeat": repeat,
            "preference": _preference(pair, both.get((id, repeat), ())),
            "reasons": [judgment.reason for judgment in both.get((id, repeat), ())],
        }
        for (id, repeat), pair in pairs.items()
    ]
    table = pd.DataFrame(rows).astype({"preference": float})
    if table["preference"].isna().all():
        raise InputError(f"The judge decided no pair: {said[0].reason}.")
    mean = arm_mean(table.assign(group=table["question_id"].map(groups)), "preference")
    outcomes = Counter(_OUTCOMES[row["preference"]] for row in rows)  # type: ignore[index]
    by_order = sum(one.supported is other.supported is True for one, other in both.values())
    old, new = names
    leader = new if mean.low > 0.5 else old if mean.high < 0.5 else None
    finding = f"prefers {leader}" if leader and not mean.doubts else "shows no clear preference"
    sentence = (
        f"Shown the reports blind and in both orders, {judge.name} {finding}. The win rate of {new}"
        f" is {score(mean.estimate)}, where 0.5 is even (95% interval"
        f" {interval(mean.low, mean.high, sign='')}, {count(mean.n_questions, 'question')})."
        f" Of {count(len(rows), 'pair')}, {new} won {outcomes['candidate']:,}, {old} won"
        f" {outcomes['baseline']:,}, {outcomes['tie']:,} tied and {outcomes['unjudged']:,} went"
        " unjudged. This preference was not checked against people's."
    )
    if mean.doubts:
        sentence += f" The interval cannot be trusted, because {' and '.join(mean.doubts)}."
    return {
        "format_version": 1,
        "sentence": sentence,
        "judge": {"name": judge.name, "version": judge.version},
        "win_rate": mean.to_dict(),
        "outcomes": {name: outcomes[name] for name in _OUTCOMES.values()},
        "first_won_both_orders": by_order,
        "usd": sum(judgment.usd for judgment in said),
        "notes": list(dict.fromkeys([*origin(baseline.manifest), *origin(candidate.manifest)])),
        "reports": _hash(baseline, candidate),
        "pairs": rows,
    }


def _preference(pair: PreferenceItem, said: Sequence[Judgment]) -> float | None:
    """The candidate's share of a pair. A report wins only if it wins in both orders."""
    if not said:
        return 0.5 + (bool(pair.second) - bool(pair.first)) / 2
    for_baseline, for_candidate = (judgment.supported for judgment in said)
    if for_baseline is None or for_candidate is None:
        return None
    return 0.5 + (for_candidate - for_baseline) / 2


def write_preference(folder: Path, preference: Json) -> None:
    write_text(folder / NAME, json.dumps(preference, indent=2) + "\n")


def read_preference(folder: Path, baseline: Run, candidate: Run) -> Json | None:
    """A comparison's, without its pairs, if it is of these very reports."""
    if not (folder / NAME).is_file():
        return None
    try:
        found: Json = json.loads(read_text(folder / NAME))
        is_current = found["reports"] == _hash(baseline, candidate)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / NAME}: it is damaged; delete it.") from None
    return {key: value for key, value in found.items() if key != "pairs"} if is_current else None


def _hash(*runs: Run) -> str:
    return digest(*(row.markdown for run in runs for row in run.reports))
