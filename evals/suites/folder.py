"""A suite as files: its questions, and where it has them its pages and `suite.toml`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from evals.suites.catalog import BUNDLED
from evals.suites.question import Question
from evals.suites.sheet import Sheet, find_questions, read_sheet
from evals.suites.suite import Suite, make_suite
from research_system.errors import InputError, describe
from research_system.files import DATASETS
from research_system.settings import Settings, build_config, flatten, read_toml
from research_system.tools.corpus import Corpus, load_corpus

FORMAT_VERSION = 1
# A suite may come from someone else, and must not choose where keys and files are sent.
_USERS_OWN = ("model", "roles", "judge", "corpus", "prompts", "web")
_PAGES = ("corpus.jsonl", "corpus", "documents")


class _About(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    note: str = ""
    generated: bool = False
    settings: dict[str, Any] = {}


@dataclass(frozen=True)
class SuiteFolder:
    """A suite whose pages are yet to be read, so that a fault elsewhere is found at once."""

    path: Path
    about: _About
    settings: Settings
    sheet: Sheet

    def suite(self, name: str, questions: list[Question], *, warn: bool = True) -> Suite:
        corpus = None
        if pages := find_pages(self.path):
            corpus = load_corpus(pages, generated=self.about.generated, warn=warn)
            questions = [_with_urls(question, corpus) for question in questions]
        return make_suite(name, self.about.note, questions, corpus, self.settings)


def load_folder(folder: Path, name: str) -> Suite:
    opened = open_folder(folder, name)
    return opened.suite(name, opened.sheet.questions())


def open_folder(folder: Path, name: str) -> SuiteFolder:
    if not (name and folder.is_dir()):
        raise InputError(
            f'suite is "{name}"; use {", ".join(BUNDLED)}, or a folder that holds questions.csv,'
            " .xlsx, .json or .jsonl."
        )
    about = _read_about(folder / "suite.toml")
    settings = flatten(str(folder / "suite.toml"), about.settings)
    build_config(settings)
    for where, key, _ in settings:
        if key[0] in _USERS_OWN:
            raise InputError(f"{where}: a suite cannot set {'.'.join(key)}; use --config for that.")
    return SuiteFolder(folder, about, settings, read_sheet(find_questions(folder)))


def load_release() -> Suite:
    return load_folder(DATASETS / "release", "release")


def find_pages(folder: Path) -> Path | None:
    found = [
        path
        for path in sorted(folder.iterdir())
        if path.name.lower() in _PAGES and path.is_dir() != bool(path.suffix)
    ]
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise InputError(f"{folder}: {names} may each be the pages; keep one.")
    return found[0] if found else None


def _with_urls(question: Question, corpus: Corpus) -> Question:
    """A source may be written `Q3 plan.md`, where the page's URL is `Q3%20plan.md`."""
    if all(url in corpus.pages for fact in question.facts for url in fact.sources):
        return question

    def found(url: str) -> str:
        return page.url if (page := corpus.find(url)) else url

    facts = tuple(
        fact.model_copy(update={"sources": tuple(map(found, fact.sources))})
        for fact in question.facts
    )
    return question.model_copy(update={"facts": facts})


def _read_about(path: Path) -> _About:
    content = read_toml(path) if path.exists() else {}
    if (version := content.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {version!r}, and this release reads {FORMAT_VERSION};"
            " upgrade research-system."
        )
    try:
        return _About.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error
