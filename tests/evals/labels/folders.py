"""Synthetic run folders, in which a claim's text tells a test its arm and whether it is true."""

import pandas as pd

from evals.labels.sample import open_sample
from evals.labels.store import read_labels
from evals.labels.tasks import SUPPORT
from evals.runs import load_runs
from evals.runs.facts import FactRow
from evals.runs.folder import ClaimRow
from evals.runs.table import read_scores, write_scores
from research_system.files import write_jsonl
from tests.support.synthetic import synthetic_run

ANSWER = "supported (yes/no)"


def write_run(folder, arm, questions=40, **changes):
    """The judge passes 9 claims in 10. Truly, 9 are supported in single, and 5 in multi."""
    run = synthetic_run(arm, questions, claims_supported=9)
    claims = [
        ClaimRow(
            id=report.id,
            repeat=report.repeat,
            number=n,
            claim=f"Café {n} of {report.id} in {arm} is {truth}.",
            context=["Cafés"],
            evidence=f'Page {n}, "quoted";\nsecond line',
            supported=n < 10,
        ).model_dump()
        | changes
        for report in run.reports
        for n in range(1, 11)
        for truth in ["right" if n <= (5 if arm == "multi" else 9) else "wrong"]
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.json").write_text(run.manifest.model_dump_json())
    scores = run.scores.astype(object).where(run.scores.notna(), None)
    write_scores(folder / "scores.csv", scores.to_dict("records"))
    write_jsonl(folder / "reports.jsonl", (report.model_dump() for report in run.reports))
    write_jsonl(folder / "claims.jsonl", claims)
    return folder


def write_facts(folder, missed=0, crashed=(), judge=lambda stated: True):
    """Give a run checklists: 10 facts for an even question, and 2 for an odd one.

    A report states them all, but for the first `missed` of an odd question. So with 1 missed, true
    recall is 0.75, though 11 facts in 12 are stated. The questions in `crashed` have no report.
    """
    scores, reports, facts = read_scores(folder / "scores.csv"), [], []
    for id, repeat in zip(scores.question_id, scores.repeat, strict=True):
        odd = int(id[1:]) % 2
        texts = [f"Café {n} of {id} seats {n}0." for n in range(1, 3 if odd else 11)]
        stated = [] if id in crashed else texts[missed * odd :]
        markdown = "\n\n".join([f"# Cafés, {repeat}", *stated]) if id not in crashed else ""
        reports.append({"id": id, "repeat": repeat, "question": f"{id}?", "markdown": markdown})
        facts += [
            FactRow(
                id=id,
                repeat=repeat,
                number=n,
                fact=text,
                values=[f"{n}0"],
                recalled=bool(markdown) and judge(text in stated),
            ).model_dump()
            for n, text in enumerate(texts, start=1)
        ]
    tasks = pd.DataFrame(facts).astype({"recalled": float}).groupby(["id", "repeat"])["recalled"]
    scores = scores.assign(fact_recall=tasks.mean().to_numpy(), facts=tasks.size().to_numpy())
    rows = scores.astype(object).where(scores.notna(), None).to_dict("records")
    write_scores(folder / "scores.csv", rows)
    write_jsonl(folder / "reports.jsonl", reports)
    write_jsonl(folder / "facts.jsonl", facts)
    return folder


def is_right(row):
    return row["fact"] in row["report"] if "fact" in row else "right" in row["claim"]


def write_answers(path, rows, answer=is_right):
    header = "id,covered\n" if "fact" in rows[0] else "id,supported\n"
    path.write_text(header + "".join(f"{row['id']},{answer(row)}\n" for row in rows))
    return path


def stored(folder, task=SUPPORT):
    labels = read_labels(open_sample(folder, load_runs(folder), task))
    return {labeller.name: given for labeller, given in labels.items()}
