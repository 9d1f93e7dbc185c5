"""All that an evaluation depends on, loaded and checked before any money is spent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from evals.judges import JudgeConfig, judge_config
from evals.runs.caps import scaled_cap
from evals.runs.scorers import SCORERS, scorer_sources
from evals.suites import Suite, load_suite
from evals.suites.catalog import BUNDLED
from evals.suites.question import CHECKLIST
from evals.suites.suite import make_suite
from research_system import Config, InputError
from research_system.prompts import Prompts
from research_system.settings import Settings, build_config, flatten, parse_setting, read_settings
from research_system.tools.corpus import Corpus, load_corpus
from research_system.tools.web import check_web

Stage = Literal["full", "triage"]

PASS_RECALL = 0.8
_CAP = ("budget", "max_usd")
_SETTING_OF_FLAG = {
    "model": ("model", "name"),
    "max_usd": _CAP,
    "judge": ("judge", "name"),
    "corpus": ("corpus",),
    "scorer": SCORERS,
}
# Solver and scorers are given a suite by name, and must not each read and index it again.
_recent: dict[str, Suite] = {}

LIVE_WEB = Corpus([])
"""A live run's corpus. Its pages are in each task's report."""
LIVE_WEB.hash = "live web"
LIVE_NOTE = "Run on the live web, which changes from run to run."


@dataclass(frozen=True)
class Setup:
    suite: Suite
    """With the questions and the corpus that will be used."""
    source: str
    """What loads the suite again, from any working folder."""
    config: Config
    judge: JudgeConfig
    pass_recall: float
    stage: Stage
    cap_note: str = ""
    """Set where the cap is a bundled suite's, scaled to the prices of the models."""
    cap_is_given: bool = False
    is_whole: bool = True
    """Whether it has all of the suite's questions."""
    narrow_repeats: int | None = None
    judge_note: str | None = None
    """What to say of the judge before the run. None until `auto` has been settled."""
    scorers: tuple[str, ...] = ()
    """The user's own, each as `file.py:name`."""


def given_settings(
    config: str | PathLike[str] | None,
    sets: Mapping[str, object] | Sequence[str] | None,
    **flags: object,
) -> Settings:
    """What the user set, in rising precedence: the file, each `--set`, then flags of their own."""
    settings = read_settings(Path(config)) if config else []
    if isinstance(sets, Mapping):
        for _, key, value in flatten("", sets):
            settings.append((f"--set {'.'.join(key)}", tuple(".".join(key).split(".")), value))
    else:
        for text in [sets] if isinstance(sets, str) else sets or ():
            settings += parse_setting(text)
    for name, value in flags.items():
        if value is not None:
            settings.append((f"--{name.replace('_', '-')}", _SETTING_OF_FLAG[name], value))
    return settings


def prepare(
    suite: str | Suite,
    settings: Settings,
    *,
    limit: int | None = None,
    stage: Stage = "full",
    needs_pages: bool = True,
) -> Setup:
    """Lay `settings` over the suite's own. Raises `InputError` with the place and the cause."""
    if isinstance(suite, Suite):
        loaded, source = suite, suite.name
    else:
        loaded = load_suite(suite)
        source = suite if suite in BUNDLED else str(Path(suite).expanduser().resolve())
    _recent[source] = loaded
    has_cap, cap_is_given = (
        any(key == _CAP for _, key, _ in own) for own in (loaded.settings, settings)
    )
    settings = [*loaded.settings, *settings]
    config, cap_note = pipeline_config(settings), ""
    if source in BUNDLED and has_cap and not cap_is_given:
        own, scaled = config.budget.max_usd, scaled_cap(config)
        if scaled != own:
            config = with_cap(config, scaled)
            cap_note = f"The cap is the suite's {own:g} USD, scaled to the models' prices."
    Prompts(config.prompts)
    corpus = load_corpus(config.corpus) if config.corpus else loaded.corpus
    note = loaded.note + (" Run on another corpus than its own." if config.corpus else "")
    if corpus and not config.live:
        corpus.within(config.sources)
    if config.live:
        check_web(config, keyless=True)
        corpus, note = LIVE_WEB, f"{note} {LIVE_NOTE}"
    if corpus is None and stage == "full" and needs_pages:
        raise InputError(
            f"The suite {loaded.name} has no pages, so a full run needs live search, such as"
            " --set web.search=tavily. Or give pages of your own with --set corpus=PATH, or use"
            " `research run --stage triage`."
        )
    used = make_suite(loaded.name, note.strip(), loaded.questions[:limit], corpus, loaded.settings)
    judge, pass_recall = judge_config(settings), _pass_recall(settings)
    is_whole = len(used.questions) == len(loaded.questions)
    setup = Setup(used, source, config, judge, pass_recall, stage, cap_note, cap_is_given, is_whole)
    return replace(setup, scorers=scorer_sources(settings) if stage == "full" else ())


def sample_metadata(setup: Setup) -> dict[str, dict[str, Any]]:
    """What the scorers need to know of each question, by its id."""
    corpus = setup.suite.corpus
    return {
        question.id: {
            "kind": question.kind,
            "group": question.group,
            "checklist": question.model_dump(mode="json", include=CHECKLIST, exclude_defaults=True),
            "suite": setup.source,
            "suite_note": setup.suite.note,
            "corpus": str(setup.config.corpus) if setup.config.corpus else None,
            "corpus_hash": corpus.hash if corpus else None,
        }
        for question in setup.suite.questions
    }


def with_cap(config: Config, usd: float) -> Config:
    return config.model_copy(update={"budget": config.budget.model_copy(update={"max_usd": usd})})


def at_one_cap(setups: Sequence[Setup]) -> list[Setup]:
    """Arms that were given no cap all get the highest of their scaled ones."""
    shared = [setup for setup in setups if not setup.cap_is_given]
    if not any(setup.cap_note for setup in shared):
        return list(setups)
    highest = max(shared, key=lambda setup: setup.config.budget.max_usd)
    usd, note = highest.config.budget.max_usd, highest.cap_note
    return [
        s if s.cap_is_given else replace(s, config=with_cap(s.config, usd), cap_note=note)
        for s in setups
    ]


def pipeline_config(settings: Settings) -> Config:
    """The pipeline's share of the settings. One file may hold the harness's as well."""
    config = build_config(
        [s for s in settings if s[1][0] not in ("judge", "pass_recall", *SCORERS)]
    )
    paths = {name: getattr(config, name) for name in ("corpus", "prompts")}
    return config.model_copy(update={name: p.resolve() for name, p in paths.items() if p})


def _pass_recall(settings: Settings) -> float:
    value = PASS_RECALL
    for where, key, given in settings:
        if key[0] == "pass_recall":
            if len(key) > 1 or type(given) not in (int, float) or not 0 < given <= 1:
                raise InputError(f"{where}: pass_recall must be a number above 0 and at most 1.")
            value = float(given)
    return value


def corpus_for(source: str | None, config: Config) -> Corpus:
    """The corpus to give the tasks of a suite."""
    return LIVE_WEB if config.live else corpus_of(source, config.corpus)


def corpus_of(source: str | None, path: Path | None) -> Corpus:
    """The pages at `path`, or else those of a suite, or else the bundled ones."""
    if path or source is None:
        return load_corpus(path)
    if source not in _recent:
        _recent[source] = load_suite(source)
    return _recent[source].corpus or Corpus([])
