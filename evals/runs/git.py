"""What Git knows of a folder. With no Git or no repository, it knows nothing."""

import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str | None:
    """What the command prints in `folder`, or in the nearest one above it that exists."""
    folder = next(f for f in (folder.resolve(), *folder.resolve().parents) if f.is_dir())
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="surrogateescape").strip()


def commit_of(folder: Path) -> str | None:
    return git(folder, "rev-parse", "HEAD")


def root_of(folder: Path) -> Path | None:
    root = git(folder, "rev-parse", "--show-toplevel")
    return Path(root).resolve() if root else None


def tracked_files(root: Path, under: Path | None = None) -> set[Path]:
    listed = git(root, "--literal-pathspecs", "ls-files", "-z", "--", str(under or root)) or ""
    return {root / name for name in listed.split("\0")}
