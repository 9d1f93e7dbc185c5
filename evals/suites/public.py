"""Other people's data: read from `RESEARCH_DATA_DIR`, or downloaded once. Always verified."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import pooch

from research_system.errors import InputError
from research_system.files import DATASETS, read_text

_PUBLISHER = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PublicSet:
    use: str
    credit: str
    licence: str


PUBLIC_SETS = {
    "musique": PublicSet("suites musique and routing", "the MuSiQue authors", "CC BY 4.0"),
    "fanoutqa": PublicSet("suites fanoutqa and routing", "the FanOutQA authors", "CC BY-SA 4.0"),
    "factbook": PublicSet(
        "suite factbook", "the CIA World Factbook, as JSON by the factbook project", "CC0"
    ),
    "scholarqa": PublicSet("suite scholarqa", "the ScholarQABench authors and experts", "ODC-BY"),
    "factcheck_gpt": PublicSet("citation judge", "the Factcheck-GPT annotators", "Apache-2.0"),
    "wice": PublicSet(
        "citation judge, long evidence",
        "the WiCE crowd workers",
        "labels ODC-BY; text CC BY-SA and Common Crawl terms",
    ),
    "summhay": PublicSet("fact-recall judge", "the Summary of a Haystack annotators", "Apache-2.0"),
    "evouna": PublicSet(
        "fact-recall judge, short answers; paired statistics", "the EVOUNA annotators", "Apache-2.0"
    ),
    "ragchecker": PublicSet(
        "fact recall of whole answers", "the RAGChecker annotators", "Apache-2.0"
    ),
}


@dataclass(frozen=True)
class _Pin:
    file: str
    github_repo: str
    commit: str
    path_in_repo: str
    sha256: str


@cache
def _pins() -> dict[str, _Pin]:
    rows = csv.DictReader(read_text(DATASETS / "public.tsv").splitlines(), delimiter="\t")
    return {row["file"]: _Pin(**row) for row in rows}


def files_of(name: str) -> list[str]:
    """The files of a public set, as `public_file` names them."""
    if name not in PUBLIC_SETS:
        raise InputError(f'the public set is "{name}"; use {", ".join(PUBLIC_SETS)}.')
    return [file for file in _pins() if file.startswith(f"{name}/")]


def data_folder() -> Path:
    return _given_folder() or Path(pooch.os_cache("research-system")) / "data"


def is_intact(file: str) -> bool:
    path = data_folder() / file
    return path.is_file() and pooch.file_hash(str(path)) == _pins()[file].sha256


def set_state(name: str) -> Literal["ready", "incomplete", "absent"]:
    files = files_of(name)
    if all(map(is_intact, files)):
        return "ready"
    return "incomplete" if any((data_folder() / file).exists() for file in files) else "absent"


def public_file(file: str) -> Path:
    """The verified copy of a file such as `wice/dev.jsonl`. Raises `InputError` without one."""
    if file not in _pins():
        raise InputError(f"{file} is not a file of a public set; `research data list` shows them.")
    path = data_folder() / file
    if is_intact(file):
        return path
    if _given_folder():
        cause = "the checksum is not the published file's" if path.exists() else "no such file"
        raise InputError(
            f"{path}: {cause}. Put a copy of {_url(_pins()[file])} there, or unset"
            " RESEARCH_DATA_DIR to download it."
        )
    _download(_pins()[file], path)
    return path


def _given_folder() -> Path | None:
    given = os.environ.get("RESEARCH_DATA_DIR")
    return Path(given).expanduser() if given else None


def _url(pin: _Pin) -> str:
    return f"{_PUBLISHER}/{pin.github_repo}/{pin.commit}/{pin.path_in_repo}"


def _download(pin: _Pin, path: Path) -> None:
    try:
        # First, or a folder that cannot be written would look like a failed connection.
        path.parent.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(
            _url(pin),
            f"sha256:{pin.sha256}",
            fname=path.name,
            path=path.parent,
            downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{pin.file}: could not download {_url(pin)} ({_cause(error)}). Try again, or set"
            f" RESEARCH_DATA_DIR to a folder that holds {pin.file}."
        ) from error


def _cause(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):
        return "what came has the wrong checksum"
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    return f"{error.filename}: {error.strerror}" if error.filename else "the connection failed"
