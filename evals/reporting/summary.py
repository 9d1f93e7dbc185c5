"""Every figure of a comparison, as plain JSON values. The page and the Markdown show these."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from evals.labels.tasks import LabelTask
from evals.reporting import answer
from evals.reporting.arms import KINDS, ArmNames, ArmTables
from evals.reporting.labels import KEYS
from evals.reporting.metrics import METRICS
from evals.reporting.notices import notices
from evals.runs.columns import own_columns
from evals.runs.external import agent_notes, at_equal_budget, is_capped, spend_known, why_no_ratio
from evals.runs.folder import DEFAULT_ARMS, Run
from evals.runs.unjudged import citation_notes, measure_notes
from evals.stats import UndefinedMetricError, arm_mean, mcnemar, paired_difference
from research_system.config import ROLES
from research_system.files import Json

FORMAT_VERSION = 1


_TOTALS = (
    "facts facts_unjudged claims_cited claims_unsupported claims_unjudged claims_uncited "
    "claims_opinion criteria criteria_unjudged scorers_unjudged "
    "quotes quotes_absent unanswerable invented forbidden forbidden_asserted forbidden_unjudged "
    "model_calls model_calls_fallback model_errors web_calls web_errors workers workers_failed"
)
_STATUSES = ("done", "partial", "insufficient_evidence", "failed", "crashed")


def summarize(
    baseline: Run,
    candidate: Run,
    labels: Mapping[LabelTask, Json | None] | None = None,
    labels_error: str | None = None,
    names: ArmNames = DEFAULT_ARMS,
) -> Json:
    """What `summary.json` holds. Differences are candidate minus baseline; None is "undefined"."""
    runs = dict(zip(names, (baseline, candidate), strict=True))
    ours = [name for name, run in runs.items() if run.manifest.agent is None]
    capped = [name for name, run in runs.items() if is_capped(run)]
    arms = ArmTables.of(_as_known(baseline), _as_known(candidate), names)
    has_facts = any(s["facts"].sum() or s["fact_recall"].count() for _, s in arms.items())
    by_criteria = not has_facts and any(s["criteria"].sum() for _, s in arms.items())
    match = answer.Match(
        names[0],
        names[1],
        at_equal_budget(baseline, candidate),
        why_no_ratio(runs),
        "criteria_score" if by_criteria else "fact_recall",
    )
    slices, own = arms.slices(), own_columns(arms.baseline)
    differences = {
        name: {
            metric: None if metric == "usd" and match.no_ratio else _difference(part, metric)
            for metric in (*METRICS, *own)
            if name == "overall" or (metric in METRICS and METRICS[metric].by_kind)
        }
        for name, part in slices.items()
    }
    verdicts = {
        name: _verdict(name, slices[name], found, match) for name, found in differences.items()
    }
    figures: Json = {
        "margin": answer.MARGIN,
        "match": asdict(match),
        "has_facts": has_facts,
        "own_metrics": own,
        "slices": list(arms.distinct_slices()),
        "verdicts": verdicts,
        "differences": differences,
        "mcnemar": {name: _mcnemar(part) for name, part in slices.items()},
        "arms": {
            arm: _arm(
                {name: dict(part.items())[arm] for name, part in slices.items()},
                runs[arm].manifest.max_usd if arm in capped else math.nan,
            )
            for arm in names
        },
        **_labelled(labels or {}, names),
        "labels_error": labels_error,
        "routing": _routing(dict(arms.items())[ours[0]]) if ours else None,
        "manifests": {arm: run.manifest.model_dump(mode="json") for arm, run in runs.items()},
    }
    sentences = [verdict["sentence"] for verdict in verdicts.values()]
    if any(len(slices[kind].baseline) == len(arms.baseline) for kind in KINDS if kind in slices):
        del sentences[0]  # With one kind of question, "overall" would say the same again.
    spend = {arm: figures["arms"][arm]["spend"]["overall"] for arm in capped}
    sentences += filter(None, [answer.cap_sentence(spend)])
    if absent := [kind for kind in KINDS if kind not in slices]:
        sentences.append(f"No question in this run is labelled {' or '.join(absent)}.")
    figures = _strict(figures)
    of_runs = (citation_notes, measure_notes, agent_notes)
    found = notices(figures, [n for of in of_runs for a, run in runs.items() for n in of(run, a)])
    return {
        "format_version": FORMAT_VERSION,
        "answer": sentences,
        "warnings": [notice["text"] for notice in found],
        "notices": found,
        **figures,
    }


def _as_known(run: Run) -> pd.DataFrame:
    """The mean of the tasks that happen to have said what they spent is no arm's mean."""
    unknown = [column for column in ("usd", "tokens") if not spend_known(run, column)]
    return run.scores.drop(columns=unknown, errors="ignore")


def _difference(arms: ArmTables, metric: str) -> Json | None:
    try:
        return paired_difference(arms.baseline, arms.candidate, metric).to_dict()
    except UndefinedMetricError:
        return None


def _labelled(labels: Mapping[LabelTask, Json | None], names: ArmNames) -> Json:
    """Each task's figures, and its corrected difference in the shape of the other differences."""
    found: Json = {}
    for task, (key, corrected) in KEYS.items():
        found[key], found[corrected] = labels.get(task), None
        if found[key] and (rows := found[key][task.short])["difference"]["corrected"]:
            old, new, difference = (rows[name]["corrected"] for name in (*names, "difference"))
            means = {"baseline_mean": old["estimate"], "candidate_mean": new["estimate"]}
            found[corrected] = difference | means
    return found


