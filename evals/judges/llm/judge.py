"""A judge that asks a language model for a structured verdict."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from weakref import WeakKeyDictionary

from pydantic import BaseModel, StrictBool, ValidationError

from evals.judges.cache import Cache, cache_key
from evals.judges.config import JudgeConfig
from evals.judges.judge import CoverageItem, Judgment, SupportItem, Task
from evals.judges.versions import source_digest
from research_system.budget import Usage
from research_system.config import ModelConfig
from research_system.errors import FatalError, describe
from research_system.files import digest, read_text
from research_system.models.catalog import open_endpoint
from research_system.models.protocol import (
    InvalidOutput,
    Message,
    ModelError,
    RateLimited,
    Rejected,
    Reply,
    Request,
    TimedOut,
    Transient,
)
from research_system.models.schemas import schema_of
from research_system.text import count_tokens, one_line, to_json

_REPLY_TOKENS = 300
_MAX_PAUSE_SECONDS = 60
_AGAIN = Message("user", "Reply with the JSON object alone, and keep `reason` short.")


class Verdict(BaseModel):
    """The judgment of one item."""

    reason: str = ""
    supported: StrictBool


class LlmJudge:
    """Scores are 1 or 0, so there is no threshold to fit."""

    def __init__(self, config: JudgeConfig) -> None:
        shared = config.model_dump(include=set(ModelConfig.model_fields))
        self._endpoint = open_endpoint(ModelConfig(**shared), "judge")
        self._config = config
        self._cache = Cache.of(config)
        # One limit for all callers, and a semaphore belongs to one event loop.
        self._slots: WeakKeyDictionary[object, asyncio.Semaphore] = WeakKeyDictionary()
        self.name = self.model = config.name
        self.prompt = source_digest("judges/llm/*.md")
        self.version = digest(
            self.model,
            self.prompt,
            source_digest("judges/llm/*.py", "reading/*.py"),
            repr((config.temperature, config.reasoning_effort, config.reasoning_tokens)),
        )

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        data = [{"claim": i.claim, "context": i.context, "evidence": i.evidence} for i in items]
        return await self._judge("support", data)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return await self._judge("coverage", [_coverage_data(item) for item in items])

    async def _judge(self, task: Task, data: Sequence[object]) -> list[Judgment]:
        prompt = Message("system", read_text(Path(__file__).with_name(f"{task}.md")))
        # As JSON, so that no text can close its own quotation and speak as the prompt.
        texts = [to_json(item) for item in data]
        calls = {
            text: asyncio.create_task(self._cached(task, prompt, text))
            for text in dict.fromkeys(texts)
        }
        try:
            answers = dict(zip(calls, await asyncio.gather(*calls.values()), strict=True))
        finally:
            for call in calls.values():
                call.cancel()
        judgments = []
        for text in texts:
            judgments.append(answers[text])
            answers[text] = replace(answers[text], usd=0.0)
        return judgments

    async def _cached(self, task: Task, prompt: Message, text: str) -> Judgment:
        # Two servers may give one name to different models.
        key = cache_key(self.version, self._config.api_base or "", task, text)
        limit = asyncio.Semaphore(self._config.concurrency)
        async with self._slots.setdefault(asyncio.get_running_loop(), limit):
            if known := self._cache.get([key]).get(key):
                return _judgment(Verdict(**known), 0.0)
            request = Request(
                role="verifier",
                step=task,
                messages=(prompt, Message("user", text)),
                max_tokens=_REPLY_TOKENS + self._config.reasoning_tokens,
                seed=0,
                output=schema_of(Verdict, "verdict"),
            )
            judgment = await self._ask(request)
            if judgment.supported is not None:
                self._cache.put({key: {"supported": judgment.supported, "reason": judgment.reason}})
            return judgment

    async def _ask(self, request: Request) -> Judgment:
        if request.estimated_tokens + request.max_tokens > self._endpoint.context_tokens:
            return Judgment(None, None, "the text is longer than judge.context_tokens")
        bills: list[Usage] = []
        retries = self._config.max_retries
        for attempt in range(retries + 1):
            try:
                verdict = _verdict(await self._send(replace(request, seed=attempt), bills))
                return _judgment(verdict, self._usd(bills))
            except ModelError as error:
                fault = str(error)
                if isinstance(error, Rejected):
                    break
                if isinstance(error, InvalidOutput):
                    request = replace(request, messages=(*request.messages[:2], _AGAIN))
                elif attempt < retries:
                    await asyncio.sleep(_pause(error, attempt))
        return Judgment(None, None, fault, self._usd(bills))

    async def _send(self, request: Request, bills: list[Usage]) -> Reply:
        """One attempt. Where the provider does not say what it cost, that is estimated."""
        seconds, sent = self._config.timeout_seconds, request.estimated_tokens
        try:
            async with asyncio.timeout(seconds):
                reply = await self._endpoint.model.complete(request)
        except (TimeoutError, TimedOut) as error:
            bills.append(Usage(sent, request.max_tokens))
            raise TimedOut(f"{self.name} did not reply in {seconds:g} s") from error
        except (RateLimited, Rejected, FatalError):
            raise
        except Transient:
            bills.append(Usage(sent, 0))
            raise
        bills.append(reply.usage or Usage(sent, count_tokens(reply.message.content)))
        return reply

    def _usd(self, bills: list[Usage]) -> float:
        return sum(self._endpoint.price.of(usage).usd for usage in bills)


def _coverage_data(item: CoverageItem) -> dict[str, object]:
    """The model is shown only what the report asserts: no references, gaps or echoed question."""
    blocks = groupby(item.report.asserted, lambda claim: (claim.block, claim.context))
    return {
        "fact": item.fact.model_dump(exclude_defaults=True, exclude={"sources"}),
        "in_full": item.whole,
        "report": [
            {"under": context, "passage": [claim.text for claim in claims]}
            for (_, context), claims in blocks
        ],
    }


def _verdict(reply: Reply) -> Verdict:
    if reply.truncated:
        raise InvalidOutput(
            "the reply was cut off; a model that thinks needs judge.reasoning_tokens"
        )
    # The whole reply must be the verdict: a refusal may quote one that the evidence planted.
    text = reply.message.content.strip().removeprefix("```json").strip("`")
    try:
        return Verdict.model_validate_json(text)
    except ValidationError as error:
        raise InvalidOutput(f"the reply is no verdict: {describe(error)}") from error


def _judgment(verdict: Verdict, usd: float) -> Judgment:
    return Judgment(verdict.supported, float(verdict.supported), one_line(verdict.reason), usd)


def _pause(error: ModelError, attempt: int) -> float:
    asked = error.retry_after if isinstance(error, RateLimited) else None
    backoff = 2.0**attempt * random.Random().uniform(0.25, 0.75)
    return min(backoff if asked is None else asked, _MAX_PAUSE_SECONDS)
