"""Files that come with a request. They are read in another process, as pages from the web are."""

import asyncio
import base64
from collections.abc import Sequence
from pathlib import PurePath, PureWindowsPath

from research_system.documents.extracted import Unreadable
from research_system.documents.folder import Unread, as_page, kind_of
from research_system.files import Json
from research_system.service.refusal import Refusal
from research_system.service.schemas import File
from research_system.text import encodable, one_line, size
from research_system.tools.page import Page
from research_system.tools.web.extraction import extract
from research_system.tools.web.failures import UnreadablePage

Upload = tuple[Page, Json]
"""A page, and what the task's state says of its file."""

_SECONDS_A_FILE = 60
# One at a time, so that the other readers are left to the tasks that run.
_turn = asyncio.Lock()


async def read_uploads(files: Sequence[File], most_bytes: int) -> list[Upload]:
    """Raises `Refusal`, with the name of the file and the cause."""
    contents: dict[str, bytes] = {}
    for file in files:
        # Windows' paths part at both kinds of slash.
        name = one_line(encodable(PureWindowsPath(file.name).name))
        if name in contents:
            raise _refusal(name, "two files have this name; rename one")
        try:
            contents[name] = base64.b64decode("".join(file.content.split()), validate=True)
        except ValueError:
            raise _refusal(name, "its content is not Base64") from None
    if sum(map(len, contents.values())) > most_bytes:
        raise Refusal(413, f"The files may have up to {most_bytes:,} bytes together.")
    uploads: list[Upload] = []
    for name, content in contents.items():
        uploads.append(await _read(name, content))
        if sum(size(page.text) for page, _ in uploads) > most_bytes:
            raise Refusal(413, f"The files' text may have up to {most_bytes:,} bytes together.")
    return uploads


async def _read(name: str, content: bytes) -> Upload:
    try:
        kind = kind_of(PurePath(name), len(content))
        async with _turn, asyncio.timeout(_SECONDS_A_FILE):
            found = await extract(content, kind, None, whole=True)
    except (Unreadable, UnreadablePage) as why:
        raise _refusal(name, str(why)) from None
    except TimeoutError:
        raise _refusal(name, f"it took over {_SECONDS_A_FILE} s to read; split it") from None
    return as_page(found, PurePath(name)), {"name": name, "missing": found.missing}


def _refusal(name: str, cause: str) -> Refusal:
    return Refusal(422, str(Unread(PurePath(name), cause)))