def _mcnemar(arms: ArmTables) -> Json | None:
    try:
        return mcnemar(arms.baseline, arms.candidate).to_dict()
    except UndefinedMetricError:
        return None


def _mean(scores: pd.DataFrame, metric: str) -> Json | None:
    try:
        return arm_mean(scores, metric).to_dict()
    except UndefinedMetricError:
        return None


def _verdict(name: str, arms: ArmTables, differences: Json, match: answer.Match) -> Json:
    recall, usd = differences[match.metric], differences["usd"]
    verdict = answer.choose_verdict(recall)
    cost_ratio = (usd and _ratio(usd["candidate_mean"], usd["baseline_mean"])) or None
    cheaper = bool(usd) and not usd["doubts"] and usd["high"] < 0
    sentence = answer.sentence(name, recall, cost_ratio, cheaper, match)

    if recall is None and (precision := differences.get("citation_precision")):
        sentence += f" {answer.precision_sentence(precision, match)}"

    # A failed run scores 0 and counts, but a reader must know when that is the whole story.
    rests_on_failures = False
    if verdict != "cannot_tell" and any(scores["failed"].any() for _, scores in arms.items()):
        old, new = (scores[scores["failed"] != 1] for _, scores in arms.items())
        sound = ArmTables(old, new, arms.names)
        rests_on_failures = answer.choose_verdict(_difference(sound, match.metric)) != verdict
    if rests_on_failures:
        sentence += " This verdict does not hold without the failed and crashed runs."
    return {
        "verdict": verdict,
        "sentence": sentence,
        "cost_ratio": cost_ratio,
        "rests_on_failures": rests_on_failures,
    }


def _arm(slices: dict[str, pd.DataFrame], cap: float) -> Json:
    scores = slices["overall"]
    # Cost per pass counts only the runs that could have passed.
    graded = scores[scores["passed"].notna()]
    return {
        "runs": len(scores),
        "questions": int(scores["question_id"].nunique()),
        "statuses": {status: int((scores["status"] == status).sum()) for status in _STATUSES},
        "totals": {column: _total(scores[column]) for column in _TOTALS.split()},
        "means": {metric: _own_mean(scores, metric) for metric in (*METRICS, *own_columns(scores))},
        "usd": scores["usd"].sum(skipna=False),
        "judge_usd": scores["judge_usd"].sum(min_count=1),
        "usd_per_pass": _ratio(graded["usd"].sum(skipna=False), graded["passed"].sum()),
        "roles": {
            role: {unit: scores[f"{unit}_{role}"].mean() for unit in ("usd", "tokens")}
            for role in ROLES
        },
        "percentiles": {
            column: {f"p{q}": scores[column].quantile(q / 100) for q in (50, 95)}
            for column in ("usd", "seconds")
        },
        "spend": {name: _spend(part, cap) for name, part in slices.items()},
        "passes": {name: _passes(part) for name, part in slices.items()},
    }


def _own_mean(scores: pd.DataFrame, metric: str) -> float | None:
    """For a metric that the other arm lacks, such as the overlap of sub-questions."""
    if metric in ("citation_precision", "honesty", "uncited_share"):
        found = _mean(scores, metric)
        return found["estimate"] if found else None
    return float(scores.groupby("question_id")[metric].mean().mean())


def _spend(scores: pd.DataFrame, cap: float) -> Json:
    caps = scores["cap_usd"].fillna(cap)
    return {
        "cap_usd": caps.mean(),
        "usd": scores["usd"].mean(),
        "used": (scores["usd"] / caps.where(caps > 0)).mean(),
        "hit_cap": scores["hit_cap"].mean(),
        "hit_other_limit": scores["hit_other_limit"].mean(),
        "over_cap": int((scores["usd"] > caps + 1e-9).sum()),
    }


def _passes(scores: pd.DataFrame) -> Json | None:
    rate = _mean(scores, "passed")
    if rate is None:
        return None
    graded = scores.dropna(subset="passed")
    by_repeat = graded.groupby("repeat")["passed"].mean()
    by_question = graded.groupby("question_id")["passed"].mean()
    return {
        "rate": rate,
        "by_repeat": by_repeat.tolist(),
        "sd": by_repeat.std(),
        "always": int((by_question == 1).sum()),
        "sometimes": int(by_question.between(0, 1, inclusive="neither").sum()),
        "never": int((by_question == 0).sum()),
    }


def _routing(scores: pd.DataFrame) -> Json:
    """From one arm: triage has the same input and seed in both."""
    kinds = scores["kind"].where(scores["kind"].isin(KINDS), "unlabelled")
    routes = scores["triage_route"].where(scores["triage_route"].isin(DEFAULT_ARMS), "none")
    right = kinds.map({"broad": "multi", "narrow": "single"})
    # A crashed run leaves no word of what triage chose.
    known = right.notna() & ((routes != "none") | (scores["status"] != "crashed"))
    correct = scores["route_correct"].fillna((routes == right).astype(float).where(known))
    return {
        "matrix": {
            kind: {
                to: int(((kinds == kind) & (routes == to)).sum()) for to in (*DEFAULT_ARMS, "none")
            }
            for kind in (*KINDS, "unlabelled")
            if (kinds == kind).any()
        },
        "accuracy": _mean(scores.assign(route_correct=correct), "route_correct"),
    }


def _total(column: "pd.Series[float]") -> int | None:
    return int(column.sum()) if column.notna().any() else None


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator > 0 else None


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
