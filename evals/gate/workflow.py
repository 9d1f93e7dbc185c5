"""The GitHub Actions workflow that `research init` writes."""

import json
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evals.runs.git import commit_of, git, root_of
from research_system.files import read_text

PATH = ".github/workflows/gate.yml"
VARIABLE = "RESEARCH_SYSTEM_URL"


class _Template(Template):
    delimiter = "%%"


def workflow(folder: Path) -> str:
    """For the project in `folder`, which may lie below the top of its repository."""
    root = root_of(folder) or folder.resolve()
    place = folder.resolve().relative_to(root).as_posix()
    template = _Template(read_text(Path(__file__).with_name("workflow.yml")))
    return template.substitute(
        folder=json.dumps(place),
        results=json.dumps(f"{place}/runs/ci".removeprefix("./")),
        source=json.dumps(source_url() or ""),
    )


def source_url() -> str | None:
    """Where another machine can get this very version of the package, if that is known."""
    origin = json.loads(distribution("research-system").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if "dir_info" in origin:
        clone = Path(url2pathname(urlsplit(url).path))
        url, commit = git(clone, "remote", "get-url", "origin") or "", commit_of(clone)
    if url.startswith("git@"):
        url = "https://" + url.removeprefix("git@").replace(":", "/", 1)
    parts = urlsplit(url)
    if parts.scheme not in ("https", "ssh"):
        return None
    # Without a user or a token, which must not be committed.
    address = f"https://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return f"git+{address}@{commit}" if commit else address
