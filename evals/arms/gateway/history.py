"""The requests that a task has made: how they are stored, and where one departs from another."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from evals.arms.gateway.wire import ModelRequest
from research_system.budget import Usage
from research_system.models.estimates import PROVIDER_PREAMBLE
from research_system.recording.tape import Tape

_RECENT = 16
_BEFORE, _AFTER = 30, 50
_ATTACHMENT = re.compile(r'(?:;base64,|"data": ")[A-Za-z0-9+/]{2000,}')
# Providers bill a picture by its pixels, at far fewer tokens than it has bytes.
_ATTACHMENT_TOKENS = 6_000


class Delta(NamedTuple):
    """A request, as the start of an earlier one and the rest. Most of it is usually the start."""

    earlier: str
    """That one's key."""
    shared: int
    rest: str


class RequestHistory:
    def __init__(self) -> None:
        self._answered: dict[str, tuple[str, Usage]] = {}
        self._texts: set[str] = set()

    def add(self, request: ModelRequest, usage: Usage) -> None:
        self._answered[request.key] = request.text, usage

    def delta(self, request: ModelRequest) -> Delta:
        recent = list(self._answered.items())[-_RECENT:]
        starts = ((_shared(request.text, text), key) for key, (text, _) in recent)
        shared, key = max(starts, default=(0, ""))
        return Delta(key, shared, request.text[shared:])

    def most_input(self, request: ModelRequest, delta: Delta) -> int:
        """No token is less than a byte, and the provider has counted the earlier request."""
        most = _size(request.text)
        if request.continues:
            usages = (usage for _, usage in self._answered.values())
            most += max((usage.input_tokens + usage.output_tokens for usage in usages), default=0)
        elif delta.earlier:
            most = min(most, self._answered[delta.earlier][1].input_tokens + _size(delta.rest))
        return most + PROVIDER_PREAMBLE

    def new_texts(self, request: ModelRequest) -> list[str]:
        new = [text for text in dict.fromkeys(request.texts) if text not in self._texts]
        self._texts.update(new)
        return new

    def departure(self, request: ModelRequest, tapes: Sequence[Tape]) -> str:
        """How a request differs from the likest recorded one that has not been made yet."""
        recorded = {key: text for tape in tapes for key, text in _requests(tape).items()}
        if request.key in recorded:
            return "the request is the same, but its address, token limit or time limit is not"
        left = [text for key, text in recorded.items() if key not in self._answered]
        if not left:
            return "the agent makes more calls than were recorded"
        likest = max(left, key=lambda text: _shared(request.text, text))
        return _difference(json.loads(likest), json.loads(request.text), "request")


def _requests(tape: Tape) -> dict[str, str]:
    texts = {"": ""}
    for call in tape:
        if call.result and "request" in call.result:
            earlier, shared, rest = call.result["request"]
            if earlier in texts:
                texts[call.key] = texts[earlier][:shared] + rest
    return {key: text for key, text in texts.items() if key}


def _difference(old: object, new: object, place: str) -> str:
    parts: Iterable[tuple[str, object, object]] = ()
    if isinstance(old, dict) and isinstance(new, dict):
        parts = ((f"{place}.{name}", old.get(name), new.get(name)) for name in old | new)
    elif isinstance(old, list) and isinstance(new, list):
        parts = ((f"{place}[{at}]", *pair) for at, pair in enumerate(zip_longest(old, new)))
    for inner, before, now in parts:
        if before != now:
            return _difference(before, now, inner)
    one, other = (own if isinstance(own, str) else json.dumps(own) for own in (old, new))
    at = _shared(one, other)
    start = max(at - _BEFORE, 0)
    one, other = (
        "…" * bool(start) + text[start : at + _AFTER] + "…" * (len(text) > at + _AFTER)
        for text in (one, other)
    )
    return f"{place.removeprefix('request.')} was “{one}”, and is now “{other}”"


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: not one.startswith(other[:length]))


def _size(text: str) -> int:
    plain, attachments = _ATTACHMENT.subn("", text)
    return len(plain.encode()) + attachments * _ATTACHMENT_TOKENS
