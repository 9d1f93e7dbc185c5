"""A suite, once it is loaded."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evals.suites.question import Question

if TYPE_CHECKING:
    from research_system.settings import Settings
    from research_system.tools.corpus import Corpus


@dataclass(frozen=True)
class Suite:
    name: str
    """What `load_suite` was given."""
    note: str
    """Where the suite comes from; shown beside its results."""
    questions: tuple[Question, ...]
    corpus: "Corpus | None"
    """None for a suite that can only be triaged."""
    settings: "Settings"
    """The suite's defaults, which a user's own settings override."""
    hash: str
    """Of the questions, with their checklists and in their order."""


def make_suite(
    name: str,
    note: str,
    questions: Iterable[Question],
    corpus: "Corpus | None" = None,
    settings: "Settings | None" = None,
) -> Suite:
    from research_system.files import digest

    asked = tuple(questions)
    # Without defaults, so that a new optional key leaves every existing hash as it is.
    content = digest(*(question.model_dump_json(exclude_defaults=True) for question in asked))
    return Suite(name, note, asked, corpus, settings or [], content)
