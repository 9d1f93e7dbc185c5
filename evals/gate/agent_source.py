"""The code that a baseline names. A baseline arrives in pull requests, so it is not trusted."""

import re
from collections.abc import Callable
from pathlib import Path

from evals.arms import command
from evals.arms.gateway.routes import needless_keys, stand_in_keys
from evals.arms.spec import Arm, is_endpoint, open_arm
from evals.gate.record import OpenedRun
from evals.runs.git import root_of
from evals.runs.manifest import AgentInfo
from research_system import InputError
from research_system.config import ModelConfig

_PLAIN_COMMAND = re.compile(r"[\w./-]+( +[\w./=:,@+-]+)*")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|php|Rscript|java|bash|sh")


def arm_to_gate(
    baseline: OpenedRun, given: str | None, key_env: str | None, replaying: bool
) -> Arm:
    """The arm that is given, or else the baseline's as it is today. This imports its code."""
    with stand_in_keys(needless_keys(ModelConfig(), replaying=replaying)):
        return open_arm(given, key_env) if given else _named_by(baseline)


def _named_by(baseline: OpenedRun) -> Arm:
    manifest, folder = baseline.run.manifest, baseline.folder.resolve()
    if (agent := manifest.agent) is None:
        return manifest.mode
    if agent.kind == "reports":
        raise InputError(
            f"{baseline.folder}: it grades {agent.name}, so there is nothing to run. Grade the new"
            " reports with `research score` and give that as --candidate, or give an --arm."
        )
    project = _project(folder)
    source = str(folder / agent.source) if _is_file(agent) else agent.source
    base = folder / agent.folder if agent.folder else Path()
    try:
        if source.startswith(command.PREFIX) and not _runs_own_file(source, base, project):
            raise InputError(f"{source} does more than run a file of this project.")
        return open_arm(source, base=base, within=project)
    except InputError as error:
        raise InputError(
            f"{error} The baseline names that agent; name the one to run with --arm."
        ) from error


def scorers_named_by(baseline: OpenedRun) -> list[str]:
    folder = baseline.folder.resolve()
    sources = [str(folder / scorer.source) for scorer in baseline.run.manifest.scorers]
    for source in sources:
        file = Path(source.rpartition(":")[0]).resolve()
        is_own = (
            any(map(file.is_relative_to, _project(folder))) and "site-packages" not in file.parts
        )
        if not (is_own and file.is_file()):
            raise InputError(
                f"The baseline names the scorer {file}, which is no file of this project; name the"
                " scorers to use with --scorer."
            )
    return sources


def _project(baseline: Path) -> list[Path]:
    return [root] if (root := root_of(baseline)) else [baseline.parent, Path.cwd()]


def _runs_own_file(source: str, base: Path, project: list[Path]) -> bool:
    line = source.removeprefix(command.PREFIX).strip()
    if not _PLAIN_COMMAND.fullmatch(line):
        return False
    program, *arguments = line.split()
    is_interpreted = bool(arguments and _INTERPRETER.fullmatch(Path(program).name))
    if not (is_interpreted or "/" in program) or (is_interpreted and arguments[0][0] == "-"):
        return False
    file = (base / (arguments[0] if is_interpreted else program)).resolve()
    return file.is_file() and any(map(file.is_relative_to, project))


def moved(agent: AgentInfo, near: Callable[[str], str]) -> AgentInfo:
    """With its paths as `near` gives them."""
    if agent.kind == "reports":
        return agent.model_copy(update={"source": near(agent.source)})
    if agent.folder:
        agent = agent.model_copy(update={"folder": near(agent.folder)})
    path, _, name = agent.source.rpartition(":")
    return agent.model_copy(update={"source": f"{near(path)}:{name}"}) if _is_file(agent) else agent


def _is_file(agent: AgentInfo) -> bool:
    is_code = not (is_endpoint(agent.source) or agent.source.startswith(command.PREFIX))
    return is_code and agent.source.rpartition(":")[0].endswith(".py")
