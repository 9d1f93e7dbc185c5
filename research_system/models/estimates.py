"""What a call is likely to cost, what it can cost at worst, and how long its reply may be."""

from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import fmean

from research_system.budget import Amount, BudgetExhausted, Ledger, Usage
from research_system.models.catalog import THINKING_TOKENS, Endpoint
from research_system.models.protocol import Request
from research_system.text import BYTES_PER_TOKEN

PROVIDER_PREAMBLE = 600
"""Tokens that providers put around tools and schemas."""

_SHORT_ANSWER = 200
_USUAL_THINKING = 500
_LEAST_THINKING_ROOM = 1_024


@dataclass(frozen=True)
class Measured:
    """An earlier request of the same conversation, as its provider counted it."""

    request: Request
    usage: Usage
    by_fallback: bool = False


@dataclass(frozen=True)
class Cost:
    """Of some calls, made one after another."""

    likely: Amount
    peak: Amount
    """What must be free before the first, so that each can reserve its worst case in turn."""

    def then(self, later: "Cost") -> "Cost":
        return Cost(self.likely + later.likely, self.peak.most(self.likely + later.peak))

    def fits(self, ledger: Ledger) -> bool:
        return ledger.left.covers(self.likely) and ledger.reservable.covers(self.peak)


@dataclass(frozen=True)
class Input:
    """The tokens that a call sends."""

    likely: int
    most: int
    cached: int = 0

    @classmethod
    def of(cls, endpoint: Endpoint, request: Request, earlier: Measured | None = None) -> "Input":
        whole = cls.of_size(endpoint, request.size)
        likely = likely_tokens(request, earlier)
        # Another model's count bounds nothing.
        if endpoint.embedded or not earlier or earlier.by_fallback != bool(endpoint.fallback_for):
            return replace(whole, likely=min(likely, whole.most))
        counted, usage = set(earlier.request.parts), earlier.usage
        new = sum(part.size for part in request.parts if part not in counted)
        most = min(whole.most, usage.input_tokens + new + PROVIDER_PREAMBLE)
        caches = usage.cached_tokens or usage.cache_write_tokens
        return cls(min(likely, most), most, usage.input_tokens if caches else 0)

    @classmethod
    def of_size(cls, endpoint: Endpoint, size: int) -> "Input":
        """No token is less than a byte."""
        likely = size // BYTES_PER_TOKEN
        return cls(likely, likely if endpoint.embedded else size + PROVIDER_PREAMBLE)

    def grown(self, endpoint: Endpoint, size: int) -> "Input":
        """The next call of the same conversation, which is longer by `size` bytes."""
        more = Input.of_size(endpoint, size)
        cached = self.likely if self.cached else 0
        return Input(self.likely + more.likely, self.likely + more.most, cached)


def likely_tokens(request: Request, earlier: Measured | None) -> int:
    """A request's input tokens, at the rate at which its conversation has been counted so far."""
    if not earlier:
        return request.estimated_tokens
    return earlier.usage.input_tokens * request.size // earlier.request.size


class Estimator:
    """For one task. It learns from each reply how long that model thinks."""

    def __init__(self) -> None:
        self._thought: defaultdict[object, list[int]] = defaultdict(list)

    def observe(self, endpoint: Endpoint, usage: Usage) -> None:
        self._thoughts(endpoint).append(usage.thinking_tokens)

    def cost(self, endpoint: Endpoint, sent: Input, answer: int, longest: int) -> Cost:
        """Of a call whose answer is likely to have `answer` tokens, and may have `longest`."""
        output = answer + self._usual_thinking(endpoint)
        likely = Usage(sent.likely, output, sent.cached, cache_write_tokens=sent.likely)
        worst = endpoint.price.worst(sent.most, longest + self._least_room(endpoint))
        return Cost(endpoint.price.of(likely), worst)

    def longest_answer(self, endpoint: Endpoint, sent: Input, ledger: Ledger) -> int:
        """The longest answer that fits both the share, as is likely, and the cap, at worst."""
        likely, worst = self._output_left(endpoint, sent, ledger)
        return min(likely - self._usual_thinking(endpoint), worst - self._least_room(endpoint))

    def reply_limit(self, endpoint: Endpoint, sent: Input, answer: int, ledger: Ledger) -> int:
        """The `max_tokens` to send, for the whole answer and the thinking before it.

        Raises `BudgetExhausted` where that does not fit: a reply that is cut off is money lost.
        """
        likely, worst = self._output_left(endpoint, sent, ledger)
        least = answer + self._least_room(endpoint)
        if worst < least or likely < min(answer, _SHORT_ANSWER) + self._usual_thinking(endpoint):
            raise BudgetExhausted
        limit = max(min(answer + self._room(endpoint), worst, likely), least)
        return min(limit, endpoint.longest_reply or limit)

    def _output_left(self, endpoint: Endpoint, sent: Input, ledger: Ledger) -> tuple[int, int]:
        """How many tokens of output the share is likely to pay for, and the cap at worst."""
        price = endpoint.price
        likely = price.of(Usage(sent.likely, 0, sent.cached, cache_write_tokens=sent.likely))
        lefts = ledger.left - likely, ledger.reservable - price.worst(sent.most, 0)
        usual, worst = (
            -1 if left.picodollars < 0 else price.output_within(left, sent.most) for left in lefts
        )
        return usual, worst

    def _thoughts(self, endpoint: Endpoint) -> list[int]:
        return self._thought[endpoint.config.name, endpoint.config.reasoning_effort]

    def _room(self, endpoint: Endpoint) -> int:
        """Room to think where money allows. Unless it was set, it grows with what is seen."""
        if endpoint.config.reasoning_tokens is not None:
            return endpoint.reasoning_tokens
        longest = max(self._thoughts(endpoint), default=0)
        room = max(endpoint.reasoning_tokens, 2 * longest, THINKING_TOKENS if longest else 0)
        return min(room, endpoint.context_tokens // 4)

    def _least_room(self, endpoint: Endpoint) -> int:
        longest = max(self._thoughts(endpoint), default=0)
        room = min(self._room(endpoint), max(2 * longest, _LEAST_THINKING_ROOM))
        return max(room, endpoint.thinking_budget)

    def _usual_thinking(self, endpoint: Endpoint) -> int:
        usual = round(fmean(self._thoughts(endpoint) or [_USUAL_THINKING]))
        return min(usual, self._room(endpoint))
