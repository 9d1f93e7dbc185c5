"""Synthetic run folders, in which a claim's text tells a test its arm and whether it is true."""

from evals.labels.sample import load_runs, open_sample
from evals.labels.store import read_labels
from evals.runs.folder import ClaimRow
from evals.runs.table import write_scores
from research_system.files import write_jsonl
from tests.reporting.synthetic import synthetic_run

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


def is_right(row):
    return "right" in row["claim"]


def write_answers(path, rows, answer=is_right):
    path.write_text("id,supported\n" + "".join(f"{row['id']},{answer(row)}\n" for row in rows))
    return path


def stored(folder):
    labels = read_labels(open_sample(folder, load_runs(folder)))
    return {labeller.name: given for labeller, given in labels.items()}
