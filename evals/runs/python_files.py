"""The files that a user's Python code is made of, and their hash."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from research_system.files import digest

# Whatever lies beside a user's code, these names mean what they mean to the harness.
RESERVED = {"evals", "research_system", *sys.stdlib_module_names}


def hash_of(files: Iterable[Path]) -> str:
    # A checkout on Windows has other line ends, and the same code.
    texts = (file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return digest(*sorted(hashlib.sha256(text).hexdigest() for text in texts))


def place(file: Path) -> tuple[Path, str]:
    """The folder to import a file from, and its module's name there."""
    root, parts = file.parent, [file.stem.replace(".", "_")]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def files_of(root: Path, top: str) -> list[Path]:
    """A module, or a whole package."""
    module = root / f"{top}.py"
    return [module] if module.is_file() else sorted((root / top).rglob("*.py"))


def imported(entry: Path, root: Path) -> set[Path]:
    """Read from the source, so that an import inside a function counts too."""
    home, module = place(entry)
    found = {entry, *files_of(home, module.partition(".")[0])}
    waiting = [file for file in found if home == root or file == entry]
    while waiting:
        for top in _imports(waiting.pop()) - RESERVED:
            new = set(files_of(root, top)) - found
            # A plain folder loses to an installed package of its name.
            if new and not (_is_bare(root / top) and _is_elsewhere(top, root)):
                found |= new
                waiting += new
    return found


def _is_bare(folder: Path) -> bool:
    return folder.is_dir() and not (folder / "__init__.py").is_file()


def _is_elsewhere(top: str, root: Path) -> bool:
    spec = importlib.util.find_spec(top)
    return bool(spec and spec.origin and not Path(spec.origin).is_relative_to(root / top))


def _imports(file: Path) -> set[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return set()
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}
