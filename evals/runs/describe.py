"""Working out a run's manifest, and holding it against the one in a folder."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import research_system
from evals import grading
from evals.judges import load_judge
from evals.judges.cards import card_status
from evals.runs.manifest import AgentInfo, JudgeInfo, Manifest, SuiteInfo
from evals.runs.preparation import Setup
from evals.runs.scorers import load_scorer
from evals.suites.question import Question
from research_system.budget import Price
from research_system.config import EMBEDDED_MODEL, Config, Mode
from research_system.files import digest, read_text
from research_system.masking import masked
from research_system.models.catalog import open_endpoints
from research_system.prompts import Prompts
from research_system.settings import flatten
from research_system.tools.web import check_web

_SHORT_WORDS = 15
# Where a file lies, and what is said about a judge, change no figure. The hashes cover content.
_IMMATERIAL = {
    "suite": {"name", "note", "is_whole", "short_facts", "unread"},
    "scorers": {"__all__": {"source"}},
    "judge": {"card", "settings"},
    "config": {"corpus", "prompts"},
    "agent": {"source", "folder", "files"},
    "prices_hash": True,
    **dict.fromkeys(("unsent", "created", "commit", "private_text"), True),
}


def describe_run(setup: Setup, arm: Mode, repeats: int, *, keyless: bool = False) -> Manifest:
    """Raises `InputError` for a model or judge with no key or no price."""
    endpoints = open_endpoints(setup.config, keyless=keyless)
    prices = {str(role): endpoint.price.to_dict() for role, endpoint in endpoints.items()}
    for role, endpoint in endpoints.items():
        if endpoint.fallback:
            prices[f"{role}.fallback"] = endpoint.fallback.price.to_dict()
    return _describe(
        setup,
        repeats,
        prices,
        keyless,
        arm=arm,
        models={role: endpoint.config.name for role, endpoint in endpoints.items()},
        unsent={role: list(own.unsent) for role, own in endpoints.items() if own.unsent},
        prompts=Prompts(setup.config.prompts).hashes,
    )


def describe_agent(setup: Setup, agent: AgentInfo, repeats: int, price: Price | None) -> Manifest:
    """Of the pipeline's models only `model` is offered, and only to a solver. It has `price`."""
    name = setup.config.model.name
    models = {"solver": name} if agent.kind == "solver" and name != EMBEDDED_MODEL else {}
    prices = {"solver": price.to_dict()} if price else {}
    keyless = agent.kind == "reports"
    return _describe(
        setup, repeats, prices, keyless, arm="external", agent=agent, models=models, prompts={}
    )


def _describe(
    setup: Setup, repeats: int, prices: dict[str, dict[str, float]], keyless: bool, **own: Any
) -> Manifest:
    judge, suite = load_judge(setup.judge), setup.suite
    if searches := check_web(setup.config, keyless=keyless):
        prices = prices | {"search": searches}
    return Manifest(
        **own,
        stage=setup.stage,
        repeats=repeats,
        narrow_repeats=setup.narrow_repeats,
        suite=SuiteInfo(
            name=suite.name,
            note=suite.note,
            questions=len(suite.questions),
            hash=suite.hash,
            corpus_hash=suite.corpus.hash if suite.corpus else "",
            is_whole=setup.is_whole,
            short_facts=short_share(suite.questions),
            unread=suite.corpus.unread_names if suite.corpus else [],
        ),
        judge=JudgeInfo(
            name=judge.name,
            version=judge.version,
            card=card_status(setup.judge, judge),
            settings=masked(setup.judge.model_dump(mode="json", exclude_defaults=True)),
        ),
        scorers=[load_scorer(source).info for source in setup.scorers],
        grading_version=grading.VERSION,
        pass_recall=setup.pass_recall,
        max_usd=setup.config.budget.max_usd,
        prices=prices,
        prices_hash=digest(json.dumps(prices, sort_keys=True)),
        config=masked(setup.config.model_dump(mode="json")),
        code_version=version("research-system"),
        code_hash=code_hash(),
    )


def short_share(questions: Sequence[Question]) -> float:
    shares = [
        fmean(len(fact.text.split()) <= _SHORT_WORDS or bool(fact.values) for fact in own.facts)
        for own in questions
        if own.facts
    ]
    return round(fmean(shares), 3) if shares else 0.0


def material(manifest: Manifest) -> dict[str, object]:
    """What a run's figures depend on, by dotted key.

    A setting that is newer than the run counts as its default, which keeps the earlier behaviour.
    """
    settings: dict[str, object] = {}
    for config in (Config().model_dump(mode="json"), manifest.config):
        dumped = manifest.model_copy(update={"config": masked(config)}).model_dump(
            mode="json",
            exclude=_IMMATERIAL,  # type: ignore[arg-type]
        )
        settings |= {".".join(k).removeprefix("config."): v for _, k, v in flatten("", dumped)}
    if not settings["web.search"]:
        return {key: value for key, value in settings.items() if not key.startswith("web.")}
    return settings


def differences(old: Manifest, new: Manifest) -> list[str]:
    before, now = material(old), material(new)
    return [
        f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]


@cache
def code_hash() -> str:
    roots = (Path(research_system.__file__).parent, Path(__file__).parents[1])
    return digest(*(read_text(path) for root in roots for path in sorted(root.rglob("*.py"))))
