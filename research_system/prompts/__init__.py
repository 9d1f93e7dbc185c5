"""The prompts: one Markdown file a step."""

from collections.abc import Mapping
from pathlib import Path

from research_system.errors import InputError
from research_system.files import digest, read_text

_BUNDLED = Path(__file__).parent


class Prompts:
    """The bundled prompts, each replaced by the file of the same name in `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        paths = {path.stem: path for path in sorted(_BUNDLED.glob("*.md"))}
        if folder is not None:
            own = sorted(folder.glob("*.md"))
            if not own:
                raise InputError(f"{folder}: no such folder, or it holds no .md prompt.")
            for path in own:
                if path.stem not in paths and path.stem != "README":
                    raise InputError(f"{path}: not a prompt; they are {', '.join(paths)}.")
            paths |= {path.stem: path for path in own if path.stem in paths}
        self._texts = {name: read_text(path).strip() for name, path in paths.items()}
        self.hashes = {name: digest(text) for name, text in self._texts.items()}

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> "Prompts":
        """These texts, and the bundled prompt of any step that they lack."""
        prompts = cls()
        prompts._texts |= texts
        prompts.hashes = {name: digest(text) for name, text in prompts._texts.items()}
        return prompts

    def __getitem__(self, name: str) -> str:
        return self._texts[name]
