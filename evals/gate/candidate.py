"""The candidate that is today's pipeline, run as the baseline was."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from evals.gate import agents
from evals.gate.agent_source import arm_to_gate, scorers_named_by
from evals.gate.aliases import moved_aliases
from evals.gate.record import OpenedRun
from evals.judges.config import AUTO
from evals.runner.planned import PlannedRun
from evals.runner.planning import NO_STEP_LIMITS, Calls, plan_agent, plan_run
from evals.runs import recording
from evals.runs.contents import Contents, read_contents
from evals.runs.describe import code_hash
from evals.runs.manifest import Manifest
from evals.runs.preparation import Setup, pipeline_config, prepare, with_cap
from evals.runs.scorers import SCORERS
from evals.runs.texts import text_folder
from evals.stats.tables import count
from evals.suites import load_suite
from evals.suites.catalog import BUNDLED
from evals.suites.suite import make_suite
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.errors import InputError
from research_system.files import digest
from research_system.masking import MASK
from research_system.settings import Settings, flatten

PATHS = ("corpus", "prompts")

_WHAT_RUNS = ("corpus", "model.name", "web.search", "web.allow")
_CAP = "budget.max_usd"
_COMPARE = {".".join(key): value for _, key, value in NO_STEP_LIMITS}


@dataclass(frozen=True)
class CandidatePlan:
    run: PlannedRun
    notes: list[str]
    lacking: list[str]


def plan_candidate(
    baseline: OpenedRun,
    given: Settings,
    *,
    from_file: bool,
    suite: str | None,
    out: Path | None,
    recordings: Sequence[Path] = (),
    calls: Calls = "mixed",
    arm: str | None = None,
    key_env: str | None = None,
) -> CandidatePlan:
    """Today's defaults, then what the baseline is known to have been given, then `given`."""
    old, where = baseline.run.manifest, str(baseline.folder / "manifest.json")
    source = suite or find_suite(baseline)
    defaults, was = defaults_of(source), settings_of(old)
    named = {".".join(key): value for _, key, value in given}
    known = baseline.record.overridden
    if known is None:
        known = overridden(old, defaults)
    keys = set(_likely_given(old, defaults) if known is None else known)
    if from_file:
        # The file speaks for the pipeline, so a line that was taken out of it must count.
        keys = {key for key in keys if key in _WHAT_RUNS or _from_compare(old, key)}
    kept = {key: was[key] for key in was if key in keys and not _replaced(key, was, named)}
    kept |= {key: str(baseline.folder / kept[key]) for key in PATHS if kept.get(key)}

    # For the gate, `auto` is the baseline's judge.
    given = [
        s for s in given if (s[1], s[2]) not in ((("judge",), AUTO), (("judge", "name"), AUTO))
    ]
    asked = named.get("judge.name", named.get("judge", AUTO))
    judge = old.judge.settings | {"name": old.judge.name} if asked in (AUTO, old.judge.name) else {}
    carried = flatten(where, {"judge": judge, "pass_recall": old.pass_recall})
    if "scorers" not in named:
        carried.append((where, SCORERS, scorers_named_by(baseline)))
    carried += [(where, tuple(key.split(".")), value) for key, value in kept.items()]
    for key, value in ((".".join(key), value) for _, key, value in carried):
        if MASK in str(value) and key not in named and calls != "replay":
            raise InputError(
                f"The baseline does not keep the key that is in {key}. Give that address again,"
                " with --set or in research.toml."
            )
    # A baseline that does not say is taken to have had a limit only if its suite cannot grow.
    is_whole = source not in BUNDLED if old.suite.is_whole is None else old.suite.is_whole
    limit = None if is_whole else old.suite.questions
    setup = prepare(source, carried + given, limit=limit, stage=old.stage)
    setup = replace(setup, narrow_repeats=old.narrow_repeats)
    if setup.cap_note:
        # Prices change, and the two must still have one cap.
        setup = replace(setup, config=with_cap(setup.config, old.max_usd), cap_note="")
    recorded = (text_folder(baseline.folder) / recording.NAME).is_file()
    moved: list[str] = []
    unrecorded: set[str] = set()
    recordings = [baseline.folder] * recorded + list(recordings)
    opened = arm_to_gate(baseline, arm, key_env, replaying=bool(recordings))
    if isinstance(opened, str):
        run = plan_run(setup, opened, old.repeats, out, recordings=recordings, calls=calls)
        if not run.may_call and (unrecorded := _added(baseline, setup)):
            setup = _without(setup, unrecorded)
            run = plan_run(setup, opened, old.repeats, out, recordings=recordings, calls=calls)
        if run.recordings and run.may_call:
            moved = list(moved_aliases(baseline.run, setup.config))
        if moved:
            run = plan_run(setup, opened, old.repeats, out, calls="record")
            run = replace(run, folder=out or Path(f"{run.folder}-{digest(*moved)[:4]}"))
    else:
        run = plan_agent(setup, opened, old.repeats, out, recordings=recordings, calls=calls)
    run = replace(run, manifest=_with_card_of(old, run.manifest))
    if out is None:
        # A library can change a score, and no manifest shows it.
        installed = digest(*sorted({f"{d.name} {d.version}" for d in distributions()}))[:4]
        run = replace(run, folder=run.folder.with_name(f"gate-{run.folder.name}-{installed}"))
    if run.folder.resolve() == baseline.folder.resolve():
        raise InputError(f"{run.folder}: this is the baseline; name another folder with --out.")
    if run.agent:
        run = agents.unfinished(run, named=out is not None)

    listed = ", ".join(f"{key}={value}" for key, value in kept.items())
    notes = [f"Kept from the baseline, in place of today's defaults: {listed}."] if kept else []
    if unrecorded:
        notes.append(
            f"{count(len(unrecorded), 'question')} that the baseline lacks could not be run, since"
            " no live call may be made."
        )
    elif not setup.is_whole:
        notes.append(f"Like the baseline, this runs only the first {limit} questions of the suite.")
    notes += [f"{sentence} So nothing is replayed." for sentence in moved]
    if not recorded and calls != "record":
        notes.append("The baseline has no recording, so none of its calls can be replayed.")
    return CandidatePlan(run, notes, list(_hidden(kept, known, defaults)))


