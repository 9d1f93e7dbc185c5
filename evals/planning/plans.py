"""`research plan`: the size of a comparison, its cost, and the cost of a day's traffic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from evals.planning.agents import forecast_agent
from evals.planning.pilot import Pilot
from evals.planning.traffic import Traffic
from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.metrics import amount, percent
from evals.reporting.plain import plain_text
from evals.runs.external import is_metered, spend_known, spend_note
from evals.runs.folder import Run, compared, load_run
from evals.runs.overview import origin
from evals.runs.traces import has_traces
from evals.stats import Sizing, UndefinedMetricError, size_experiment
from research_system.errors import InputError
from research_system.settings import Settings, flatten

_ROWS = {
    "multi_share": ("Triage chooses multi", percent),
    "input_tokens": ("Input tokens a report", amount),
    "cached_tokens": ("Of those, cached", amount),
    "output_tokens": ("Output tokens a report", amount),
    "usd": ("USD a report", amount),
    "usd_p95": ("USD a report, p95", amount),
    "cut_short": ("Reports with fewer steps than in the pilot", percent),
    "seconds": ("Seconds a report", amount),
    "seconds_p95": ("Seconds a report, p95", amount),
    "usd_per_day": ("USD a day", amount),
    "usd_per_day_low": ("USD a day, 95% interval from", amount),
    "usd_per_day_high": ("USD a day, 95% interval to", amount),
    "peak_calls_per_minute": ("Calls a minute at the peak", amount),
    "peak_tokens_per_minute": ("Tokens a minute at the peak", amount),
    "peak_tasks": ("Tasks at once at the peak", amount),
    "peak_loops": ("Agent loops at once at the peak", amount),
    "fit_error": ("Error on the pilot's own tokens", lambda v: f"{v or 0:+.1%}"),
}


@dataclass(frozen=True, repr=False)
class Plan:
    sizing: Sizing | None
    """None where the pilot shows no variance. `notes` then says so."""
    designs: list[dict[str, float | None]]
    """For each number of repeats: the questions, and the tasks and USD of both arms together."""
    traffic: Traffic
    forecasts: list[dict[str, Any]]
    """One for each pilot that has traces."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "sizing": self.sizing and self.sizing.to_dict() | {"designs": self.designs},
            "reports_per_day": self.traffic.reports_per_day,
            "peak": self.traffic.peak,
            "forecasts": self.forecasts,
            "notes": self.notes,
        }

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if sizing := self.sizing:
            within = (
                "" if sizing.within is None else f", and {amount(sizing.within**0.5)} within one"
            )
            blocks += [
                TextBlock(
                    f"To detect {sizing.effect:g} in {sizing.metric} with {sizing.power:.0%} power"
                    f" (two-sided, at {sizing.alpha:g}), from {sizing.n_questions:,} pilot"
                    f" questions. The difference has an SD of {amount(sizing.between**0.5)} between"
                    f" questions{within}."
                ),
                TableBlock(
                    ["Repeats", "Questions", "Up to", "Tasks", "USD"],
                    [
                        [*(f"{v:,}" for k, v in row.items() if k != "usd"), amount(row["usd"])]
                        for row in self.designs
                    ],
                    labels=0,
                ),
            ]
        if self.forecasts:
            title = f"{self.traffic.reports_per_day:,} reports a day, peak {self.traffic.peak:g}x"
            rows = [
                [label, *(write(forecast[key]) for forecast in self.forecasts)]
                for key, (label, write) in _ROWS.items()
                if any(forecast[key] is not None for forecast in self.forecasts)
            ]
            blocks.append(
                TableBlock([title, *(forecast["arm"] for forecast in self.forecasts)], rows)
            )
        return blocks + [TextBlock(f"Note: {note}") for note in self.notes]

    def __repr__(self) -> str:
        return plain_text(self._blocks())

    def _repr_html_(self) -> str:
        return "".join(
            pd.DataFrame(block.rows, columns=block.header).to_html(index=False, border=0)
            if isinstance(block, TableBlock)
            else f"<p>{escape(block.text)}</p>"
            for block in self._blocks()
            if isinstance(block, TableBlock | TextBlock)
        )


def plan(
    pilot: str | Path,
    second: str | Path | None = None,
    *,
    settings: Mapping[str, Any] | Settings | None = None,
    traffic: Traffic | None = None,
    **sizing: Any,
) -> Plan:
    """Plan from one run folder, from two, or from the folder of a comparison.

    `settings`, such as `{"single.max_steps": 8}`, are laid over the pilot's. `sizing` is for
    `evals.stats.size_experiment`.
    """
    folders = [Path(folder) for folder in (pilot, second) if folder]
    if len(folders) == 1 and (arms := compared(folders[0])):
        folders = [folders[0] / arm for arm in arms]
    given = flatten("settings", settings) if isinstance(settings, Mapping) else settings or []
    changes = [(where, tuple(".".join(key).split(".")), value) for where, key, value in given]
    traffic = traffic or Traffic()
    runs = [load_run(folder) for folder in folders]
    _require_pairs(folders, runs)
    notes, forecasts, usd = [], [], []
    for folder, run in zip(folders, runs, strict=True):
        spent = float(run.scores["usd"].mean()) if spend_known(run) else math.nan
        if agent := run.manifest.agent:
            notes.append(spend_note(run, agent.name))
        if agent and is_metered(run) and has_traces(folder):
            forecasts.append(forecast_agent(folder, changes, traffic))
            notes += forecasts[-1].pop("notes")
            spent = math.nan if forecasts[-1]["usd"] is None else forecasts[-1]["usd"]
        elif agent and not changes:
            notes.append(f"No model call of {agent.name} is traced here, so no day is projected.")
        elif has_traces(folder) or changes or traffic != Traffic():
            fitted = Pilot.read(folder)
            forecasts.append(fitted.forecast(changes, traffic))
            notes += forecasts[-1].pop("notes")
            if changes or traffic.cache_hits is not None:
                # A comparison has the suite's mix of questions, not production's.
                spent = fitted.forecast(changes, replace(traffic, multi_share=None))["usd"]
        else:
            notes.append(f"{folder} keeps no traces, so a day's traffic is not projected from it.")
        usd.append(spent + float(run.scores["judge_usd"].fillna(0).mean()))
    try:
        other = runs[1].scores if len(runs) > 1 else None
        sized = size_experiment(runs[0].scores, other, **sizing)
        notes[:0] = sized.warnings
    except UndefinedMetricError as error:
        sized = None
        notes.insert(0, str(error))
    each = sum(usd) / len(usd)
    designs: list[dict[str, float | None]] = [
        {
            "repeats": design.repeats,
            "questions": design.questions,
            "questions_high": design.questions_high,
            "tasks": (tasks := 2 * design.questions * design.repeats),
            "usd": None if math.isnan(each) else tasks * each,
        }
        for design in (sized.designs if sized else ())
    ]
    notes += [note for run in runs for note in origin(run.manifest)]
    return Plan(sized, designs, traffic, forecasts, list(dict.fromkeys(notes)))


def _require_pairs(folders: Sequence[Path], runs: Sequence[Run]) -> None:
    asked: dict[str, str] = {}
    for folder, run in zip(folders, runs, strict=True):
        if run.manifest.stage != "full":
            raise InputError(f"{folder}: it ran triage alone; a pilot must be a full run.")
        for row in run.reports:
            if asked.setdefault(row.id, row.question) != row.question:
                raise InputError(
                    f"{folder}: the id {row.id} is another question in each run; use one suite."
                )
