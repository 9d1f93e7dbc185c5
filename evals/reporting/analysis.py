"""A baseline against a candidate, each a run folder, a score table or an Inspect log."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from evals.labels.paired import CorrectedPair, corrected_pair
from evals.runs.columns import CITATION_COLUMNS
from evals.runs.external import agent_notes
from evals.runs.folder import load_run, refuse_comparison
from evals.runs.overview import EMBEDDED_NOTE, origin
from evals.runs.regrading import Aligned, NoText, QuestionCounts, Yardstick, align
from evals.runs.table import read_scores
from evals.runs.unjudged import citation_notes
from evals.stats import (
    Difference,
    McNemar,
    StatsError,
    UndefinedMetricError,
    mcnemar,
    paired_difference,
)
from evals.stats.metrics import RATIOS
from evals.stats.tables import count
from evals.tables import column_name
from research_system import InputError
from research_system.config import EMBEDDED_MODEL

if TYPE_CHECKING:
    from evals.reporting.log_scores import LogScores

_DEFAULT = "fact_recall"
_WITHOUT_FACTS = "citation_precision"
_NUMBER = r"(?i)(?:[-+]?[\d.,]+(?:e[-+]?\d+)? ?%?|true|false)$"
_NO_METRICS = ("question_id", "repeat", "kind", "group")
_LOG_MARKS = (rb"\A[^\w\[]*\{", rb'"eval"\s*:\s*\{', rb'"created"\s*:', rb'"dataset"\s*:\s*\{')


@dataclass(frozen=True)
class _Side:
    """A score table, and what is known of how it was made."""

    scores: pd.DataFrame
    questions: dict[str, str] = field(default_factory=dict)
    conditions: dict[str, object] = field(default_factory=dict)
    """What should be the same on both sides."""
    notes: list[str] = field(default_factory=list)
    targets: dict[str, object] = field(default_factory=dict)
    log: "LogScores | None" = None
    citation_notes: list[str] = field(default_factory=list)

    @property
    def unjudged(self) -> list[str]:
        """Says how many cited claims have no verdict. Only a run folder knows why."""
        counts = self.scores.reindex(columns=["claims_unjudged", "claims_cited"])
        part, whole = counts.apply(pd.to_numeric, errors="coerce").sum()
        if self.citation_notes or not part:
            return self.citation_notes
        return [
            f"{part:,.0f} of the {whole:,.0f} cited claims of {self.scores.attrs['name']} are"
            " unjudged, and left out of citation precision: the cited page was not read, or the"
            " judge gave no verdict."
        ]

    @property
    def metrics(self) -> list[str]:
        if self.log:
            return self.log.metrics
        cells = self.scores.drop(columns=list(_NO_METRICS), errors="ignore")
        # TRUE and 75% are numbers too.
        return [
            name for name in cells.columns if cells[name].astype("string").str.match(_NUMBER).any()
        ]

    def has(self, metric: str) -> bool:
        is_ratio = metric in RATIOS and RATIOS[metric].is_in(self.scores)
        return metric in self.scores or is_ratio or bool(self.log and self.log.find(metric))

    def renamed(self, names: Mapping[str, str]) -> "_Side":
        return replace(
            self,
            scores=self.scores.assign(
                question_id=self.scores["question_id"].map(lambda x: names.get(x, x))
            ),
            questions={names[name]: text for name, text in self.questions.items()},
            targets={names[name]: target for name, target in self.targets.items()},
        )


@dataclass(frozen=True)
class Analysis:
    difference: Difference
    mcnemar: McNemar | None
    """None where the tables have no passed-or-failed outcome."""
    slices: dict[str, Difference]
    notes: list[str]
    claims: dict[str, dict[str, int | None]] = field(default_factory=dict)
    """For a metric of citations, each side's totals. None where it lacks the column."""
    corrected: CorrectedPair | None = None
    """None unless both are run folders with labels for the metric."""
    questions: QuestionCounts | None = None
    """None unless both are run folders."""

    def to_dict(self) -> dict[str, Any]:
        return self.difference.to_dict() | {
            "mcnemar": self.mcnemar and self.mcnemar.to_dict(),
            "slices": {kind: part.to_dict() for kind, part in self.slices.items()},
            "claims": self.claims,
            "corrected": self.corrected and self.corrected.to_dict(),
            "questions": self.questions and asdict(self.questions),
            "notes": self.notes,
        }


