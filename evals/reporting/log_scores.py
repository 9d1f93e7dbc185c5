"""The scores in an Inspect log, whichever task, scorers and release of Inspect wrote it."""

import json
import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from inspect_ai.log import EvalLog, EvalSample, read_eval_log, read_eval_log_sample

from evals.runner.logs import score_row
from evals.stats.tables import count
from research_system import InputError

# Inspect's own conversion reads any other text as 0, which would pass for a score.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_OURS = ("fact_recall", "citation_precision", "routing", "trajectory", "cost")
_CANCELLED = ("CancelledError(", "Cancelled(")
_KEYS = ("question_id", "repeat", "kind", "group")


@dataclass(frozen=True)
class LogScores:
    path: Path
    log: EvalLog
    samples: list[EvalSample]
    """Those that ran to their end or to an error of their own."""
    crashed: list[bool]
    """For each: whether it failed before any scorer saw it."""
    own: pd.DataFrame
    """Ids, and the columns that this harness's scorers give."""
    others: dict[str, list[Any]]
    """The values of other scorers, as logged. A key of a dict is `scorer.key`."""

    @property
    def metrics(self) -> list[str]:
        numbers = self.own.drop(columns=list(_KEYS)).dropna(axis="columns", how="all")
        return [*numbers.select_dtypes("number"), *self.others]

    def find(self, metric: str) -> str | None:
        """A metric by its name, or by the key alone where only one scorer gives that."""
        if metric in self.others or metric in self.own:
            return metric
        wanted = metric.casefold()
        found = [
            name
            for name in self.others
            if name.casefold() == wanted.rpartition("/")[2]
            or name.casefold().endswith(f".{wanted}")
        ]
        if len(found) > 1:
            raise InputError(f"{self.path}: {metric} may be {' or '.join(found)}; name one.")
        return found[0] if found else None

    def numbers(self, name: str) -> list[float]:
        """NaN where a sample has no value."""
        values = []
        for sample, value in zip(self.samples, self.others[name], strict=True):
            if (number := _number(value)) is None:
                raise InputError(
                    f"{self.path}, sample {sample.id}, epoch {sample.epoch}: {name} is"
                    f" {value!r:.60}; a score must be a number, true or false, or C, P, I or N."
                )
            values.append(number)
        return values

    @property
    def questions(self) -> dict[str, str]:
        """Without system prompts and worked examples, which are what arms differ in."""
        texts = {}
        for sample in self.samples:
            given = sample.input
            asked = (
                [given] if isinstance(given, str) else [m.text for m in given if m.role == "user"]
            )
            texts[str(sample.id)] = asked[-1] if asked else ""
        return texts

    def notes(self) -> Iterator[str]:
        spec = self.log.eval
        if self.log.status != "success":
            planned = len(spec.dataset.sample_ids or ()) * (spec.config.epochs or 1)
            part = f"{len(self.samples):,} of {planned:,}" if planned else f"{len(self.samples):,}"
            yield (
                f"{self.path}: the evaluation did not finish (status {self.log.status}); {part}"
                " samples are used. Any that are missing may be the slower or harder ones."
            )
        if invalid := sum(bool(sample.invalidation) for sample in self.log.samples or ()):
            yield f"{self.path}: left out {count(invalid, 'sample')} marked invalid."
        if (spec.config.epochs or 1) > 1 and spec.config.epochs_reducer not in (None, [], ["mean"]):
            reducers = ", ".join(spec.config.epochs_reducer or ())
            yield f"{self.path}: epochs are averaged here, where Inspect's figures use {reducers}."


def read_log_scores(path: Path) -> LogScores:
    try:
        log = read_eval_log(path, exclude_fields={"events", "attachments", "messages"})
    except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: not an Inspect log, or a damaged one ({cause}).") from error
    samples = [s for s in log.samples or () if not (s.invalidation or _was_cancelled(s))]
    if not samples:
        raise InputError(
            f"{path}: the log has no finished samples (status {log.status}); run the evaluation"
            " again, without --no-log-samples."
        )
    if not any(sample.scores for sample in samples):
        if all(sample.error for sample in samples):
            raise InputError(f"{path}: every sample ended in an error, so there are no scores.")
        raise InputError(f"{path}: the log has no scores; add them with `inspect score`.")
    crashed = [bool(s.error and not s.scores and not _reached_scorers(path, s)) for s in samples]
    rows, cells = zip(*map(_split, samples, crashed), strict=True)
    names = dict.fromkeys(name for row in cells for name in row)
    others = {name: [row.get(name) for row in cells] for name in names}
    # A scorer of dicts that could not score a sample gives one NaN in place of the dict.
    scored = {name: column for name, column in others.items() if not all(map(_is_empty, column))}
    own = pd.DataFrame(rows)
    own.attrs["name"] = str(path)
    return LogScores(path, log, samples, crashed, own, scored)


def _was_cancelled(sample: EvalSample) -> bool:
    return bool(sample.error and sample.error.message.startswith(_CANCELLED) and not sample.scores)


def _reached_scorers(path: Path, sample: EvalSample) -> bool:
    """An error in a scorer leaves a sample unjudged. It is no fault of what was scored."""
    # Only a .json log has been read with its events.
    if path.suffix.lower() == ".eval":
        sample = read_eval_log_sample(path, sample.id, sample.epoch)
    return any(getattr(event, "type", None) == "scorer" for event in sample.events)


def _split(sample: EvalSample, crashed: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The row that this harness's scorers give, and the values of the others."""
    scores = sample.scores or {}
    ours = {
        name: score
        for name, score in scores.items()
        if name.removeprefix("research_system/") in _OURS
        and isinstance(score.value, Mapping)
        and ("/" in name or "checklist" in sample.metadata or "judge_usd" in score.value)
    }
    row = score_row(str(sample.id), sample.model_copy(update={"scores": ours}))
    if crashed and sample.metadata.get("checklist", {}).get("facts"):
        row |= {"status": "crashed", "failed": 1, "fact_recall": 0.0, "passed": 0}
    row |= {key: _label(row[key]) for key in ("kind", "group")}
    # A scorer has its package's name before its own only where that was installed from a wheel.
    short = Counter(name.rpartition("/")[2] for name in scores)
    cells: dict[str, Any] = {}
    for full, score in scores.items():
        name = own if short[own := full.rpartition("/")[2]] == 1 else full
        if full in ours:
            continue
        if isinstance(score.value, Mapping):
            cells |= {f"{name}.{key}": value for key, value in score.value.items()}
        else:
            cells[f"{name}.value" if name in _KEYS else name] = score.value
    return row, cells


def _label(value: object) -> object:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _number(value: object) -> float | None:
    if _is_empty(value):
        return math.nan
    if isinstance(value, str):
        if (known := _GRADES.get(value, _WORDS.get(value.lower()))) is not None:
            return known
        with suppress(ValueError):
            value = float(value)
    return float(value) if isinstance(value, int | float) and not math.isinf(value) else None
