"""Keeps secrets out of all that is written or printed."""

import json
import os
import re
from functools import lru_cache
from typing import Any, TextIO, TypeVar
from urllib.parse import quote, unquote

MASK = "[key]"

T = TypeVar("T")

# Shorter ones are stand-ins for local servers, and would be found in ordinary text.
_SHORTEST = 8
_ORDINARY = re.compile(r"[A-Za-z]{,15}|\d{,15}|[/~.].*|.*\s.*", re.DOTALL)
_VARIABLE = re.compile(r"API_?KEY|(^|_)(KEYS?|TOKEN|SECRET|PASSWORD|PASSWD|PAT)(_\d+)?$", re.I)
# Such as MODEL_KEY or SORT_KEY.
_ANY_KEY, _SHORTEST_KEY = re.compile(r"(?<!API)_KEY$", re.I), 16
_ABOUT_A_SECRET = re.compile(r"_(PATH|FILE|ENV|URL|NAME|HEADER)$", re.I)
_IN_AN_ADDRESS = re.compile(
    r"://[^\s/:@\"'\\]*:([^\s/@\"'\\]+)@"
    r"|[?&][\w-]*(?:api[-_]?key|token|secret|password)=([^\s&#\"'\\<>)\[\]]{8,})"
    r"|[?&](?:[\w-]*key|code|sig|[\w-]*signature|auth)=([^\s&#\"'\\<>)\[\]]{16,})",
    re.I,
)
# Providers echo a key's start and end, with stars between.
_LIKE_A_KEY = re.compile(
    r"\b(sk-(?=[\w*.-]*[\d*])[\w*.-]{16,}[\w*]|AIza[\w-]{30,})"
    r"|(?i:bearer |(?:api[-_]?key|token|secret|password)\\?[\"']?\s?[:=]\s?\\?[\"']?)"
    r"((?=[\w+/=-]*\d)(?=[\w+/=-]*[A-Za-z])[\w+/=-]{16,})"
)
_remembered: set[str] = set()


def remember(secret: str) -> None:
    """Mask this from now on, though no variable's name gives it away."""
    _remembered.add(secret.strip())


def remember_in(address: str) -> None:
    """Mask the password or key that an address holds."""
    for match in _IN_AN_ADDRESS.finditer(address):
        remember(unquote(match[match.lastindex or 0]))


def mask(text: str) -> str:
    """The text without the secrets that are known. All else stays, so it suits data too."""
    for secret in _secrets(tuple(os.environ.items()), frozenset(_remembered)):
        text = text.replace(secret, MASK)
    return text


def mask_message(text: str) -> str:
    """As `mask`, and also without what merely looks like a secret."""

    def hidden(match: re.Match[str]) -> str:
        start, end = (at - match.start() for at in match.span(match.lastindex or 0))
        return match[0][:start] + MASK + match[0][end:]

    return _LIKE_A_KEY.sub(hidden, _IN_AN_ADDRESS.sub(hidden, mask(text)))


def masked(settings: T) -> T:
    """Settings, or anything else that JSON can hold, as they may be stored."""
    hidden: T = json.loads(mask(json.dumps(settings)))
    return hidden


class MaskedStream:
    """Stands in for stdout or stderr."""

    def __init__(self, stream: TextIO, *, messages: bool) -> None:
        self._stream, self._mask = stream, mask_message if messages else mask

    def write(self, text: str) -> int:
        self._stream.write(self._mask(text) if isinstance(text, str) else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@lru_cache(maxsize=1)
def _secrets(variables: tuple[tuple[str, str], ...], remembered: frozenset[str]) -> list[str]:
    """In each form that they may be written in, longest first."""
    found = set(remembered)
    for name, value in variables:
        is_short_setting = len(value) < _SHORTEST_KEY and _ANY_KEY.search(name)
        if _VARIABLE.search(name) and not (_ABOUT_A_SECRET.search(name) or is_short_setting):
            found.add(value.strip())
        found |= {match[match.lastindex or 0] for match in _IN_AN_ADDRESS.finditer(value)}
    real = (own for own in found if len(own) >= _SHORTEST and not _ORDINARY.fullmatch(own))
    forms = {
        form
        for own in real
        for form in (own, quote(own, safe="", errors="replace"), json.dumps(own)[1:-1])
    }
    return sorted(forms, key=len, reverse=True)
