"""Write the `report.md`, plot and `summary.json` of a triage run."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evals.reporting.markup import markdown_text
from evals.reporting.routing.plot import plot_accuracy_against_threshold
from evals.reporting.routing.summary import STEP_SCORES, summarize
from evals.runs.folder import Run
from evals.suites import Suite
from research_system.config import EMBEDDED_MODEL
from research_system.files import Json, write_text
from research_system.markdown import markdown_table

_PLOT = "plots/accuracy-against-threshold.png"
_MISROUTED_SHOWN = 20


def write_routing_report(folder: Path, suite: Suite, run: Run) -> Json:
    """Report on how a run routed its questions, and return what `summary.json` holds.

    `answer` is plain sentences: the result, and then what a reader must know about it.
    """
    summary = summarize(suite, run)
    summary["answer"] = [*_result(summary), *_caveats(summary)]
    folder.mkdir(parents=True, exist_ok=True)
    if summary["accuracy"]:
        (folder / _PLOT).parent.mkdir(exist_ok=True)
        plot_accuracy_against_threshold(summary).savefig(folder / _PLOT, dpi=150)
    write_text(folder / "report.md", "\n\n".join(_blocks(summary)) + "\n")
    write_text(folder / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")
    return summary


def _result(summary: Json) -> Iterator[str]:
    accuracy = summary["accuracy"]
    if not accuracy:
        yield 'No question has a kind, so routing cannot be scored. Mark them "broad" or "narrow".'
        return
    overall = accuracy["overall"]
    yield (
        f"Triage routed {overall['triage']['estimate']:.1%} of {overall['questions']:,} questions"
        f" correctly (95% interval {_interval(overall['triage'])})."
    )
    if len(accuracy) > 2:
        broad, narrow = (accuracy[kind]["triage"]["estimate"] for kind in ("broad", "narrow"))
        yield f"That is {broad:.1%} of broad questions and {narrow:.1%} of narrow ones."
    difference = overall["difference"]
    if difference["doubts"]:
        verdict = "this run cannot say which is better"
    elif difference["low"] > 0:
        verdict = "triage is better"
    elif difference["high"] < 0:
        verdict = "triage is worse"
    else:
        verdict = "this run shows no difference"
    yield f"A keyword rule gets {overall['keywords']['estimate']:.1%}; {verdict}."


def _caveats(summary: Json) -> Iterator[str]:
    if summary["accuracy"] and (doubts := summary["accuracy"]["overall"]["triage"]["doubts"]):
        yield f"The interval of that accuracy cannot be trusted: {'; '.join(doubts)}."
    if failed := summary["failed"]:
        yield f"Triage failed in {failed:,} of {summary['runs']:,} runs; those count as wrong."
    if summary["accuracy"] and (left_out := summary["questions_without_kind"]):
        yield f"Left out for want of a kind: {left_out:,} of {summary['questions']:,} questions."
    if summary["model"] == EMBEDDED_MODEL:
        yield (
            f"The embedded model, {EMBEDDED_MODEL}, did the triage. It reads no instructions, so"
            " this result is no evidence about prompts or LLMs."
        )
    if note := summary["suite"]["note"]:
        yield f'Suite "{summary["suite"]["name"]}": {note}'


def _blocks(summary: Json) -> Iterator[str]:
    yield f"# Routing on {markdown_text(summary['suite']['name'])}"
    yield markdown_text(" ".join(_result(summary)))
    setup = f"Model: {summary['model']}. Multi from {summary['threshold']} sub-questions on."
    yield "\n".join(f"- {markdown_text(line)}" for line in (*_caveats(summary), setup))
    if summary["accuracy"]:
        yield from _accuracy(summary)
    if summary["decomposition"]:
        yield from _decomposition(summary["decomposition"])
    if misrouted := summary["misrouted"]:
        shown = misrouted[:_MISROUTED_SHOWN]
        yield "## Misrouted"
        yield f"{len(shown)} of {len(misrouted):,} runs; `summary.json` has them all."
        yield _table(("Id", "Repeat", "Kind", "Route", "Question"), (r.values() for r in shown))


def _accuracy(summary: Json) -> Iterator[str]:
    accuracy = summary["accuracy"]
    columns = ("triage", "keywords", "difference")
    yield "## Accuracy"
    yield _table(
        ("Kind", "Questions", "Triage", "Keyword rule", "Triage minus rule"),
        (
            (name, row["questions"], *(_cell(row[c], signed=c == "difference") for c in columns))
            for name, row in accuracy.items()
        ),
    )
    doubted = any(row[column]["doubts"] for row in accuracy.values() for column in columns)
    yield "In brackets, the 95% interval." + " A dagger marks one not to be trusted." * doubted
    yield "## Where the runs went"
    yield _table(
        ("Kind", "To multi", "To single", "Triage failed"),
        ((kind, *counts.values()) for kind, counts in summary["confusion"].items()),
    )
    yield "## Accuracy against the threshold"
    yield f"![Accuracy against the threshold]({_PLOT})"
    yield _table(
        ("Threshold", *map(str.capitalize, accuracy)),
        ((r["threshold"], *(f"{r[name]:.1%}" for name in accuracy)) for r in summary["thresholds"]),
    )
    yield "A threshold picked from this table needs other questions to confirm it."


def _decomposition(slices: Json) -> Iterator[str]:
    yield "## Sub-questions against people's steps"
    yield _table(
        ("Kind", "Questions", "Same width", "Same depth", "Step recall", "Step precision"),
        (
            (
                name,
                row["questions"],
                *(f"{row['triage'][s]:.0%} ({row['unsplit'][s]:.0%})" for s in STEP_SCORES),
            )
            for name, row in slices.items()
        ),
    )
    yield (
        "In brackets, the score of not splitting the question at all. Steps are matched by their"
        " words, so one that is right in other words is missed."
    )


def _interval(found: Json, sign: str = "") -> str:
    if found["low"] is None or found["high"] is None:
        return "unknown"
    return f"{found['low']:{sign}.1%} to {found['high']:{sign}.1%}"


def _cell(found: Json, *, signed: bool) -> str:
    sign = "+" if signed else ""
    return f"{found['estimate']:{sign}.1%} ({_interval(found, sign)})" + "†" * bool(found["doubts"])


def _table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return markdown_table(header, (map(markdown_text, row) for row in rows))
