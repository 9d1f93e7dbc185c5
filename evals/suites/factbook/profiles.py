"""A Factbook profile as labelled fields, and as a Markdown page."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evals.suites.public import files_of, public_file
from research_system.files import read_text
from research_system.text import one_line, words
from research_system.tools.page import Page

# By file: the name where the profile has none that reads well, and then other names.
_NAMES = {
    "ae": ("United Arab Emirates", "UAE"),
    "bf": ("Bahamas",),
    "bm": ("Burma", "Myanmar"),
    "cf": ("Republic of the Congo",),
    "cg": ("Democratic Republic of the Congo", "DRC"),
    "cv": ("Cabo Verde", "Cape Verde"),
    "dr": ("Dominican Republic",),
    "ee": ("European Union",),
    "ez": ("Czechia", "Czech Republic"),
    "fm": ("Micronesia",),
    "ga": ("Gambia",),
    "gz": ("Gaza Strip",),
    "iv": ("Côte d'Ivoire", "Ivory Coast"),
    "ks": ("South Korea", "S. Korea"),
    "nz": ("New Zealand", "NZ"),
    "oo": ("Southern Ocean",),
    "sv": ("Svalbard",),
    "tu": ("Turkey", "Türkiye"),
    "uk": ("United Kingdom", "UK"),
    "um": ("United States Pacific Island Wildlife Refuges",),
    "us": ("United States", "USA", "US"),
    "xo": ("Indian Ocean",),
    "xq": ("Arctic Ocean",),
    "xx": ("World",),
    "zh": ("Atlantic Ocean",),
    "zn": ("Pacific Ocean",),
}
_TAKES_THE = re.compile(r"United|Republic|Islands|Bahamas|Gambia|Netherlands|Philippines|Maldives")
_BREAKS = re.compile(r"</?(?:br|p)\b[^>]*>")
_TAG = re.compile(r"</?[a-z][^>]*>")


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    aliases: tuple[str, ...]
    fields: dict[str, str]
    """By label. Each is a line of the page."""
    page: Page

    @property
    def mention(self) -> str:
        return f"the {self.name}" if _TAKES_THE.search(self.name) else self.name


def read_profiles() -> list[Profile]:
    return [_profile(file) for file in files_of("factbook") if file.endswith(".json")]


def _profile(file: str) -> Profile:
    fields: dict[str, str] = {}
    blocks = []
    for heading, section in json.loads(read_text(public_file(file))).items():
        blocks.append(f"## {heading}")
        for label, field in section.items():
            lines = [(name, text) for name, text in _lines(_plain(label), field) if text]
            fields = dict(lines) | fields
            blocks.append("\n".join(f"- {name}: {text}" for name, text in lines))
    given = (fields.get(f"Country name, conventional {form} form") for form in ("short", "long"))
    own = [name for name in given if name and name != "none"]
    name, *aliases = _NAMES.get(file[-7:-5]) or own[:1]
    text = "\n\n".join(filter(None, (f"# {name}", *blocks)))
    page = Page(url=f"https://factbook.example/{'-'.join(words(name))}", title=name, text=text)
    return Profile(name, tuple(aliases), fields, page)


def _lines(label: str, field: Any) -> Iterator[tuple[str, str]]:
    if isinstance(field, str):
        # Some texts begin by repeating the end of their label.
        yield label, _plain(field).removeprefix(re.split("[,:] ", label)[-1] + ":").strip()
        return
    for key, part in field.items():
        name = _plain(key)
        if not name.startswith(label):
            name = label if name == "text" else f"{label}, {name}"
        yield from _lines(name, part)


def _plain(text: str) -> str:
    if "<" not in text:
        return one_line(html.unescape(text))
    parts = (one_line(html.unescape(_TAG.sub("", part))) for part in _BREAKS.split(text))
    return re.sub(r"(?<=[.:;]); ", " ", "; ".join(filter(None, parts)))
