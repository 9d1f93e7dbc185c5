import asyncio
import json
import math
import threading
from dataclasses import dataclass, field
from itertools import accumulate, count

from research_system.files import digest
from research_system.models.extractive import ExtractiveModel
from research_system.models.protocol import Message, Request, Schema
from research_system.prompts import Prompts
from tests.support.openai_server import OpenAIServer, Response, error

PROMPTS = Prompts()


class BadRequest(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise BadRequest(complaint)


def tokens(value):
    """Not four bytes a token, which is what the pipeline guesses."""
    return math.ceil(len((value if isinstance(value, str) else json.dumps(value)).encode()) / 3.6)


def text_of(content):
    return content if isinstance(content, str) else "".join(p["text"] for p in content or ())


def embedded(system, turns, tools):
    """The embedded model's (text, calls) for (role, text) turns."""
    step = next((name for name in PROMPTS.hashes if system.startswith(PROMPTS[name])), None)
    if step is None:
        return obliging(turns, tools)
    if turns[-1][1] == PROMPTS["last_step"]:
        tools = [name for name in tools if name in ("note", "finish")]
    messages = (Message("system", system), *(Message(*turn) for turn in turns))
    offered = tuple(Schema(name, "", {}) for name in tools)
    request = Request("worker", step, messages, 1_000 if tools else 4_500, 1, offered)
    said = asyncio.run(ExtractiveModel().complete(request)).message
    return said.content, [(call.name, json.loads(call.arguments)) for call in said.tool_calls]


def obliging(turns, tools):
    """What the prompts of `research doctor` and of the judge ask for."""
    if tools:
        return ("It is 7.", []) if turns[-1][0] == "tool" else ("", [(tools[0], {"name": "x"})])
    asked = json.loads(turns[0][1]) if turns[0][1].startswith("{") else {}
    verdicts = [{"id": i["id"], "reason": "", "supported": True} for i in asked.get("items", ())]
    return json.dumps({"verdicts": verdicts} if verdicts else {"answer": 7}), []


@dataclass
class Written:
    thought: int
    text: str = ""
    calls: list = field(default_factory=list)
    """Of (id, name, arguments)."""
    tokens: int = 0
    """Thinking included."""
    cut: bool = False


@dataclass
class Counted:
    total: int
    read: int
    written: int


class Provider(OpenAIServer):
    name = ""
    served = ""
    prices = (1, 5, 1, 1)
    """USD a million tokens: input, output, read from the cache, written to it."""
    settings = ()
    least_cached = 1_024

    def __init__(self, thinking=500, brain=embedded):
        super().__init__()
        self.thinking, self.brain = thinking, brain
        self.refusals = []
        """Of (cause, the conversation's hash)."""
        self.input_bill = self.output_bill = 0.0
        self.cut_off = 0
        self._cache, self._ids, self._lock = set(), count(1), threading.Lock()

    @property
    def bill(self):
        return self.input_bill + self.output_bill

    def model(self, **settings):
        return {"name": self.name, "api_base": self.url} | dict(self.settings) | settings

    def flags(self, **settings):
        return [f"--set=model.{key}={value}" for key, value in self.model(**settings).items()]

    def _respond(self, received):
        with self._lock:
            self.requests.append(received)
            if self._queue:
                return self._queue.popleft()
            if self.handler and (scripted := self.handler(received.body)):
                return scripted
            try:
                return Response(self.answer(received.path, received.body))
            except BadRequest as refusal:
                self.refusals.append((str(refusal), digest(json.dumps(received.body))))
                return self.bad_request(str(refusal))

    def bad_request(self, message):
        return error(400, message, type="invalid_request_error")

    def write(self, system, turns, tools, limit):
        text, calls = self.brain(system, turns, tools)
        length = self.thinking + tokens([text, calls])
        if length > limit:
            self.cut_off += 1
            shown = text[: max(limit - self.thinking, 0) * 3]
            return Written(min(self.thinking, limit), shown, tokens=limit, cut=True)
        named = [(f"call_{next(self._ids)}", name, given) for name, given in calls]
        return Written(self.thinking, text, named, length)

    def charge(self, blocks, written, marks=None):
        """Bill a call. `blocks` are (content, tokens); the cache keeps those up to each mark.

        With no `marks`, it keeps the whole request.
        """
        ends = list(accumulate(size for _, size in blocks))
        prefixes = list(accumulate((json.dumps(b, sort_keys=True) for b, _ in blocks), digest))
        marks = [len(blocks) - 1] if marks is None else marks
        marks = [at for at in marks if ends[at] >= self.least_cached]
        last = max(marks, default=-1)
        read = max((ends[at] for at in range(last + 1) if prefixes[at] in self._cache), default=0)
        self._cache.update(prefixes[at] for at in marks)
        counted = Counted(ends[-1], read, ends[last] - read if marks else 0)
        given, output, of_read, of_written = self.prices
        plain = counted.total - counted.read - counted.written
        self.input_bill += (plain * given + read * of_read + counted.written * of_written) / 1e6
        self.output_bill += written.tokens * output / 1e6
        return counted

    def thought(self):
        """Thinking that is so many tokens long."""
        return ("Hm. " * self.thinking)[: int(self.thinking * 3.6)]


def require_strict(schema):
    """OpenAI's rules for a strict schema."""
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "additionalProperties must be false")
        require(set(schema["required"]) == set(schema["properties"]), "all fields are required")
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        require_strict(inner)