def _added(baseline: OpenedRun, setup: Setup) -> set[str]:
    """The questions that are new or reworded, unless all are."""
    was, now = read_contents(baseline.folder, baseline.run), Contents.of(setup.suite)
    added = {id for id, wording in now.wordings.items() if was.wordings.get(id) != wording}
    return added if len(added) < len(now.wordings) else set()


def _without(setup: Setup, ids: set[str]) -> Setup:
    suite = setup.suite
    kept = (question for question in suite.questions if question.id not in ids)
    return replace(
        setup, suite=make_suite(suite.name, suite.note, kept, suite.corpus, suite.settings)
    )


def _with_card_of(baseline: Manifest, candidate: Manifest) -> Manifest:
    """The same judge need not be measured again where its card is not cached, as in CI."""
    old, new = baseline.judge, candidate.judge
    lacks = new.card is None or new.card.state == "missing"
    if lacks and old.version == new.version and old.card and old.card.state == "current":
        return candidate.with_card(old.card)
    return candidate


def find_suite(baseline: OpenedRun) -> str:
    """A run names its suite as it was typed, and an accepted baseline relative to itself."""
    name = baseline.run.manifest.suite.name
    if name in BUNDLED:
        return name
    path = (baseline.folder if baseline.record.baseline else Path()) / Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{path}: the baseline's suite is not there; name it with --suite.")
    return str(path.resolve())


def defaults_of(suite: str) -> dict[str, Any]:
    return _dotted(pipeline_config(load_suite(suite).settings).model_dump(mode="json"))


def settings_of(manifest: Manifest) -> dict[str, Any]:
    """The pipeline's settings, without what a role only inherited."""
    config = manifest.config
    shared, blank = config.get("model", {}), ModelConfig().model_dump(mode="json")
    roles = {
        role: {
            key: value
            for key, value in own.items()
            if value
            != (shared if own["name"] == shared["name"] else blank | {"name": None}).get(key)
        }
        for role, own in config.get("roles", {}).items()
    }
    return _dotted(config | {"roles": roles})


def overridden(manifest: Manifest, defaults: Mapping[str, Any]) -> dict[str, Any] | None:
    """The defaults that a run replaced. None where other code made it, with unknown defaults."""
    if manifest.code_hash != code_hash():
        return None
    return {key: defaults.get(key) for key in _differing(manifest, defaults)}


def _dotted(config: Mapping[str, Any]) -> dict[str, Any]:
    return {".".join(key): value for _, key, value in flatten("", config)}


def _differing(manifest: Manifest, defaults: Mapping[str, Any]) -> list[str]:
    return [
        key
        for key, value in settings_of(manifest).items()
        if key.startswith(("roles.", "web.api_base.", "web.search_usd."))
        or (key.startswith("model.fallback.") and key not in defaults)
        or defaults.get(key, value) != value
    ]


def _from_compare(manifest: Manifest, key: str) -> bool:
    return (key, settings_of(manifest).get(key)) in _COMPARE.items()


def _likely_given(manifest: Manifest, defaults: Mapping[str, Any]) -> Iterator[str]:
    """Any other difference is taken for an edited default, and so is put to the test."""
    chosen = defaults["model.name"] == EMBEDDED_MODEL != manifest.config["model"]["name"]
    for key in _differing(manifest, defaults):
        of_model = chosen and key in ("model.name", "model.actions")
        unset = defaults.get(key) in (None, [])
        if unset or of_model or key == _CAP or _from_compare(manifest, key):
            yield key


def _replaced(key: str, was: Mapping[str, Any], named: Mapping[str, Any]) -> bool:
    """Another model must not be left with this one's address, key, price or fallback."""
    own = key.rpartition(".")[0]
    for section in (own, own.removesuffix(".fallback")):
        old = was.get(f"{section}.name", was.get("model.name"))
        if named.get(f"{section}.name", named.get(section, old)) != old:
            return True
    return key in named


def _hidden(
    kept: Mapping[str, Any], known: Mapping[str, Any] | None, now: Mapping[str, Any]
) -> Iterator[str]:
    """Defaults that were edited, or may have been, under a setting that was kept."""
    for key, value in kept.items():
        default = now.get(key)
        if known is None and key == _CAP:
            doubt = "The code has changed since, so that may be an edited default"
        elif known is not None and key not in PATHS and default not in (known[key], value):
            doubt = (
                f"That default was {json.dumps(known[key])}, and the run did not try the new one"
            )
        else:
            continue
        yield (
            f"The baseline ran with {key}={value}, and today's default is {default}. {doubt}."
            f" Say which you ship, with --set {key}=VALUE."
        )
