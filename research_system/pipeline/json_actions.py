"""An agent's actions as one JSON object a step, for models without dependable tool calls.

A small model notes what it has not read, invents addresses and miscopies names. So each step's
schema offers only what can be done then: a server that enforces it leaves the model to choose.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from research_system.config import ToolsConfig
from research_system.models.caller import CUT_OFF
from research_system.models.protocol import InvalidOutput, Message, Reply, Request, Schema
from research_system.models.schemas import parse
from research_system.pipeline.actions import Action, Finish, NewFinding, Note, looks_on_offer
from research_system.text import to_json

# Strict schemas allow no line break, backslash or straight quote in a choice.
_BREAK = re.compile(r'(?<=[.!?])\s+(?![a-z\d])|(?<=[。！？])|[\x00-\x1f"\\]')
# Nor more than some hundreds of choices. Past this the model copies its quote.
_MOST_CHOICES = 200
_TEXT = {"type": "string"}


class _Said(BaseModel):
    findings: list[NewFinding] = Field(default_factory=list)
    action: str
    code: str = ""
    query: str = ""
    url: str = ""
    offset: int = 0
    answer: list[str] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)


class JsonActions:
    """For one agent, since it remembers what that agent was shown."""

    def __init__(self, tools: ToolsConfig) -> None:
        self._kinds = looks_on_offer(tools) | {"finish": Finish}
        self._acted = False
        self._sentences: dict[str, list[str]] = {}
        """By URL, of the latest result that had any text."""

    def offer(self, request: Request, *, last: bool) -> Request:
        fields: dict[str, Any] = {}
        if self._sentences:
            # The quote comes first, so that the claim is written from it.
            finding = {
                "quote": _one_of(s for page in self._sentences.values() for s in page),
                "url": _one_of(self._sentences),
                "topic": _TEXT,
                "claim": _TEXT,
                "confidence": {"type": "number"},
            }
            fields["findings"] = {"type": "array", "items": _object(finding)}
        if last:
            fields["action"] = _one_of(["finish"])
        elif not self._acted:
            fields |= {"action": _one_of(["search"]), "query": _TEXT}
        else:
            fields |= {"action": _one_of(self._kinds), "query": _TEXT}
            fields |= {"url": _TEXT, "offset": {"type": "integer"}}
            fields |= {"code": _TEXT} if "run" in self._kinds else {}
        if last or self._acted:
            fields |= {name: {"type": "array", "items": _TEXT} for name in ("answer", "gaps")}
        return replace(request, output=Schema("action", "", _object(fields)))

    def read(self, reply: Reply) -> list[Action]:
        if reply.truncated:
            raise InvalidOutput(CUT_OFF)
        said = parse(reply.message.content, _Said)
        if said.action not in self._kinds:
            raise InvalidOutput(f"action must be one of {', '.join(self._kinds)}")
        action: Action = parse(said.model_dump_json(), self._kinds[said.action])
        findings = list(map(self._on_its_page, said.findings))
        return [Note(findings=findings), action] if findings else [action]

    def answer(self, reply: Reply, results: Sequence[Any]) -> list[Message]:
        self._acted = True
        pages = [page for result in results for page in result.get("hits", [result])]
        shown = {page["url"]: _sentences(page["text"]) for page in pages if "text" in page}
        self._sentences = {url: found for url, found in shown.items() if found} or self._sentences
        return [Message("user", to_json({"results": results}))]

    def _on_its_page(self, finding: NewFinding) -> NewFinding:
        """A sentence that only one of the pages showed is from that page, whichever was named."""
        urls = [url for url, found in self._sentences.items() if finding.quote in found]
        misplaced = len(urls) == 1 and finding.url in self._sentences
        return finding.model_copy(update={"url": urls[0]}) if misplaced else finding


def _sentences(text: str) -> list[str]:
    parts = (part.strip() for part in _BREAK.split(text))
    return [part for part in parts if any(map(str.isalnum, part)) and not part.startswith("#")]


def _one_of(choices: Iterable[str]) -> dict[str, Any]:
    distinct = list(dict.fromkeys(choices))
    return _TEXT | {"enum": distinct} if len(distinct) <= _MOST_CHOICES else _TEXT


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
