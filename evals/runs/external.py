"""What is and is not known of a run of an agent other than the pipeline."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import pandas as pd

from evals.runs.folder import Run
from evals.runs.manifest import AgentInfo, Manifest
from research_system.config import EMBEDDED_MODEL

OF_THE_GATEWAY = re.compile(r"model\.(api_\w+|\w+_price|max_retries)|budget\.max_tokens")
_OF_ANY_AGENT = re.compile(r"seed|corpus|sources|(tools|web)\..+|budget\.(max_seconds|\w+_usd)")


def reaches(setting: str, agent: AgentInfo) -> bool:
    """Whether a setting of the pipeline bears on an agent too."""
    of_model = agent.kind == "solver" and setting.partition(".")[0] == "model"
    return (
        of_model
        or bool(OF_THE_GATEWAY.fullmatch(setting))
        or bool(_OF_ANY_AGENT.fullmatch(setting))
    )


def spend_known(run: Run, column: str = "usd") -> bool:
    """Whether every task that gave a report has a value. One that crashed could not say."""
    if run.manifest.agent is None:
        return True
    scores = run.scores.reindex(columns=[column, "failed"])
    known = scores[column].notna()
    return bool(known.any() and (known | (scores["failed"] == 1)).all())


def is_capped(run: Run) -> bool:
    """Whether each call had to fit under the cap before it was sent."""
    return spend_known(run, "cap_usd")


def at_equal_budget(*runs: Run) -> bool:
    return all(map(is_capped, runs)) and not costs_differ_in_kind(*runs)


def costs_differ_in_kind(*runs: Run) -> bool:
    """The embedded model's prices are nominal, and an agent's are not."""
    manifests = [run.manifest for run in runs]
    nominal = any(EMBEDDED_MODEL in manifest.models.values() for manifest in manifests)
    return nominal and any(manifest.agent for manifest in manifests)


def why_no_ratio(runs: Mapping[str, Run]) -> str | None:
    """Why the costs of two runs, by name, cannot be set against each other."""
    if unknown := [name for name, run in runs.items() if not spend_known(run)]:
        return f"the spend of {' and '.join(unknown)} is unknown"
    return (
        "the embedded model's prices are nominal" if costs_differ_in_kind(*runs.values()) else None
    )


def spend_note(run: Run, name: str) -> str:
    """Where the figures of an agent's spend come from, and what they lack."""
    scores = run.scores.reindex(columns=["usd", "usd_source"])
    unknown, tasks = int(scores["usd"].isna().sum()), len(scores)
    if unknown == tasks and not is_metered(run):
        return (
            f"The spend of {name} is unknown: it made no call through the gateway, so it is"
            " unmetered, and no cap holds it."
        )
    if unknown == tasks:
        return (
            f"The spend of {name} is unknown, and no cap held it: a model that it calls has no"
            " known price. Give one with model.input_price and model.output_price."
        )
    if not spend_known(run):
        return f"The spend of {name} is unknown for {unknown:,} of {tasks:,} tasks."
    if is_capped(run):
        note = f"The spend of {name} was measured, and capped, on its calls through the gateway."
    elif set(scores["usd_source"].dropna()) == {"measured"}:
        note = f"The spend of {name} was measured on its calls through Inspect."
    else:
        note = f"The spend of {name} is as it reported, not measured, and no cap held it."
    if unknown:
        note += f" It leaves out {unknown:,} of {tasks:,} tasks, which failed and did not say."
    if over := int((scores["usd"] > run.manifest.max_usd + 1e-9).sum()):
        note += (
            f" In {over:,} of {tasks:,} tasks it passed the cap of {run.manifest.max_usd:g} USD."
        )
    return note


def is_metered(run: Run) -> bool:
    """Whether any of an agent's calls to a model was seen."""
    return bool(run.scores.reindex(columns=["model_calls"]).notna().any(axis=None))


def agents_cap(manifest: Manifest) -> str:
    """What to say before an agent runs, in place of the most that it can spend."""
    agent = manifest.agent
    if agent is None or agent.kind == "reports":
        return ""
    return (
        f"The calls of {agent.name} through the gateway are held to {manifest.max_usd:g} USD a"
        " task. Nothing caps what it spends in other ways."
    )


def departure_note(departures: Mapping[tuple[str, int], str]) -> Iterator[str]:
    """From each task's `departure`, by question and repeat."""
    left = {task: how for task, how in departures.items() if how}
    for (question, _), how in list(left.items())[:1]:
        yield (
            f"{len(left):,} of {len(departures):,} tasks made a call that the recording lacks. In"
            f" {question}, {how}. If a date or a random id is the cause, take it out of the prompt."
        )


def agent_notes(run: Run, name: str | None = None) -> Iterator[str]:
    if (agent := run.manifest.agent) is None:
        return
    name = name or agent.name
    unequal = " A comparison with it is not at equal budget." * (not is_capped(run))
    yield spend_note(run, name) + unequal
    counts = run.scores.reindex(columns=["claims_cited", "claims_uncited", "failed"])
    if unread := int((counts == 0).all(axis="columns").sum()):
        yield (
            f"No claim could be read in {unread:,} of the {len(counts):,} reports of {name};"
            " `research claims` shows what is read."
        )
    if agent.kind == "reports":
        return
    if errors := Counter(report.error for report in run.reports if report.error):
        [(cause, times)] = errors.most_common(1)
        yield (
            f"{name} gave no whole report in {errors.total():,} of {len(run.scores):,} tasks."
            f" In {times:,} of them: {cause}"
        )
    yield from departure_note({(row.id, row.repeat): row.departure for row in run.reports})
    if not used_tools(run):
        yield f"{name} never used the search and fetch offered, so it may have had other sources."


def used_tools(run: Run) -> bool:
    calls = run.scores.reindex(columns=["searches", "fetches"]).apply(pd.to_numeric)
    return bool(calls.sum().sum())
