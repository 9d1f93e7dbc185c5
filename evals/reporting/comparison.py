"""Write `report.html`, `report.md`, its plots and `summary.json`."""

import base64
import functools
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from markupsafe import Markup

from evals.diagnosis.stages import LABELS
from evals.labels.figures import label_figures
from evals.labels.sample import has_draw, open_sample
from evals.labels.store import read_labels
from evals.labels.tasks import TASKS, LabelTask
from evals.reporting import markup, metrics, plots
from evals.reporting.answer import Match
from evals.reporting.arms import ArmNames, title
from evals.reporting.blocks import Block, Section, TableBlock, TextBlock
from evals.reporting.diagnosed import Diagnosed
from evals.reporting.pictures import save_picture
from evals.reporting.preference import read_preference
from evals.reporting.questions import QuestionView, question_views
from evals.reporting.sections import sections
from evals.reporting.summary import summarize
from evals.runs.facts import FactRow, read_facts
from evals.runs.folder import DEFAULT_ARMS, Run, compared
from evals.runs.traces import has_traces
from research_system import views
from research_system.errors import InputError
from research_system.files import write_text

LARGEST_DIFFERENCES = 10
QUESTION_CHARS = 140


def write_comparison(folder: Path, baseline: Run, candidate: Run) -> dict[str, Any]:
    """Report on two runs of one suite, with any labels in `folder`. Returns `summary.json`."""
    names = compared(folder) or DEFAULT_ARMS
    runs = dict(zip(names, (baseline, candidate), strict=True))
    if any(run.manifest.arm not in (name, "external") for name, run in runs.items()):
        raise InputError(
            f"The runs are of the arms {baseline.manifest.arm} and {candidate.manifest.arm}; "
            f"give the {names[0]} run first and the {names[1]} run second."
        )
    summary = summarize(baseline, candidate, *_labels(folder, runs), names)
    match, has_facts = Match(**summary["match"]), summary["has_facts"]
    is_judged = has_facts or summary["differences"]["overall"][match.metric]
    metric = match.metric if is_judged else "citation_precision"
    facts = [_facts(folder / name) for name in names]
    questions = question_views(baseline, candidate, names, metric, facts)
    tables = baseline.scores, candidate.scores
    figures = {"differences": plots.plot_differences(summary)}
    if has_facts and not match.no_ratio:
        figures["recall-against-cost"] = plots.plot_recall_against_cost(*tables, names)
    if match.equal_budget:
        figures["spend-against-cap"] = plots.plot_spend_against_cap(*tables, names)
    diagnosed, losses = _diagnosis(folder, runs)
    summary["diagnosis"] = diagnosed.to_dict() if diagnosed else None
    if diagnosed and has_facts:
        figures["funnel"] = plots.plot_funnel(diagnosed.arms)
    preference = summary["preference"] = read_preference(folder, baseline, candidate)
    if preference:
        summary["answer"].append(preference["sentence"])
    differences, *method = sections(summary)
    changed = [differences, *[Section("losses", "Where facts are lost", losses)] * has_facts]
    images = {
        name: save_picture(figure, folder / "plots" / f"{name}.png")
        for name, figure in figures.items()
    }
    own = files(__package__) / "templates"
    scripts = (files(views) / "views.js", own / "reports.js", own / "report.js")
    script = "\n".join(file.read_text(encoding="utf-8") for file in scripts)
    shared = {"summary": summary, "scope": _scope(summary), "match": match, "rule": match.rule}
    shared |= {"changed": changed, "method": method}
    shared["ranked_by"] = metrics.METRICS[metric].label
    texts = {
        "report.html": _render(
            "report.html",
            **shared,
            questions=questions,
            trails=diagnosed.trails if diagnosed else None,
            stages=LABELS,
            images=images,
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        ),
        "report.md": _render("report.md", **shared, largest=_largest(questions, names)),
        "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
    }
    for name, text in texts.items():
        # A model can emit half of a surrogate pair, which UTF-8 cannot hold.
        write_text(folder / name, text.encode(errors="replace").decode())
    return summary


def _diagnosis(folder: Path, runs: dict[str, Run]) -> tuple[Diagnosed | None, list[Block]]:
    """Traces or pages that are gone must not cost a run its report."""
    ours = tuple(
        name
        for name, run in runs.items()
        if run.manifest.agent is None or has_traces(folder / name)
    )
    blocks: list[Block] = []
    if others := " or ".join(name for name in runs if name not in ours):
        rest = f" What follows is of {ours[0]} alone." if ours else ""
        blocks.append(
            TextBlock(f"There is no diagnosis of {others}: none of its calls was seen.{rest}")
        )
    if not ours:
        return None, blocks
    try:
        diagnosed = Diagnosed.of(folder, runs[ours[0]].manifest, ours)
    except InputError as error:
        return None, [TextBlock(f"There is no diagnosis. {error}")]
    return diagnosed, blocks + diagnosed.blocks()


def _labels(
    folder: Path, runs: dict[str, Run]
) -> tuple[dict[LabelTask, dict[str, Any] | None], str | None]:
    """Each task's figures, and why any are lacking. Bad labels must not cost a run its report."""
    figures, errors = {}, []
    for task in (task for task in TASKS.values() if has_draw(folder, task)):
        try:
            sample = open_sample(folder, runs, task)
            figures[task] = label_figures(sample, read_labels(sample))
        except InputError as error:
            errors.append(str(error))
    return figures, " ".join(errors) or None


def _render(name: str, **values: object) -> str:
    environment = markup.template_environment(__package__, html=name.endswith(".html"))
    # Repeats often write the same report.
    environment.filters["report"] = functools.cache(markup.report_html)
    environment.filters["named"] = title
    environment.filters["score"] = metrics.score
    return environment.get_template(f"{name}.jinja").render(**values)


def _facts(run: Path) -> list[FactRow]:
    """None for a run that keeps no verdict on each fact."""
    try:
        return read_facts(run)
    except (InputError, OSError):
        return []


def _scope(summary: dict[str, Any]) -> str:
    manifests, arms = list(summary["manifests"].values()), summary["arms"]
    manifest, ours = manifests[0], sum(not own["agent"] for own in manifests)
    cap = f"cap {manifest['max_usd']:g} USD a run" + (" for the pipeline" if ours == 1 else "")
    models = dict.fromkeys(model for own in manifests for model in own["models"].values())
    return " · ".join(
        [
            f"Suite {manifest['suite']['name']}",
            metrics.count(next(iter(arms.values()))["questions"], "question"),
            metrics.count(manifest["repeats"], "repeat"),
            metrics.count(sum(arm["runs"] for arm in arms.values()), "run"),
            *([cap] if ours else []),
            *([", ".join(models)] if models else []),
            *(own["agent"]["name"] for own in manifests if own["agent"]),
        ]
    )


def _largest(questions: list[QuestionView], names: ArmNames) -> TableBlock:
    rows = [
        [
            question.id,
            question.kind,
            question.text[:QUESTION_CHARS] + ("…" if len(question.text) > QUESTION_CHARS else ""),
            *(metrics.score(question.mean(arm)) for arm in names),
            metrics.score(question.difference, "+"),
        ]
        for question in questions[:LARGEST_DIFFERENCES]
        if question.difference
    ]
    return TableBlock(["Id", "Kind", "Question", *map(title, names), "Difference"], rows, labels=3)