def analyze(
    baseline: Path,
    candidate: Path,
    metric: str | None = None,
    seed: int = 0,
    *,
    by_id: bool = False,
) -> Analysis:
    """`by_id` pairs questions by their ids even where their texts differ."""
    sides = _read(baseline), _read(candidate)
    notes = list(
        dict.fromkeys([*sides[0].unjudged, *sides[1].unjudged, *sides[0].notes, *sides[1].notes])
    )
    counts = None
    if not by_id and (aligned := _aligned(baseline, candidate, notes)):
        scores, counts = aligned.run.scores, aligned.counts
        scores.attrs = sides[0].scores.attrs
        texts = {id: sides[0].questions.get(id, "") for id in scores["question_id"]}
        # The notes of the alignment speak for all conditions but the cap.
        cap = {"cap": sides[0].conditions["cap"]}
        sides = replace(sides[0], scores=scores, questions=texts, conditions=cap), sides[1]
        notes += aligned.notes
    if names := {} if by_id else _other_ids(*sides):
        notes.append("The runs number their questions differently, so they are paired by text.")
        sides = sides[0], sides[1].renamed(names)
    metric = _choose(metric, *sides)
    notes += _fill_in(metric, sides)
    notes += _differences(*sides, by_id=by_id)
    old, new = (side.scores for side in sides)
    try:
        difference = paired_difference(old, new, metric, seed)
    except UndefinedMetricError as error:
        unjudged = dict.fromkeys(note for side in sides for note in side.unjudged)
        raise UndefinedMetricError(" ".join([str(error), *unjudged])) from None
    slices = {}
    if "kind" in old and "kind" in new and old["kind"].nunique() > 1:
        before, after = (table["kind"].astype("string").str.lower() for table in (old, new))
        for kind in sorted(before.dropna().unique()):
            with suppress(UndefinedMetricError):
                parts = old[before.isin([kind])], new[after.isin([kind])]
                slices[kind] = paired_difference(*parts, metric, seed)
    corrected = None
    try:
        corrected = corrected_pair(baseline, candidate, metric, names, seed)
    except (InputError, StatsError) as error:
        notes.append(f"Labels were not used. {error}")
    claims = {}
    if metric in CITATION_COLUMNS and "claims_cited" in old and "claims_cited" in new:
        claims = {"baseline": _claim_totals(old), "candidate": _claim_totals(new)}
    return Analysis(
        difference, _mcnemar(old, new, metric), slices, notes, claims, corrected, counts
    )


def _aligned(baseline: Path, candidate: Path, notes: list[str]) -> Aligned | None:
    """The baseline on the candidate's questions and judge, where both are runs that allow it."""
    if not all((path / "manifest.json").is_file() for path in (baseline, candidate)):
        return None
    old, new = load_run(baseline), load_run(candidate)
    try:
        return align(baseline, old, Yardstick.of_run(candidate, new))
    except NoText as error:
        notes.append(f"{error}, but it keeps no reports.")
    except InputError:
        pass  # They are compared as they are, and the notes say how they differ.
    return None


def _claim_totals(scores: pd.DataFrame) -> dict[str, int | None]:
    columns = [name for name in CITATION_COLUMNS if name.startswith("claims_")]
    counts = scores.reindex(columns=columns).apply(pd.to_numeric, errors="coerce")
    totals = counts.sum(min_count=1)
    return {name: None if pd.isna(totals[name]) else int(totals[name]) for name in columns}


def _read(path: Path) -> _Side:
    if not path.exists():
        raise InputError(f"{path}: no such run folder, score table or Inspect log.")
    if not path.is_dir():
        return _read_log(path) if _is_log(path) else _Side(read_scores(path))
    refuse_comparison(path)
    if not (path / "manifest.json").exists():
        if (path / "scores.csv").is_file():
            return _Side(read_scores(path / "scores.csv"))
        if logs := sorted(file for file in path.iterdir() if _is_log(file)):
            if len(logs) > 1:
                raise InputError(
                    f"{path}: it holds {len(logs)} logs; name one, such as {logs[-1]}."
                )
            return _read_log(logs[0])
    run = load_run(path)
    manifest = run.manifest
    conditions = {
        "judge": (manifest.judge.name, manifest.judge.version),
        "version of grading": manifest.grading_version,
        "corpus": manifest.suite.corpus_hash,
        "suite": manifest.suite.hash,
        "cap": manifest.max_usd,
        "pass threshold": manifest.pass_recall,
    }
    questions = {report.id: report.question for report in run.reports}
    notes = [*origin(manifest), *agent_notes(run)]
    of_claims = list(citation_notes(run, str(path)))
    scores = read_scores(path / "scores.csv")
    return _Side(scores, questions, conditions, notes, citation_notes=of_claims)


