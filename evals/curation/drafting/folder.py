"""The folder of a drafted suite: its documents, its spreadsheet and its note."""

import csv
import hashlib
import io
import json
import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path

from evals.curation.drafting.journal import DraftJournal, Row
from evals.curation.drafting.proposal import Proposal
from evals.runs.table import as_text
from evals.suites.folder import FORMAT_VERSION, find_pages
from evals.suites.starter import example_in
from evals.tables import split_cell
from evals.terminal import tell
from research_system import InputError
from research_system.config import EMBEDDED_MODEL
from research_system.documents.folder import list_files
from research_system.documents.kinds import KINDS, SAVE_AS
from research_system.files import digest, read_text, write_text
from research_system.text import encodable
from research_system.tools.corpus import load_corpus

SHEET = "questions.csv"

_NOTE = re.compile(r'^note = "The questions and facts are model-written.*\n', re.M)
FOR_REVIEW = ("quotes", "shape", "written_by")
"""The columns that only a person reads."""
_COLUMNS = ("id", "question", "kind", "facts", "unanswerable", "fact_sources", *FOR_REVIEW)


def require_replaceable(folder: Path, journal: DraftJournal) -> None:
    """Only the example of `research init`, and an earlier draft that nobody edited, may go."""
    ours = {row.sheet for row in journal.rows}
    for file in set(folder.glob("[Qq]uestions.*")) - set(example_in(folder)):
        if file.suffix != ".py" and _hash(file.read_bytes()) not in ours:
            raise InputError(
                f"{file}: it holds questions of your own, or your edits; name a new folder with"
                " --out, so that none is lost."
            )


def bring_documents(documents: Path, folder: Path, journal: DraftJournal) -> Path:
    """Copy the documents into the suite, unless they are there. Gives where they are."""
    if not documents.exists():
        raise InputError(f"{documents}: no such file or folder.")
    source, example, pages = documents.resolve(), example_in(folder), find_pages(folder)
    if pages and pages.resolve() == source:
        load_corpus(pages)
        return pages
    rows = source / "corpus.jsonl" if source.is_dir() else source
    is_rows = rows.suffix == ".jsonl" and rows.is_file()
    target = folder / ("corpus.jsonl" if is_rows else "documents")
    origin = digest(str(source))
    earlier = next((row.copies for row in reversed(journal.rows) if row.origin == origin), None)
    if pages and pages not in example and (pages != target or earlier is None):
        raise InputError(f"{pages}: the folder has other documents; name a new one with --out.")
    # So that nothing is replaced by documents that cannot be read.
    load_corpus(source)
    if pages in example:
        shutil.rmtree(pages)
        # The example's questions are of no use without them.
        for part in set(example) - {pages}:
            part.unlink()
    files = {target.name: rows} if is_rows else _documents_in(source, folder)
    copies = {name: _hash(file.read_bytes()) for name, file in files.items()}
    for name in copies | (earlier or {}):
        copy, was = folder / name, (earlier or {}).get(name)
        now = _hash(copy.read_bytes()) if copy.is_file() else None
        if now != was or not copy.resolve().is_relative_to(target.resolve()):
            if now != copies.get(name):
                tell(f"{copy} was changed in the suite, and stays as it is there.")
        elif name in files:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(files[name], copy)
        else:
            copy.unlink()
    journal.add(Row(origin=origin, copies=copies))
    return target


def _documents_in(source: Path, folder: Path) -> dict[str, Path]:
    """By their place in the suite, which may itself lie among them."""
    suite, root = folder.resolve(), source if source.is_dir() else source.parent
    own = suite if source in suite.parents else suite / "documents"
    listed = list_files(source) if source.is_dir() else [source]
    return {
        f"documents/{file.relative_to(root).as_posix()}": file
        for file in listed
        if isinstance(file, Path) and file.is_file() and not file.is_relative_to(own)
        if file.suffix.lower() in (*KINDS, *SAVE_AS)
    }


def write_draft(folder: Path, kept: Sequence[Proposal], model: str, journal: DraftJournal) -> None:
    # Again, since the user may have begun to edit while this draft ran.
    require_replaceable(folder, journal)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(_COLUMNS)
    for number, own in enumerate(kept, start=1):
        cells = (
            f"q{number:03}",
            own.question,
            "broad" if own.shape == "broad" else "narrow",
            _listed([fact.text for fact in own.facts]),
            _listed([own.unanswerable] if own.unanswerable else []),
            _listed([fact.source for fact in own.facts]),
            "\n".join(fact.quote.removeprefix("- ").replace("\n", " ") for fact in own.facts),
            own.shape,
            f"model: {model}",
        )
        writer.writerow(as_text(encodable(cell)) for cell in cells)
    # With the mark, Excel reads it as UTF-8 and saves it so.
    content = f"\ufeff{text.getvalue()}"
    journal.add(Row(sheet=_hash(content.encode())))
    about = folder / "suite.toml"
    how = "by rule" if model == EMBEDDED_MODEL else "from the documents"
    note = json.dumps(f"The questions and facts are model-written: {model} drafted them {how}.")
    is_users = about.exists() and about not in example_in(folder)
    rest = _NOTE.sub("", read_text(about)) if is_users else f"format_version = {FORMAT_VERSION}\n"
    write_text(about, f"note = {note}\n{rest}" if "note" not in tomllib.loads(rest) else rest)
    write_text(folder / SHEET, content)


def _listed(items: list[str]) -> str:
    """One a line, or as JSON where a line would be read back as something else, or be run."""
    lines = "\n".join(items)
    try:
        is_plain = split_cell(lines) == items and as_text(lines) == lines
    except ValueError:
        is_plain = False
    return lines if is_plain else json.dumps(items, ensure_ascii=False)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
