"""The pages of live runs as a corpus, and with their questions as a suite."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evals.runs.folder import compared, load_manifest
from evals.runs.manifest import Manifest
from evals.runs.preparation import LIVE_NOTE, LIVE_WEB, PASS_RECALL
from evals.runs.traces import read_traces
from evals.stats.tables import count
from evals.suites.folder import FORMAT_VERSION
from evals.suites.question import Question
from research_system import Config, InputError, Report
from research_system.files import write_jsonl, write_text
from research_system.settings import flatten
from research_system.tools.page import Page

_NOTE = (
    "Its pages were frozen from the live web. They are only those that a run fetched, so scores on"
    " them are not scores on the web."
)
_CAPS = ("budget.max_usd", "budget.ceiling_usd", "budget.max_tokens", "budget.max_seconds")


@dataclass(frozen=True)
class FreezeResult:
    pages: int
    questions: int
    changed: list[str]
    """Pages that tasks fetched with different texts."""
    unreadable: list[str]
    """Addresses that the pipeline tried, and that never gave a page."""
    never_fetched: int
    """Pages that were seen only as search results."""
    settings_left_out: list[str]
    """Those in which a live run differed from an offline one that is given none."""

    def summary(self, out: Path) -> str:
        lines = [f"Froze {count(self.pages, 'page')} of {count(self.questions, 'question')}."]
        if self.changed:
            lines.append(
                f"{count(len(self.changed), 'page')} changed between tasks, such as"
                f" {self.changed[0]}; the text with the most findings is kept."
            )
        if self.unreadable or self.never_fetched:
            lines.append(
                f"Left out: {count(len(self.unreadable), 'page')} that could not be read, and"
                f" {count(self.never_fetched, 'search result')} that no task fetched."
            )
        if self.settings_left_out:
            lines.append(f"Give these settings again: {', '.join(self.settings_left_out)}.")
        use = "--suite SUITE --set corpus=" if _is_file(out) else "--suite "
        return "\n".join([*lines, f"Run offline with: research run {use}{shlex.quote(str(out))}"])


def freeze_runs(runs: Sequence[Path], out: Path) -> FreezeResult:
    """Raises `InputError` before it writes anything."""
    if out.exists() and (_is_file(out) or not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: it exists already; name a new place with --out.")
    questions: dict[str, Question] = {}
    versions: defaultdict[str, Counter[Page]] = defaultdict(Counter)
    tried: set[str] = set()
    listed: set[str] = set()
    folders = _live_folders(runs)
    for folder in folders:
        for question, fetched, report in _tasks(folder):
            first = questions.setdefault(question.id, question)
            # An agent's log has no human steps.
            same = first.model_copy(update={"human_steps": question.human_steps}) == question
            if not (same or _is_file(out)):
                raise InputError(
                    f"{folder}: {question.id} is another question than in an earlier run. Freeze"
                    " runs of one suite, or only their pages, with --out FILE.jsonl."
                )
            quoted = Counter(finding.page_hash for finding in (report.findings if report else ()))
            for page in fetched:
                url = _address(page.url)
                versions[url][page.model_copy(update={"url": url})] += quoted[page.hash]
            for span in report.trace if report else ():
                listed.update(span.details.get("urls", ()))
                if (span.kind, span.name) == ("web", "fetch"):
                    tried.add(span.details["url"])
    if not versions:
        raise InputError(f"{runs[0]}: no task fetched a page, so there is nothing to freeze.")

    pages = [versions[url].most_common(1)[0][0] for url in sorted(versions)]
    corpus = out if _is_file(out) else out / "corpus.jsonl"
    given = [_settings(manifest) for manifest in folders.values()]
    caps = {} if _is_file(out) else _shared_caps(given)
    corpus.parent.mkdir(parents=True, exist_ok=True)
    write_jsonl(corpus, (page.model_dump(exclude_defaults=True) for page in pages))
    if not _is_file(out):
        notes = (run.suite.note.replace(LIVE_NOTE, "").strip() for run in folders.values())
        note = " ".join(filter(None, [*dict.fromkeys(notes), _NOTE]))
        about: dict[str, object] = {"format_version": FORMAT_VERSION, "note": note}
        about |= {f"settings.{key}": value for key, value in caps.items()}
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in about.items())
        write_text(out / "suite.toml", "".join(lines))
        asked = (q.model_dump(mode="json", exclude_defaults=True) for q in questions.values())
        write_jsonl(out / "questions.jsonl", asked)
    return FreezeResult(
        pages=len(pages),
        questions=len(questions),
        changed=[url for url in sorted(versions) if len({p.hash for p in versions[url]}) > 1],
        unreadable=sorted(tried - set(versions)),
        never_fetched=len(set(map(_address, listed)) - tried - set(versions)),
        settings_left_out=sorted({key for settings in given for key in settings} - set(caps)),
    )


def _live_folders(runs: Sequence[Path]) -> dict[Path, Manifest]:
    manifests = {}
    for run in runs:
        for folder in [run / arm for arm in compared(run)] or [run]:
            manifests[folder] = load_manifest(folder)
            if manifests[folder].suite.corpus_hash != LIVE_WEB.hash:
                raise InputError(f"{folder}: this run was not made on the live web.")
    return manifests


def _settings(manifest: Manifest) -> dict[str, object]:
    """Those that are not defaults, and that still matter offline."""
    usual = Config().model_dump(mode="json") | {"pass_recall": PASS_RECALL}
    defaults = {key: value for _, key, value in flatten("", usual)}
    return {
        ".".join(key): value
        for _, key, value in flatten("", manifest.config | {"pass_recall": manifest.pass_recall})
        if key[0] not in ("web", "sources") and value != defaults.get(key)
    }


def _shared_caps(given: Sequence[dict[str, object]]) -> dict[str, object]:
    """Only these are kept: any other setting may be the very change that is on trial."""
    return {
        key: value
        for key, value in given[0].items()
        if key in _CAPS and all(g.get(key) == value for g in given)
    }


def _tasks(folder: Path) -> Iterator[tuple[Question, list[Page], Report | None]]:
    """An agent's pages are in the log, even where it left no trace."""
    logs = sorted(folder.glob("logs/*.eval"))
    if not (logs and load_manifest(folder).agent):
        for row in read_traces(folder):
            yield row.question, row.report.pages if row.report else [], row.report
        return
    from evals.runner.logs import read_log
    from evals.runner.solver import Research

    for sample in read_log(logs[-1])[1]:
        about = {key: sample.metadata[key] for key in ("kind", "group")}
        about |= sample.metadata["checklist"] | {"id": str(sample.id), "question": sample.input}
        answer = sample.store_as(Research).answer
        yield Question.model_validate(about), answer.pages if answer else [], None


def _is_file(out: Path) -> bool:
    return out.suffix.lower() == ".jsonl"


def _address(url: str) -> str:
    return url.partition("#")[0]
