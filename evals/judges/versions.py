"""Digests of the code and prompts that a judge's answers depend on."""

from functools import cache
from pathlib import Path

from research_system.files import digest, read_text

_EVALS = Path(__file__).parent.parent


@cache
def source_digest(*patterns: str) -> str:
    """The same for every checkout, whatever its line ends and its libraries' versions."""
    # Sorted as text: Windows orders paths without regard to case.
    files = [file for pattern in patterns for file in sorted(_EVALS.glob(pattern), key=str)]
    return digest(*map(read_text, files))
