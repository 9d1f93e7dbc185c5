"""What a provider's error means: try again, try something else, or stop the run."""

import email.utils
import re
import time

from research_system.errors import FatalError
from research_system.masking import mask_message, remember
from research_system.models.protocol import (
    ContextOverflow,
    RateLimited,
    Refused,
    Rejected,
    TimedOut,
    Unavailable,
)
from research_system.text import encodable, one_line

_PREFIX = re.compile(r"litellm\.\w+: (?:\w+Error: )?")
_TOO_LONG = re.compile(
    r"ContextWindowExceededError|exceeds the context window|longer than the maximum model length"
    r"|context length is only|maximum context length|prompt is too long",
    re.IGNORECASE,
)
_BLOCKED = re.compile(r"ContentPolicyViolationError|content_policy_violation|invalid_prompt")
# These come as a 400, 422 or 429, and no retry or other worker can get past them.
_NO_ACCOUNT = re.compile(
    # OpenAI. Gemini has the same words for a limit that passes in a minute.
    r"OpenAIException - You exceeded your current quota|insufficient_quota"
    r"|credit_balance_exhausted|billing_hard_limit_reached|billing_not_active"
    # Anthropic
    r"|credit balance is too low|spend_limit_reached|reached your specified.{0,20} usage limits"
    r"|organization has been disabled"
    # Google
    r"|API key (?:expired|not valid)|API_KEY_INVALID|location is not supported"
    r"|FAILED_PRECONDITION|spending cap|credits are depleted"
    # Brave and Serper
    r"|SUBSCRIPTION_TOKEN_INVALID|QUOTA_LIMITED|USAGE_LIMIT_EXCEEDED|Not enough credits"
)
# LiteLLM gives a reply that broke off the status 422.
_BROKEN_BODY = "Unable to get json response"
_RETRY_DELAY = re.compile(r"""retryDelay\W+(\d+(?:\.\d+)?)s""")
_MOST_CHARS = 400


def failure_of(error: Exception, name: str, key: str | None = None) -> Exception:
    """The `ModelError` or `FatalError` for an error of LiteLLM or of a provider's SDK."""
    text, said, status = f"{name}: {message_of(error, key)}", _all_of(error), status_of(error)
    if _TOO_LONG.search(said):
        return ContextOverflow(text)
    if "Timeout" in type(error).__name__:
        return TimedOut(text)
    if is_account_error(error):
        return FatalError(f"{text.rstrip('.')}. Check the model's name, key and account.")
    if status == 429:
        return RateLimited(text, retry_after(error))
    if status >= 500 or _BROKEN_BODY in said:
        return Unavailable(text, retry_after(error))
    return Refused(text) if _BLOCKED.search(said) else Rejected(text)


def status_of(error: Exception) -> int:
    """The HTTP status. An error with none is a server that could not be reached."""
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    return status if isinstance(status, int) else 500


def is_account_error(error: Exception) -> bool:
    # 432 and 433 are Tavily's for a plan that is used up.
    refused = status_of(error) in (401, 402, 403, 404, 432, 433)
    return refused or bool(_NO_ACCOUNT.search(_all_of(error)))


def message_of(error: Exception, key: str | None = None) -> str:
    """The provider's own words, in one line and without any key that they quote."""
    remember(key or "")
    return _PREFIX.sub("", mask_message(encodable(one_line(str(error)))))[:_MOST_CHARS]


def retry_after(error: Exception) -> float | None:
    """Seconds to wait. The header holds seconds or a date; Gemini says it in the body."""
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str(headers.get("retry-after", ""))
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    if date := email.utils.parsedate_tz(value):
        return max(email.utils.mktime_tz(date) - time.time(), 0.0)
    return float(match[1]) if (match := _RETRY_DELAY.search(_all_of(error))) else None


def _all_of(error: Exception) -> str:
    """The error's code may be only in its body, or in the error that it was made from."""
    chain = filter(None, (error, error.__cause__, error.__context__))
    return " ".join(f"{type(e).__name__} {e} {getattr(e, 'body', '')}" for e in chain)
