"""Files that are attached to one question."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePath

from research_system.documents.addresses import address
from research_system.documents.extracted import Unreadable
from research_system.documents.folder import Unread, check, read_document
from research_system.errors import InputError
from research_system.tools.page import Page


def check_attachments(files: Sequence[Path]) -> None:
    """Refuse a file of the wrong kind or size before any is read."""
    for path in files:
        with _required(path):
            check(path.expanduser())


def read_attachments(
    files: Sequence[Path], corpus: Mapping[str, Page]
) -> tuple[list[Page], list[Unread]]:
    """A page for each file, at the file's name unless another text is there already."""
    pages: dict[str, Page] = {}
    unread = []
    for path in files:
        with _required(path):
            page, missing = read_document(path.expanduser(), PurePath(path.name))
        for url in _addresses(path):
            there = pages.get(url) or corpus.get(url)
            if there is None or there.text == page.text:
                pages[url] = there or page.model_copy(update={"url": url})
                break
        unread += [Unread(path, missing)] if missing else []
    return list(pages.values()), unread


def _addresses(path: Path) -> Iterator[str]:
    yield address(PurePath(path.name))
    yield address(PurePath(path.resolve().parent.name, path.name))
    yield from (address(PurePath(f"attached-{number}", path.name)) for number in count(2))


@contextmanager
def _required(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(str(Unread(path, str(error)))) from error
