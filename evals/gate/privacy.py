"""Whether a baseline may hold its reports and its recording, which quote the documents."""

from pathlib import Path

from evals.gate.record import OpenedRun
from evals.runs.agent_files import AgentFile, read_agent_files
from evals.runs.external import used_tools
from evals.runs.git import root_of, tracked_files
from evals.runs.traces import has_traces, read_traces
from evals.suites.catalog import BUNDLED
from evals.suites.folder import find_pages, open_folder
from evals.suites.sheet import find_questions


def why_private(
    candidate: OpenedRun, suite: str, corpus: Path | None, baseline: Path
) -> str | None:
    """Why the run has text that the baseline's repository lacks, if it may have.

    Outside a repository, the project is the working folder and the one around the baseline.
    """
    run, root = candidate.run, root_of(baseline)
    agent = run.manifest.agent
    if names := _read_by_the_agent(candidate, _untracked(candidate, root)):
        return f"this repository does not track {names[0]}, which the agent reads"
    if root and agent and (not used_tools(run) or any(row.sources for row in run.reports)):
        return f"{agent.name} may quote sources of its own"
    if root and run.manifest.config.get("web", {}).get("allow"):
        return "web.allow lets it read hosts that are not public"
    sources = [corpus] if corpus else []
    if suite not in BUNDLED and not open_folder(Path(suite), suite).about.generated:
        sources += [find_questions(Path(suite)), *filter(None, [corpus or find_pages(Path(suite))])]
    for path in (path.resolve() for path in sources):
        if root is None and not any(
            map(path.is_relative_to, (baseline.resolve().parent, Path.cwd()))
        ):
            return f"{path.name} is outside the baseline's project"
        if root and not _is_tracked(path, root):
            return f"this repository does not track all of {path.name}"
    return None


def agent_files_to_keep(candidate: OpenedRun, baseline: Path) -> dict[str, AgentFile] | None:
    """Of a file that the repository lacks, only the hash."""
    files = read_agent_files(candidate.folder)
    names = _untracked(candidate, root_of(baseline))
    return files and files | {name: AgentFile(hash=files[name].hash) for name in names}


def _read_by_the_agent(candidate: OpenedRun, names: list[str]) -> list[str]:
    """A program is not seen to read files, but their text shows in its requests and reports."""
    agent, folder = candidate.run.manifest.agent, candidate.folder
    if not (names and agent and agent.kind == "command"):
        return names
    rows = read_traces(folder) if has_traces(folder) else ()
    spans = (span for row in rows if row.answer for span in row.answer.trace)
    texts = {text for span in spans for text in span.details.get("sent", ())}
    said = " ".join([*texts, *(row.markdown for row in candidate.run.reports)])
    files = read_agent_files(folder) or {}
    return [name for name in names if files[name].text is None or files[name].is_quoted_in(said)]


def _untracked(candidate: OpenedRun, root: Path | None) -> list[str]:
    agent = candidate.run.manifest.agent
    if not (root and agent and agent.folder):
        return []
    tracked = tracked_files(root)
    home = candidate.folder / agent.folder
    names = read_agent_files(candidate.folder) or ()
    return [name for name in names if (home / name).resolve() not in tracked]


def _is_tracked(path: Path, root: Path) -> bool:
    if not path.is_relative_to(root):
        return False
    tracked = tracked_files(root, path)
    files = path.rglob("*") if path.is_dir() else [path]
    # Git keeps only a link's target's name, and hidden files are no documents.
    return all(
        file.resolve() in tracked
        for file in files
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
    )
