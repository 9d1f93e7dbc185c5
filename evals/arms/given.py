"""Reports that already exist, as an arm."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from evals.arms.agent import Agent, AgentRequest
from evals.arms.reports_file import GivenReport
from evals.judges.choice import Writer
from evals.runs.answer import AgentAnswer
from evals.runs.folder import MAX_REPEATS, load_manifest
from evals.runs.manifest import AgentInfo, Manifest
from evals.runs.preparation import Setup
from evals.runs.recording import TaskKey
from evals.runs.texts import read_answers
from research_system import Config, InputError
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.files import digest


class GivenReports(Agent):
    """A task with no report is `missing`: it scores 0, and the manifest counts it."""

    def __init__(self, path: Path, reports: Sequence[GivenReport], setup: Setup) -> None:
        asked = {question.id: question.question for question in setup.suite.questions}
        first = min(1, *(report.repeat for report in reports))
        self._answers: dict[TaskKey, AgentAnswer] = {}
        for report in reports:
            _check(report, asked, setup, first)
            answer = AgentAnswer.of(report.markdown)
            answer.sources = list(report.sources)
            self._answers[report.id, report.repeat + 1 - first] = answer
        self._is_embedded = False
        if folder := _run_folder(path):
            self._recall(folder, setup)
            unedited = all(answer.quotes is not None for answer in self._answers.values())
            self._is_embedded = unedited and {*load_manifest(folder).models.values()} == {
                EMBEDDED_MODEL
            }
        self.repeats = max(repeat for _, repeat in self._answers)
        tasks = [(id, repeat) for id in asked for repeat in range(1, self.repeats + 1)]
        self.missing = [task for task in tasks if task not in self._answers]
        self.info = AgentInfo(
            kind="reports",
            name=path.resolve().name,
            source=str(path.resolve()),
            hash=digest(*self._contents(tasks)),
            missing=len(self.missing),
        )

    async def ask(self, job: AgentRequest) -> AgentAnswer:
        key = (str(job.state.sample_id), job.state.epoch)
        return self._answers.get(key) or AgentAnswer(status="missing", error="No report was given.")

    def writer(self, config: Config) -> Writer:
        """A hosted model that wrote them is not offered as judge: `score` needs no key."""
        return [ModelConfig()] if self._is_embedded else []

    def _contents(self, tasks: Sequence[TaskKey]) -> Iterator[str]:
        for task in tasks:
            yield self._answers[task].model_dump_json() if task in self._answers else ""

    def _recall(self, folder: Path, setup: Setup) -> None:
        """Show the judge an unedited report as its run did, and hold it to the same pages."""
        corpus, kept = setup.suite.corpus, read_answers(folder)
        same_pages = load_manifest(folder).suite.corpus_hash == (corpus.hash if corpus else None)
        for task in self._answers.keys() & kept.keys():
            answer, was = self._answers[task], kept[task]
            answer.had_only_corpus = same_pages and was.had_only_corpus
            is_same = answer.markdown.strip() == was.markdown.strip()
            if is_same and (was.quotes is not None or was.pages):
                answer.quotes, answer.pages, answer.status = was.quotes, was.pages, was.status


def run_of(path: Path) -> Manifest | None:
    """The run whose own reports these are."""
    folder = _run_folder(path)
    return load_manifest(folder) if folder else None


def _run_folder(path: Path) -> Path | None:
    folder = path.parent if path.name == "reports.jsonl" else path
    marks = ("manifest.json", "scores.csv", "reports.jsonl")
    return folder if all((folder / name).is_file() for name in marks) else None


def _check(report: GivenReport, asked: dict[str, str], setup: Setup, first: int) -> None:
    if report.id not in asked:
        close = difflib.get_close_matches(report.id, asked, n=1, cutoff=0.8)
        hint = f"did you mean {close[0]!r}?" if close else f"they are like {next(iter(asked))!r}."
        raise InputError(
            f"{report.place}: id {report.id!r:.80} is not among the ids of the {len(asked):,}"
            f" questions of {setup.suite.name}; {hint}"
        )
    if report.repeat - first >= MAX_REPEATS:
        raise InputError(
            f"{report.place}: repeat is {report.repeat}; count from 1, up to {MAX_REPEATS}."
        )
    same = report.question.split() == asked[report.id].split()
    other = next((id for id, text in asked.items() if text == report.question and not same), None)
    if other:
        raise InputError(
            f"{report.place}: id is {report.id!r}, but the question is the suite's {other!r};"
            " correct the id."
        )
