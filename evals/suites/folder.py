"""A suite as files: `questions.jsonl`, and where it has them `corpus.jsonl` and `suite.toml`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from evals.suites.catalog import BUNDLED
from evals.suites.question import Question
from evals.suites.suite import Suite, make_suite
from research_system.errors import InputError, describe
from research_system.files import DATASETS, read_unique
from research_system.settings import build_config, flatten, read_toml
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page

FORMAT_VERSION = 1
# A suite may come from someone else, and must not choose where keys and files are sent.
_USERS_OWN = ("model", "roles", "judge", "corpus", "prompts")


class _About(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    note: str = ""
    generated: bool = False
    settings: dict[str, Any] = {}


def load_folder(folder: Path, name: str) -> Suite:
    if not (name and folder.is_dir()):
        raise InputError(
            f'suite is "{name}"; use {", ".join(BUNDLED)}, or a folder that holds questions.jsonl.'
        )
    about = _read_about(folder / "suite.toml")
    settings = flatten(str(folder / "suite.toml"), about.settings)
    build_config(settings)
    for where, key, _ in settings:
        if key[0] in _USERS_OWN:
            raise InputError(f"{where}: a suite cannot set {'.'.join(key)}; use --config for that.")
    questions = read_unique(folder / "questions.jsonl", Question, "id")
    corpus = None
    if (folder / "corpus.jsonl").exists():
        pages = read_unique(folder / "corpus.jsonl", Page, "url")
        corpus = Corpus(pages, generated=about.generated)
    return make_suite(name, about.note, questions, corpus, settings)


def load_release() -> Suite:
    return load_folder(DATASETS / "release", "release")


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
