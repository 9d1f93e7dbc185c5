"""Synthetic runs: no figure here says anything about the pipeline."""

import numpy as np
import pandas as pd

from evals.runs.folder import ReportRow, Run
from evals.runs.manifest import Manifest
from research_system.config import ROLES


def card(**changes):
    figure = {"estimate": 0.78, "low": 0.71, "high": 0.84}
    figures = dict.fromkeys(("sensitivity", "specificity", "balanced_accuracy", "kappa"), figure)
    common = {"human": True, "n": 400, "claims": 200, "threshold": 0.5, **figures}
    tasks = {
        task: {"task": task, "data_set": f"{task}-set", "labelled_by": f"{task}-makers", **common}
        for task in ("support", "coverage")
    }
    return {"state": "current", "flags": [], "valid": True, "tasks": tasks, **changes}


def synthetic_run(arm, questions=60, repeats=2, broad=0.0, narrow=0.0, manifest=(), **columns):
    """`broad` and `narrow` are added to recall; `columns` replace columns of the score table."""
    rng = np.random.default_rng(arm == "multi")
    number = np.repeat(np.arange(questions), repeats)
    n, is_broad = len(number), number % 2 == 0
    ease = np.random.default_rng(7).uniform(0.3, 0.75, questions)[number]
    recall = np.clip(ease + np.where(is_broad, broad, narrow) + rng.normal(0, 0.03, n), 0, 1)
    usd = np.where(is_broad, 0.04, 0.01) * (2 if arm == "multi" else 1) * (0.7 + number % 7 / 10)
    scores = pd.DataFrame(
        {
            "question_id": [f"q{i:03}" for i in number],
            "repeat": np.tile(np.arange(1, repeats + 1), questions),
            "kind": np.where(is_broad, "broad", "narrow"),
            "triage_route": np.where(is_broad & (number % 10 != 0), "multi", "single"),
            "route": arm,
            "status": "done",
            "fact_recall": recall,
            "passed": (recall >= 0.6).astype(int),
            "claims_cited": 10,
            "claims_supported": rng.binomial(10, 0.9, n),
            "claims_unjudged": 0,
            "claims_uncited": rng.binomial(2, 0.2, n),
            "workers": 4 * (arm == "multi"),
            "overlap": rng.random(n) if arm == "multi" else np.nan,
            "model_calls": 20,
            "model_errors": 0,
            "usd": usd,
            **{f"usd_{role}": usd / 4 for role in ROLES},
            "tokens": usd * 800_000,
            "seconds": rng.lognormal(0, 0.4, n),
            "cap_usd": 0.11,
            "hit_cap": (usd > 0.09).astype(int),
            "hit_other_limit": 0,
        }
    ).assign(**columns)
    settings = {
        "arm": arm,
        "repeats": repeats,
        "suite": {
            "name": "synthetic",
            "note": "Generated for a test.",
            "questions": questions,
            "hash": "a1",
            "corpus_hash": "b2",
        },
        "judge": {"name": "lexical", "version": "1", "card": card()},
        "pass_recall": 0.6,
        "max_usd": 0.11,
        "models": dict.fromkeys(ROLES, "builtin/extractive"),
        "prices": {role: {"input": 1, "output": 5} for role in ROLES},
        "prices_hash": "c3",
        "prompts": {"plan": "d4"},
        "config": {"mode": arm, "worker": {"steps": 10}},
        "code_version": "0",
        "code_hash": "e5",
    }
    reports = [
        ReportRow(id=i, repeat=r, question=f"What of {i}?", markdown=f"# Report\n\n{arm} {i}/{r}")
        for i, r in zip(scores.question_id, scores.repeat, strict=True)
    ]
    return Run(Manifest(**settings | dict(manifest)), scores, reports)
