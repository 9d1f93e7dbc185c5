"""The figures of a triage run: what `summary.json` holds."""

from collections.abc import Iterable, Iterator

import pandas as pd

from evals.reporting.routing.decomposition import score_steps
from evals.reporting.routing.keywords import keyword_route
from evals.runs.folder import Run
from evals.stats import arm_mean, paired_difference
from evals.suites import Suite
from research_system.errors import InputError
from research_system.files import Json
from research_system.pipeline.steps import Step
from research_system.pipeline.triage import choose_route

FORMAT_VERSION = 1
RIGHT_ROUTE = {"broad": "multi", "narrow": "single"}
THRESHOLDS = range(1, 9)
STEP_SCORES = ("same_width", "same_depth", "step_recall", "step_precision")


def summarize(suite: Suite, run: Run) -> Json:
    threshold = run.manifest.config["triage"]["min_subquestions"]
    table = pd.DataFrame(_rows(suite, run))
    if table.empty:
        raise InputError("The run has no questions, so there is no routing to report.")
    table["route"] = _routes(table, threshold)
    labelled = table[table["kind"].notna()]
    return {
        "format_version": FORMAT_VERSION,
        "suite": {"name": suite.name, "note": suite.note, "hash": suite.hash},
        "model": run.manifest.models["triage"],
        "threshold": threshold,
        "questions": table["question_id"].nunique(),
        "questions_without_kind": table["question_id"].nunique()
        - labelled["question_id"].nunique(),
        "runs": len(table),
        "failed": int(table["steps"].isna().sum()),
        "accuracy": {name: _accuracy(rows) for name, rows in _slices(labelled)},
        "confusion": {
            kind: {r: int((rows["route"] == r).sum()) for r in ("multi", "single", "failed")}
            for kind, rows in labelled.groupby("kind")
        },
        "thresholds": [
            {"threshold": at} | {name: _share_right(rows, at) for name, rows in _slices(labelled)}
            for at in sorted({*THRESHOLDS, threshold})
        ],
        "decomposition": {
            name: _decomposition(rows)
            for name, rows in _slices(table[table["human_steps"].map(bool)])
        },
        "misrouted": labelled.loc[
            _right(labelled, labelled["route"]) == 0,
            ["question_id", "repeat", "kind", "route", "question"],
        ].to_dict("records"),
    }


def _rows(suite: Suite, run: Run) -> Iterator[Json]:
    questions = {question.id: question for question in suite.questions}
    # A run that crashed before it left a report still counts.
    outlines: dict[tuple[str, int], list[Step] | None] = {
        (str(row["question_id"]), int(row["repeat"])): None for row in run.scores.to_dict("records")
    }
    outlines |= {(report.id, report.repeat): report.triage_steps for report in run.reports}
    for (question_id, repeat), steps in outlines.items():
        if not (question := questions.get(question_id)):
            raise InputError(
                f'The run has the question "{question_id}", and the suite "{suite.name}" does not;'
                " give the suite that was run."
            )
        yield {
            "question_id": question_id,
            "repeat": repeat,
            "kind": question.kind,
            "group": question.group,
            "question": question.question,
            "human_steps": question.human_steps,
            "steps": steps,
        }


def _slices(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    if not table.empty:
        yield "overall", table
        yield from ((str(kind), rows) for kind, rows in table.groupby("kind"))


def _routes(table: pd.DataFrame, threshold: int) -> list[str]:
    return [
        "failed" if steps is None else choose_route(steps, min_subquestions=threshold)
        for steps in table["steps"]
    ]


def _right(table: pd.DataFrame, routes: Iterable[str]) -> "pd.Series[float]":
    return (table["kind"].map(RIGHT_ROUTE) == list(routes)).astype(float)


def _share_right(rows: pd.DataFrame, threshold: int) -> float:
    right = _right(rows, _routes(rows, threshold))
    return float(right.groupby(rows["question_id"]).mean().mean())


def _accuracy(rows: pd.DataFrame) -> Json:
    keys = rows[["question_id", "repeat", "group"]]
    triage = keys.assign(route_correct=_right(rows, rows["route"]))
    keywords = keys.assign(route_correct=_right(rows, rows["question"].map(keyword_route)))
    results = {
        "triage": arm_mean(triage, "route_correct"),
        "keywords": arm_mean(keywords, "route_correct"),
        "difference": paired_difference(keywords, triage, "route_correct"),
    }
    return {"questions": rows["question_id"].nunique()} | {
        name: {key: result.to_dict()[key] for key in ("estimate", "low", "high", "doubts")}
        for name, result in results.items()
    }


def _decomposition(rows: pd.DataFrame) -> Json:
    def means(outlines: Iterable[list[Step] | None]) -> Json:
        scores = pd.DataFrame(map(score_steps, outlines, rows["human_steps"]), index=rows.index)
        by_question = scores.groupby(rows["question_id"]).mean()
        return {name: float(by_question[name].mean()) for name in STEP_SCORES}

    return {
        "questions": rows["question_id"].nunique(),
        "triage": means(rows["steps"]),
        "unsplit": means([[Step(id=1, text=question)] for question in rows["question"]]),
    }
