"""Write `report.html`, `report.md`, its plots and `summary.json`."""

import base64
import functools
import hashlib
import io
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from evals.diagnosis.stages import LABELS
from evals.labels.figures import label_figures
from evals.labels.sample import open_sample
from evals.labels.store import read_labels
from evals.reporting import markup, metrics, plots
from evals.reporting.answer import HEADLINES
from evals.reporting.blocks import Block, Section, Table, Text
from evals.reporting.diagnosed import Diagnosed
from evals.reporting.questions import QuestionView, question_views
from evals.reporting.sections import sections
from evals.reporting.summary import summarize
from evals.runs.folder import Run
from research_system.errors import InputError
from research_system.files import write_text

LARGEST_DIFFERENCES = 10
QUESTION_CHARS = 140


def write_comparison(folder: Path, single: Run, multi: Run) -> dict[str, Any]:
    """Report on two runs of one suite, with any labels in `folder`. Returns `summary.json`."""
    if (single.manifest.arm, multi.manifest.arm) != ("single", "multi"):
        raise InputError(
            f"The runs are of the arms {single.manifest.arm} and {multi.manifest.arm}; "
            "give the single run first and the multi run second."
        )
    summary = summarize(single, multi, *_labels(folder, single, multi))
    questions = question_views(single, multi)
    figures = {
        "differences": plots.plot_differences(summary),
        "recall-against-cost": plots.plot_recall_against_cost(single.scores, multi.scores),
        "spend-against-cap": plots.plot_spend_against_cap(single.scores, multi.scores),
    }
    diagnosed, losses = _diagnosis(folder, single)
    summary["diagnosis"] = diagnosed.to_dict() if diagnosed else None
    if diagnosed:
        figures["funnel"] = plots.plot_funnel(diagnosed.arms)
    body = sections(summary)
    body.insert(1, Section("losses", "Where facts are lost", losses))
    images = {name: _png(figure) for name, figure in figures.items()}
    scripts = (files(__package__) / "templates" / name for name in ("report.js", "trails.js"))
    script = "\n".join(file.read_text(encoding="utf-8") for file in scripts)
    shared = {"summary": summary, "sections": body, "scope": _scope(summary)}
    texts = {
        "report.html": _render(
            "report.html",
            **shared,
            questions=questions,
            headlines=HEADLINES,
            trails=diagnosed.trails if diagnosed else None,
            stages=LABELS,
            images={name: base64.b64encode(image).decode() for name, image in images.items()},
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        ),
        "report.md": _render("report.md", **shared, largest=_largest(questions)),
        "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
    }
    (folder / "plots").mkdir(parents=True, exist_ok=True)
    for name, image in images.items():
        (folder / "plots" / f"{name}.png").write_bytes(image)
    for name, text in texts.items():
        # A model can emit half of a surrogate pair, which UTF-8 cannot hold.
        write_text(folder / name, text.encode(errors="replace").decode())
    return summary


def _diagnosis(folder: Path, single: Run) -> tuple[Diagnosed | None, list[Block]]:
    """Traces or pages that are gone must not cost a run its report."""
    try:
        diagnosed = Diagnosed.of(folder, single.manifest)
    except InputError as error:
        return None, [Text(f"There is no diagnosis. {error}")]
    return diagnosed, diagnosed.blocks()


def _labels(folder: Path, single: Run, multi: Run) -> tuple[dict[str, Any] | None, str | None]:
    """The labels' figures, or why there are none. Bad labels must not cost a run its report."""
    try:
        sample = open_sample(folder, {"single": single, "multi": multi})
        return label_figures(sample, read_labels(sample)), None
    except InputError as error:
        return None, str(error)


def _render(name: str, **values: object) -> str:
    html = name.endswith(".html")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=html,
        # Markdown's counterpart of autoescape: no value reaches the file unescaped.
        finalize=None if html else markup.markdown_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # Repeats often write the same report.
    environment.filters["report"] = functools.cache(markup.report_html)
    environment.filters["score"] = metrics.score
    return environment.get_template(f"{name}.jinja").render(**values)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160, facecolor="white", metadata={"Software": None})
    return buffer.getvalue()


def _scope(summary: dict[str, Any]) -> str:
    manifest, arms = summary["manifests"]["single"], summary["arms"]
    return " · ".join(
        [
            f"Suite {manifest['suite']['name']}",
            metrics.count(arms["single"]["questions"], "question"),
            metrics.count(manifest["repeats"], "repeat"),
            metrics.count(sum(arm["runs"] for arm in arms.values()), "run"),
            f"cap {manifest['max_usd']:g} USD a run",
            ", ".join(dict.fromkeys(manifest["models"].values())),
        ]
    )


def _largest(questions: list[QuestionView]) -> Table:
    rows = [
        [
            question.id,
            question.kind,
            question.text[:QUESTION_CHARS] + ("…" if len(question.text) > QUESTION_CHARS else ""),
            metrics.score(question.recall("single")),
            metrics.score(question.recall("multi")),
            metrics.score(question.difference, "+"),
        ]
        for question in questions[:LARGEST_DIFFERENCES]
        if question.difference
    ]
    return Table(["Id", "Kind", "Question", "Single", "Multi", "Difference"], rows, labels=3)
