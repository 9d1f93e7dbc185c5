"""A user's files as pages, and the name and cause of each that gives none."""

import hashlib
import json
import os
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from research_system.documents import cache, limits
from research_system.documents.addresses import address
from research_system.documents.extracted import Extracted, Unreadable
from research_system.documents.kinds import KINDS, MAX_BYTES, SAVE_AS, FileKind, extract
from research_system.errors import InputError
from research_system.text import encodable, one_line, size
from research_system.tools.page import Page

_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__", "node_modules", "icon\r")
_TITLE_CHARS = 300


@dataclass(frozen=True)
class Unread:
    """A file that gave no page, or not all of its text."""

    path: PurePath
    cause: str

    def __str__(self) -> str:
        shown = f"{self.path}: {self.cause}."
        return "".join(letter if letter.isprintable() else "?" for letter in shown)

    def under(self, origin: Path | None) -> str:
        """As a sentence, with the file's place in the corpus."""
        is_inside = origin and origin in self.path.parents
        return str(
            Unread(
                self.path.relative_to(origin if origin and is_inside else self.path.parent),
                self.cause,
            )
        )


def list_files(folder: Path, *, deep: bool = True) -> Iterator[Path | Unread]:
    """Everything in a folder and below it but litter, in the same order on every system."""
    root = folder.resolve()
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            yield Unread(current, str(error.strerror))
            continue
        names = {entry.name for entry in entries}
        for entry in entries:
            path = current / entry.name
            if _is_litter(entry.name, names):
                continue
            if entry.name.startswith("."):
                yield Unread(path, "it is hidden; take the dot off its name")
            elif _is_of_an_evaluation(entry.name, names):
                yield Unread(path, "it is taken for a suite's answers or scores; rename it if not")
            # A folder may come from someone else, and must not send the user's files to a model.
            elif entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                yield Unread(path, "it is a link that leads out of the folder; copy it in")
            elif entry.is_dir(follow_symlinks=False):
                pending += [path] if deep else []
            elif path.is_dir():
                yield Unread(path, "it is a link to a folder, which is read under its own name")
            else:
                yield path


def _is_litter(name: str, beside: set[str]) -> bool:
    if name.startswith("."):
        return name.startswith(("._", ".#")) or PurePath(name).suffix.lower() not in KINDS
    # Browsers save a page's pictures and scripts in a folder beside it.
    page = name.removesuffix("_files")
    is_assets = page != name and not beside.isdisjoint((f"{page}.html", f"{page}.htm"))
    return is_assets or name.lower() in _LITTER or name.startswith("~$") or name.endswith("~")


def _is_of_an_evaluation(name: str, beside: set[str]) -> bool:
    """A corpus may lie around its suite, and no agent may be shown the checklist."""
    file = PurePath(name.lower())
    is_table = KINDS.get(file.suffix) in ("csv", "workbook")
    return is_table and (file.stem == "questions" or {"manifest.json", "scores.csv"} <= beside)


def read_files(folder: Path, listed: Sequence[Path | Unread]) -> tuple[list[Page], list[Unread]]:
    unread = [entry for entry in listed if isinstance(entry, Unread)]
    files = [entry for entry in listed if isinstance(entry, Path)]
    pages: dict[str, Page] = {}
    total = 0
    for path in files:
        try:
            page, missing = read_document(path, path.relative_to(folder))
        except Unreadable as error:
            unread.append(Unread(path, str(error)))
            continue
        if pages.setdefault(page.url, page) is not page:
            missing = "another file has this name, with its accents stored otherwise; rename one"
        if missing:
            unread.append(Unread(path, missing))
        if (total := total + size(page.text)) > limits.CORPUS_BYTES:
            raise InputError(f"{folder}: {limits.over('its text', total, limits.CORPUS_BYTES)}.")
    return list(pages.values()), sorted(unread, key=lambda entry: entry.path)


def read_document(path: Path, name: PurePath) -> tuple[Page, str]:
    """The page called `name`, and what of the file is missing from it. Raises `Unreadable`."""
    found = _extracted(path)
    return as_page(found, name), found.missing


def as_page(found: Extracted, name: PurePath) -> Page:
    stem = one_line(_portable(name.stem).replace("_", " "))
    return Page(
        url=address(name),
        title=one_line(found.title)[:_TITLE_CHARS] or stem[:1].upper() + stem[1:],
        text=found.text,
        date=found.date,
        collection=_portable("/".join(name.parts[:-1])),
    )


def check(path: Path) -> None:
    """Raise `Unreadable` for what can be told without opening a file."""
    try:
        status = path.stat()
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a file")
    kind_of(path, status.st_size)


def kind_of(name: PurePath, size: int) -> FileKind:
    """Raises `Unreadable` for a file of a kind or a size that is not read."""
    if not (kind := KINDS.get(name.suffix.lower())):
        what = f"{name.suffix} files are" if name.suffix else "a file with no extension is"
        nearest = SAVE_AS.get(name.suffix.lower(), ".md, .txt, .html, .docx or .pdf")
        raise Unreadable(f"{what} not read; save it as {nearest}")
    if size > MAX_BYTES[kind]:
        raise Unreadable(limits.over("it", size, MAX_BYTES[kind]))
    return kind


def _extracted(path: Path) -> Extracted:
    check(path)
    kind = KINDS[path.suffix.lower()]
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if data.startswith(b"version https://git-lfs."):
        raise Unreadable("it is only a Git LFS pointer; run `git lfs pull`")
    if kind == "text":
        return extract(data, kind)
    content = hashlib.sha256(data).hexdigest() + kind
    if stored := cache.load(path, "text", content):
        return Extracted(*json.loads(stored["fields"].tobytes()))
    found = extract(data, kind)
    fields = json.dumps(found, ensure_ascii=False).encode()
    cache.store(path, "text", content, {"fields": np.frombuffer(fields, np.uint8)})
    return found


def _portable(name: str) -> str:
    return unicodedata.normalize("NFC", encodable(name))
