"""A judge that asks a language model for verdicts, many in a call."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args
from weakref import WeakKeyDictionary

from evals.judges.cache import Cache, cache_key
from evals.judges.config import JudgeConfig
from evals.judges.judge import (
    CoverageItem,
    CriterionItem,
    JudgeTask,
    Judgment,
    PreferenceItem,
    SupportItem,
)
from evals.judges.llm.batches import (
    BatchItem,
    coverage_item,
    criterion_item,
    message,
    pack,
    preference_item,
    support_item,
)
from evals.judges.llm.client import Client, answer_tokens
from evals.judges.llm.replies import read_verdicts
from research_system.files import digest, read_text
from research_system.models.protocol import (
    InvalidOutput,
    Message,
    ModelError,
    Rejected,
    Request,
    TimedOut,
    Transient,
)
from research_system.text import count_tokens, encodable, one_line

_Task = Literal[JudgeTask, "criteria", "preference"]

VERSION = "2"
"""Raise it when a change to this package can change a verdict. Prompts count by themselves."""

_MAX_PAUSE_SECONDS = 60
# No prompt shows an example of a reply: a small model copies it, verdict and all.
_AGAIN = (
    '\nAn earlier reply could not be read. Reply with the JSON object alone. Under "verdicts", give'
    ' each item\'s "id", a short "reason", and "supported": true or false.'
)


@dataclass
class _Results:
    """What is known so far of the items of one call to the judge."""

    task: _Task
    judgments: dict[BatchItem, Judgment] = field(default_factory=dict)
    usd: defaultdict[BatchItem, float] = field(default_factory=lambda: defaultdict(float))

    def bill(self, batch: Sequence[BatchItem], usd: float) -> None:
        for item in batch:
            self.usd[item] += usd / len(batch)

    def open_among(self, items: Sequence[BatchItem]) -> list[BatchItem]:
        return [item for item in items if item not in self.judgments]


class LlmJudge:
    """Scores are 1 or 0, so there is no threshold to fit."""

    def __init__(self, config: JudgeConfig) -> None:
        self._client = Client(config)
        self._config = config
        self._cache = Cache.of(config)
        self._prompts = {
            task: read_text(Path(__file__).with_name(f"{task}.md")) for task in get_args(_Task)
        }
        # One limit for all callers, and a semaphore belongs to one event loop.
        self._slots: WeakKeyDictionary[object, asyncio.Semaphore] = WeakKeyDictionary()
        self.name = self.model = config.name
        self.prompt = digest(*self._prompts.values())
        thinking = (config.reasoning_effort, config.reasoning_tokens)
        settings = repr((config.temperature, *thinking, config.batch_size))
        self.version = digest(VERSION, self.model, self.prompt, settings)

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return await self._judge("support", [support_item(item) for item in items])

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return await self._judge("coverage", [coverage_item(item) for item in items])

    async def criteria(self, items: Sequence[CriterionItem]) -> list[Judgment]:
        return await self._judge("criteria", [criterion_item(item) for item in items])

    async def preference(self, items: Sequence[PreferenceItem]) -> list[Judgment]:
        return await self._judge("preference", [preference_item(item) for item in items])

    async def _judge(self, task: _Task, items: Sequence[BatchItem]) -> list[Judgment]:
        results, prompt_tokens = _Results(task), count_tokens(self._prompts[task])

        def fits(tokens: int, count: int) -> bool:
            few = count <= (1 if task == "preference" else self._config.batch_size)
            return few and self._client.fits(prompt_tokens + tokens, count)

        batches = pack(self._uncached(results, list(dict.fromkeys(items))), fits)
        # When one batch ends the run, those that are being paid for still reach the cache.
        work = (self._judge_batch(results, batch) for batch in batches)
        for error in await asyncio.gather(*work, return_exceptions=True):
            if error:
                raise error
        return [replace(results.judgments[item], usd=results.usd.pop(item, 0.0)) for item in items]

    async def _judge_batch(self, results: _Results, batch: list[BatchItem]) -> None:
        limit = asyncio.Semaphore(self._config.concurrency)
        async with self._slots.setdefault(asyncio.get_running_loop(), limit):
            # Another caller may have had the same items judged meanwhile.
            await self._settle(results, self._uncached(results, batch))

    async def _settle(
        self, results: _Results, batch: list[BatchItem], failures: int = 0, *, remind: bool = False
    ) -> None:
        """Give each item a judgment, asking again only for those that a reply left open.

        A batch that gets no verdict at all is halved, until the item at fault stands alone.
        """
        while batch := results.open_among(batch):
            try:
                await self._ask(results, batch, remind, seed=failures)
            except ModelError as error:
                passing = isinstance(error, Transient)
                remind = remind or isinstance(error, InvalidOutput)
                failures += passing or len(batch) == 1
                hopeless = isinstance(error, Rejected) and len(batch) == 1
                if hopeless or failures > self._config.max_retries:
                    results.judgments |= dict.fromkeys(batch, Judgment(None, None, str(error)))
                    return
                if passing:
                    await asyncio.sleep(_pause(error, failures))
                if len(batch) > 1 and (isinstance(error, TimedOut) or not passing):
                    middle = len(batch) // 2
                    for half in (batch[:middle], batch[middle:]):
                        await self._settle(results, half, failures, remind=remind)

    async def _ask(
        self, results: _Results, batch: list[BatchItem], remind: bool, seed: int
    ) -> None:
        """Keep the verdicts of one reply. Raises `ModelError` where there is none."""
        task = results.task
        # Not as a turn of its own: a small model imitates the filler that must come between two.
        prompt = self._prompts[task] + (_AGAIN if remind else "")
        messages = (Message("system", prompt), Message("user", message(batch)))
        request = Request("verifier", task, messages, answer_tokens(len(batch)), seed)
        reply = await self._client.ask(request, partial(results.bill, batch))
        verdicts = read_verdicts(reply, batch)
        if not verdicts and reply.truncated:
            raise InvalidOutput("the reply was cut off; raise judge.reasoning_tokens")
        if not verdicts:
            raise InvalidOutput(f"the reply is no verdict: {one_line(reply.message.content)!r:.80}")
        kept = {
            item: (verdict.supported, encodable(one_line(verdict.reason)))
            for item, verdict in verdicts.items()
        }
        self._cache.put({self._key(task, item): answer for item, answer in kept.items()})
        results.judgments |= {item: _judgment(*answer) for item, answer in kept.items()}

    def _uncached(self, results: _Results, items: Sequence[BatchItem]) -> list[BatchItem]:
        """Take what the cache has into `results`, and give the rest."""
        keys = {self._key(results.task, item): item for item in items}
        for key, answer in self._cache.get(keys).items():
            results.judgments[keys[key]] = _judgment(*answer)
        return results.open_among(items)

    def _key(self, task: _Task, item: BatchItem) -> str:
        # Two servers may give one name to different models.
        address = self._config.api_base or ""
        return cache_key(self.version, address, task, item.source.json, item.json)


def _judgment(supported: bool, reason: str) -> Judgment:
    return Judgment(supported, float(supported), reason)


def _pause(error: ModelError, failures: int) -> float:
    asked = error.retry_after if isinstance(error, Transient) else None
    backoff = 2.0 ** (failures - 1) * random.Random().uniform(0.25, 0.75)
    return min(backoff if asked is None else asked, _MAX_PAUSE_SECONDS)
