"""`research serve`, `research key` and `research export`."""

import re
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from evals.cli.options import ConfigFile, MaxUsd, ModelName, Sets
from evals.terminal import show, show_json, tell

DatabaseUrl = Annotated[
    str,
    Option(
        "--database",
        metavar="URL",
        envvar="RESEARCH_DATABASE",
        help="A SQLite file, or postgresql://USER@HOST/NAME.",
    ),
]
_DATABASE = "research.db"


def serve(
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs API keys.")
    ] = "127.0.0.1",
    corpus: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A folder of documents, or a corpus.jsonl.  [default: the generated one]",
        ),
    ] = None,
    database: DatabaseUrl = _DATABASE,
    service: Annotated[
        Path | None, Option(metavar="FILE", help="API keys, limits and an experiment, as TOML.")
    ] = None,
    baselines: Annotated[
        list[Path] | None,
        Option(
            "--baseline",
            metavar="DIR",
            help="Start only with the settings and prompts that this baseline has. Repeatable.",
        ),
    ] = None,
    model: ModelName = None,
    max_usd: MaxUsd = None,
    config: ConfigFile = None,
    sets: Sets = None,
) -> None:
    """Serve the pipeline over HTTP, with tasks that survive a crash."""
    from evals.online import assign
    from evals.runs.preparation import given_settings, pipeline_config
    from evals.runs.project import config_for
    from research_system import Config
    from research_system.service import server
    from research_system.service.settings import ServiceSettings, load_service
    from research_system.settings import settings_in

    given = given_settings(config_for(config), sets, model=model, max_usd=max_usd, corpus=corpus)
    settings = load_service(service) if service else ServiceSettings()
    configs: dict[str | None, Config] = {None: pipeline_config(given)}
    if service and settings.experiment:
        configs = {
            name: pipeline_config(given + settings_in(service, f"{service}, {name}", arm.settings))
            for name, arm in settings.experiment.arms.items()
        }
    if baselines:
        from evals.gate.serving import require_accepted

        for name, chosen in configs.items():
            require_accepted(chosen, baselines, name)
    server.serve(
        configs, settings, address=(host, port), database_url=database, assign=assign, tell=tell
    )


def key(user: Annotated[str, Argument(metavar="USER")]) -> None:
    """Make an API key. Its entry for the service file goes to stdout, and the key to stderr."""
    from research_system.service.access import fingerprint, new_key
    from research_system.service.settings import NAME_RULE, USER_NAME

    if not re.fullmatch(USER_NAME, user):
        raise BadParameter(NAME_RULE, param_hint="USER")
    made = new_key()
    show(f'\n[[keys]]\nuser = "{user}"\nsha256 = "{fingerprint(made)}"')
    tell(f"The key of {user}, which is shown only now: {made}")


def export(
    task_ids: Annotated[list[str], Argument(metavar="TASK_ID...")],
    database: DatabaseUrl = _DATABASE,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a new suite, with the quoted pages.")
    ] = None,
) -> None:
    """Turn the service's tasks into draft questions: a row of questions.jsonl for each."""
    from evals.curation.production import draft, write_suite
    from research_system.service.store.database import Database

    with closing(Database(database)) as opened:
        drafts = [draft(opened, task_id) for task_id in dict.fromkeys(task_ids)]
    if out:
        for url in write_suite(drafts, out):
            tell(f"{url} was quoted in several versions; the last task's is kept.")
    else:
        for one in drafts:
            show_json(one.question)
    tell(
        "Check each row's draft_facts against the sources, add what is missing, and name it facts."
    )