def _is_log(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return path.suffix.lower() == ".eval"
    # A log can be far larger than a table may be, and its start is enough to tell them apart.
    with path.open("rb") as file:
        start = file.read(1_000_000)
    return all(re.search(mark, start) for mark in _LOG_MARKS)


def _read_log(path: Path) -> _Side:
    from evals.reporting.log_scores import read_log_scores

    read = read_log_scores(path)
    log, first = read.log, read.samples[0].metadata
    conditions: dict[str, object] = {"corpus": first.get("corpus_hash")}
    if name := log.eval.dataset.name:
        conditions["dataset"] = name
    if log.eval.scorers:
        conditions["scorers"] = {s.name.rpartition("/")[2]: s.options for s in log.eval.scorers}
    notes = [note for note in [first.get("suite_note")] if isinstance(note, str) and note]
    notes += [EMBEDDED_NOTE] if EMBEDDED_MODEL in log.stats.model_usage else []
    targets = {str(s.id): s.metadata.get("checklist", s.target) for s in read.samples}
    return _Side(read.own, read.questions, conditions, [*notes, *read.notes()], targets, read)


def _other_ids(old: _Side, new: _Side) -> dict[str, str]:
    """The baseline's id for each of the candidate's, where only their texts show which is which.

    Inspect numbers samples after a shuffle or a filter, so that sample 1 need not be sample 1.
    """
    ids = {text: name for name, text in old.questions.items() if text}
    is_distinct = all(len(set(x.questions.values())) == len(x.questions) for x in (old, new))
    if is_distinct and any(ids.get(text, name) != name for name, text in new.questions.items()):
        return {name: ids.get(text, f"candidate {name}") for name, text in new.questions.items()}
    for name, text in new.questions.items():
        if text and (old.questions.get(name) or text) != text:
            raise InputError(
                f"The id {name} is another question in each run, so they cannot be paired; run"
                " both on one suite, or pass --by-id if only the wording differs."
            )
    return {}


def _choose(metric: str | None, old: _Side, new: _Side) -> str:
    """The metric that was asked for, or else fact recall, citation precision or the only one."""
    if metric is None:
        offered = old.metrics, new.metrics
        shared = [name for name in offered[0] if name in offered[1]]
        has_claims = all("claims_cited" in names for names in offered)
        if has_claims and not any(_DEFAULT in names for names in offered):
            return _WITHOUT_FACTS
        if len(shared) == 1 and not any(_DEFAULT in side.scores for side in (old, new)):
            return shared[0]
        if not any(_DEFAULT in names for names in offered) and shared:
            raise InputError(f"Name the metric with --metric; both sides have {', '.join(shared)}.")
    for name in (metric, column_name(metric)) if metric else (_DEFAULT,):
        if old.has(name) and new.has(name):
            return name
    lists = (f"{x.scores.attrs['name']} has {', '.join(x.metrics) or 'none'}" for x in (old, new))
    cause = f"{metric} is not a metric of both sides" if metric else "Name a metric with --metric"
    raise InputError(f"{cause}: {'; '.join(lists)}.")


def _fill_in(metric: str, sides: tuple[_Side, _Side]) -> Iterator[str]:
    """Give each log's table the metric. Inspect leaves a crash out, which would flatter its arm."""
    filled = []
    for side in sides:
        if side.log and (name := side.log.find(metric)) and name in side.log.others:
            side.scores[metric] = side.log.numbers(name)
            filled.append(side)
    values = [pd.to_numeric(s.scores.get(metric, pd.Series()), errors="coerce") for s in sides]
    is_share = all(column.dropna().between(0, 1).all() for column in values)
    for side in sides:
        if side.log and (crashed := sum(side.log.crashed)):
            if is_share and any(side is other for other in filled):
                side.scores.loc[side.log.crashed, metric] = 0.0
            is_zero = metric in side.scores and side.scores[metric][side.log.crashed].notna().all()
            fate = "each scores 0" if is_zero else f"with no {metric}, each is left out"
            yield f"{side.log.path}: {count(crashed, 'sample')} ended in an error; {fate}."


def _mcnemar(old: pd.DataFrame, new: pd.DataFrame, metric: str) -> McNemar | None:
    """On the metric where that is passed or failed, and otherwise on `passed`."""
    graded = metric == "fact_recall" or metric in RATIOS
    has_passed = "passed" in old and "passed" in new
    if not (graded and has_passed):
        with suppress(StatsError):
            return mcnemar(old, new, metric)
    with suppress(UndefinedMetricError):
        return mcnemar(old, new) if has_passed else None
    return None


def _differences(old: _Side, new: _Side, *, by_id: bool) -> Iterator[str]:
    differ = list(_unlike(old.conditions, new.conditions))
    differ += ["checklists or targets"] if any(_unlike(old.targets, new.targets)) else []
    differ += ["wording"] if by_id and any(_unlike(old.questions, new.questions)) else []
    if differ:
        yield f"The runs differ in their {', '.join(differ)}, which may explain the difference."


def _unlike(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    return (name for name, value in old.items() if new.get(name, value) != value)
