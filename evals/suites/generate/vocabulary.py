"""The words of the invented world, read from the TOML files in `data/`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

_DATA = Path(__file__).with_name("data")

Phrasings = tuple[str, ...]
Sections = dict[str, Phrasings]
"""Filler by heading. Any of a section's sentences but the first can be left out."""


class _Words(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Attribute(_Words):
    """Something that can be asked about a subject: a number, or the name of another subject."""

    nouns: Phrasings
    cues: Phrasings = ()
    """Further words that signal it. Every phrasing holds a noun or a cue, and no filler does."""
    says: Phrasings
    """Predicates, verb first. The first has no choices, and words the checklist."""
    asks: str
    range: tuple[float, float, float] = (0, 0, 1)
    """Lowest value, highest value and step."""
    spell: Phrasings = ("{n}", "{plain}")
    fixed: bool = False
    """Whether it can never change, and so never be stale."""
    link: str = ""
    """The type of subject that the value names."""
    refers: Phrasings = ()
    """Ways to speak of that subject without its name."""

    @property
    def key(self) -> str:
        return self.nouns[0]


class SubjectType(_Words):
    noun: str
    names: Phrasings
    article: str = ""
    attributes: tuple[Attribute, ...]
    sections: Sections


class Domain(SubjectType):
    """A type of subject that broad questions are about."""

    speaks: bool
    """Whether a subject can be the "we" of its own pages, as a firm can and a bicycle cannot."""
    prefixes: Phrasings = ()
    look_alikes: Phrasings
    slots: dict[str, Phrasings]
    situations: Phrasings
    remarks: Phrasings
    """What a customer might say of one subject."""


class Genre(_Words):
    """A kind of page."""

    hosts: Phrasings = ()
    titles: Phrasings
    leads: Phrasings
    headings: Phrasings
    """For the parts that state facts."""
    asides: Phrasings
    """Sentences that can follow any fact."""
    words: tuple[int, int]
    posts: bool = False
    """Whether every section is somebody's post, and so is headed by a name."""
    sections: Sections


class Vocabulary(_Words):
    domains: tuple[Domain, ...]
    background: dict[str, SubjectType]
    genres: dict[str, Genre]
    phrases: dict[str, Phrasings]


@cache
def vocabulary() -> Vocabulary:
    def read(path: Path) -> dict[str, Any]:
        return tomllib.loads(path.read_text(encoding="utf-8"))

    shared = read(_DATA / "attributes.toml")
    domains = [read(path) for path in sorted((_DATA / "domains").glob("*.toml"))]
    background = read(_DATA / "background.toml")
    for subject_type in (*domains, *background.values()):
        subject_type["attributes"] += [shared[key] for key in subject_type.pop("shared", ())]
    return Vocabulary.model_validate(
        {
            "domains": domains,
            "background": background,
            "genres": read(_DATA / "genres.toml"),
            "phrases": read(_DATA / "phrases.toml") | read(_DATA / "questions.toml"),
        }
    )
