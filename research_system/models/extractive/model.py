"""The model protocol on top of the rules: read a request, write a reply, count its tokens."""

import json
from functools import lru_cache
from typing import Any

from research_system.budget import Usage
from research_system.models.extractive.agent import Action, State, Turn
from research_system.models.extractive.lead import STEPS
from research_system.models.extractive.ranking import Source
from research_system.models.protocol import Message, Rejected, Reply, Request, ToolCall
from research_system.text import BYTES_PER_TOKEN, cut, to_json

_FRAME_TOKENS = 8


class ExtractiveModel:
    """Answers from the request alone. It reads the step's name and its data, never its prompt."""

    async def complete(self, request: Request) -> Reply:
        if request.step != "agent" and request.step not in STEPS:
            raise Rejected(f"builtin/extractive has no rules for the step {request.step!r}")
        data = json.loads(request.messages[1].content)
        if request.step == "agent":
            message = _act(request, data)
        else:
            said = STEPS[request.step](data, request.max_tokens - _FRAME_TOKENS)
            message = Message("assistant", to_json(said))
        tokens = message.size // BYTES_PER_TOKEN
        if tokens > request.max_tokens:
            message = Message("assistant", cut(message.content, request.max_tokens))
        usage = Usage(request.estimated_tokens, min(tokens, request.max_tokens))
        return Reply(message, usage, truncated=tokens > request.max_tokens)


def _act(request: Request, brief: dict[str, Any]) -> Message:
    state: object = {}
    sources: dict[Source, None] = {}
    results: list[Any] = []
    for message in request.messages[2:]:
        content = _parse(message.content)
        if message.role == "assistant" and "state" in content:
            state, results = content["state"], []
        elif message.role != "assistant":
            results += content.get("results", [content])
            sources |= dict.fromkeys(_sources(message.content))
    turn = Turn(brief, State.model_validate(state), request.seed)
    given = bool(sources) and all(message.role != "assistant" for message in request.messages)
    actions = turn.actions(list(sources), results, _is_last(request), given)
    finished = actions[-1][0] == "finish"
    memory = {} if finished else {"state": turn.state.model_dump(exclude_defaults=True)}
    while True:
        message = _write(request, actions, memory)
        if message.size // BYTES_PER_TOKEN <= request.max_tokens or not _shorten(actions):
            return message


@lru_cache(maxsize=512)
def _parse(content: str) -> dict[str, Any]:
    """A message's data. Prose, such as a warning or a cut-off reply, has none."""
    try:
        parsed = json.loads(content)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


@lru_cache(maxsize=512)
def _sources(content: str) -> tuple[Source, ...]:
    parsed = _parse(content)
    pages = (p for result in parsed.get("results", [parsed]) for p in result.get("hits", [result]))
    return tuple(
        Source(page["url"], page["title"], page["date"], passage)
        for page in pages
        if "text" in page
        for passage in page["text"].split("\n\n…\n\n")
    )


def _is_last(request: Request) -> bool:
    """Whether searching is no longer on offer."""
    if request.output:
        return "search" not in request.output.json_schema["properties"]["action"]["enum"]
    return all(tool.name != "search" for tool in request.tools)


def _write(request: Request, actions: list[Action], memory: dict[str, Any]) -> Message:
    if request.tools:
        turn = len(request.messages)
        calls = (ToolCall(f"{turn}.{n}", name, to_json(a)) for n, (name, a) in enumerate(actions))
        return Message("assistant", to_json(memory), tuple(calls))
    noted = actions[0][1] if actions[0][0] == "note" else {}
    moves = [action for action in actions if action[0] != "note"]
    name, arguments = moves[0]
    if name == "search":
        # One action a turn, so the searches become one.
        every = " ".join(arguments["query"] for _, arguments in moves)
        arguments = {"query": " ".join(dict.fromkeys(every.split()))}
    return Message("assistant", to_json(noted | {"action": name} | arguments | memory))


def _shorten(actions: list[Action]) -> bool:
    """Drop the least sure finding. False when there is none."""
    findings = actions[0][1].get("findings")
    if not findings:
        return False
    findings.remove(min(findings, key=lambda finding: finding["confidence"]))
    return True
