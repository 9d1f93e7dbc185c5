"""What the gateway must know of OpenAI's and Anthropic's requests and replies."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from research_system.budget import Usage
from research_system.files import Json, digest
from research_system.masking import mask
from research_system.text import encodable

Api = Literal["chat", "responses", "embeddings", "messages"]

PATHS: dict[Api, str] = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "embeddings": "/embeddings",
    "messages": "/v1/messages",
}
EVENT_STREAM = "text/event-stream"

_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_CONVERSATION = ("system", "instructions", "messages", "input")
# These do not reach the model, and often differ from run to run.
_BOOKKEEPING = {"user", "metadata", "prompt_cache_key", "safety_identifier"}
_TEXTS = {"content", "text", "arguments", "partial_json", "input", "output", *_CONVERSATION}
_CUT_OFF = {"length", "max_tokens", "incomplete"}
_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")
_LAST_EVENT = re.compile(
    rb'data: ?\[DONE\]|"type": ?"(message_stop|response\.(completed|incomplete|failed))"'
)
_ONLY_USAGE = re.compile(rb'"choices": ?\[\].*"usage": ?\{|"usage": ?\{.*"choices": ?\[\]')


@dataclass(frozen=True)
class ModelRequest:
    api: Api
    body: Json

    @classmethod
    def read(cls, path: str, data: bytes) -> "ModelRequest | None":
        """None for a request that is no call to a model."""
        for api in (api for api, end in PATHS.items() if path.rstrip("/").endswith(end)):
            with suppress(ValueError):
                if isinstance(body := json.loads(data), dict) and type(body.get("model")) is str:
                    return cls(api, body)
        return None

    @property
    def model(self) -> str:
        return encodable(self.body["model"])

    @property
    def limit(self) -> int | None:
        """The most tokens that the agent allows a reply."""
        limits = (self.body.get(name) for name in _LIMITS)
        return next((limit for limit in limits if type(limit) is int and limit > 0), None)

    @property
    def replies(self) -> int:
        return max(_count(self.body, "n"), 1)

    @property
    def thinking_budget(self) -> int:
        return _count(self.body, "thinking", "budget_tokens")

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def continues(self) -> bool:
        """Whether the provider holds the conversation so far, and bills it as input."""
        return bool(self.body.get("previous_response_id") or self.body.get("conversation"))

    @cached_property
    def text(self) -> str:
        """As it may be stored."""
        return mask(self._json)

    @cached_property
    def key(self) -> str:
        """Stored recordings depend on this staying as it is."""
        return digest(self.api, self._json)

    @cached_property
    def _json(self) -> str:
        """With the conversation last, so that the next request begins as this one does."""
        names = sorted(self.body.keys() - _BOOKKEEPING, key=lambda n: (n in _CONVERSATION[2:], n))
        return encodable(json.dumps({name: self.body[name] for name in names}, ensure_ascii=False))

    @property
    def texts(self) -> Iterator[str]:
        """What the model is given to read."""
        return _texts({name: self.body.get(name) for name in _CONVERSATION})

    @property
    def lacks_usage(self) -> bool:
        """A chat stream gives its usage only if it is asked to."""
        is_asked = _at(self.body, "stream_options", "include_usage")
        return self.api == "chat" and self.streams and not is_asked

    def as_sent(self, limit: int | None, *, reasons: bool) -> bytes:
        """With `limit` in place of the agent's own. OpenAI's models that reason have a new name."""
        body = dict(self.body)
        if limit is not None:
            usual = _LIMITS[2 if self.api == "responses" else not (reasons and self.api == "chat")]
            body |= dict.fromkeys([name for name in _LIMITS if body.get(name)] or [usual], limit)
        if self.lacks_usage:
            body["stream_options"] = {"include_usage": True}
        return json.dumps(body).encode()

    def greeting(self) -> "ModelRequest":
        """The least that can be asked of the same model."""
        asked = [{"role": "user", "content": "Reply with one word."}]
        name = "input" if self.api == "responses" else "messages"
        own = {"input": "Hello"} if self.api == "embeddings" else {name: asked}
        return ModelRequest(self.api, {"model": self.model} | own)

    def shown(self, data: bytes) -> bytes:
        """A reply without the event that only the gateway asked for."""
        if not self.lacks_usage:
            return data
        return b"".join(event for event in split_events(data) if not _ONLY_USAGE.search(event))


@dataclass(frozen=True)
class ModelReply:
    status: int
    data: bytes
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})
    """With names in lower case."""

    @classmethod
    def refusal(cls, status: int, message: str) -> "ModelReply":
        """An error that the clients of both providers read, and do not retry."""
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        headers = {"content-type": "application/json", "x-should-retry": "false"}
        return cls(status, json.dumps(error).encode(), headers)

    @cached_property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @cached_property
    def _events(self) -> list[Json]:
        """A stream's events, or the one object. Each is opened as far as the message in it."""
        texts = [self.text]
        if EVENT_STREAM in self.headers.get("content-type", ""):
            texts = [line[5:] for line in self.text.split("\n") if line.startswith("data:")]
        events = []
        for text in texts:
            with suppress(ValueError):
                if isinstance(event := json.loads(text), dict):
                    inner = event.get("response") or event.get("message")
                    events.append(inner if isinstance(inner, dict) else event)
        return events

    @property
    def has_failed(self) -> bool:
        """A provider may send an error under status 200, or in the middle of a stream."""
        return self.status >= 300 or any(event.get("error") for event in self._events)

    @property
    def served_by(self) -> str:
        names = (event.get("model") for event in self._events)
        return "_".join(encodable(next((n for n in names if n and type(n) is str), "")).split())

    @cached_property
    def _endings(self) -> set[str]:
        places = (("choices", 0, "finish_reason"), ("stop_reason",), ("delta", "stop_reason"))
        found = (_at(event, *place) for event in self._events for place in (*places, ("status",)))
        return {ending for ending in found if type(ending) is str} - {"in_progress", "queued"}

    @property
    def has_ended(self) -> bool:
        """Whether it says why the model stopped."""
        return bool(self._endings)

    @property
    def is_cut_off(self) -> bool:
        return bool(self._endings & _CUT_OFF)

    @cached_property
    def usage(self) -> Usage | None:
        """None where the provider did not say, or the stream was left before its end."""
        given: Json = {}
        for own in (event.get("usage") for event in self._events):
            given |= {k: v for k, v in own.items() if v} if isinstance(own, dict) else {}
        read, written = (_count(given, f"cache_{how}_input_tokens") for how in ("read", "creation"))
        sent = _count(given, "prompt_tokens") or _count(given, "input_tokens") + read + written
        if not sent or (len(self._events) > 1 and not self._endings):
            return None
        details = given.get("prompt_tokens_details") or given.get("input_tokens_details")
        output = _count(given, "completion_tokens") or _count(given, "output_tokens")
        return Usage(
            sent,
            # Some count thinking only in the total.
            max(output, _count(given, "total_tokens") - sent),
            read or _count(details, "cached_tokens"),
            written or _count(details, "cache_write_tokens"),
        )

    @cached_property
    def said(self) -> str:
        """What the model wrote, its tools' arguments included."""
        whole = [event for event in self._events if event.get("output")]
        joint = "" if len(self._events) > 1 and not whole else "\n"
        return encodable(joint.join(_texts(whole[-1:] or self._events)))


def split_events(data: bytes) -> list[bytes]:
    """A stream's whole events, and last whatever follows them."""
    return _EVENT_END.split(data)


def ends_stream(event: bytes) -> bool:
    return bool(_LAST_EVENT.search(event))


def _texts(value: object, is_text: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, own in value.items():
            if name == "input" and isinstance(own, dict):
                own = list(own.values())
            yield from _texts(own, name in _TEXTS)
    elif isinstance(value, list):
        for own in value:
            yield from _texts(own, is_text)
    elif is_text and isinstance(value, str) and value:
        yield value


def _at(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def _count(value: object, *path: str) -> int:
    found = _at(value, *path)
    return found if type(found) is int and found > 0 else 0
