"""Loopback servers that refuse what the providers' docs say they refuse, and keep their own bill.

Their "model" is the embedded one, behind a set number of thinking tokens. They are no evidence
about any hosted model.

with PROVIDERS["anthropic"](thinking=500) as provider:
    report = asyncio.run(research(question, Config(model=provider.model())))
assert not provider.refusals and report.cost_usd == pytest.approx(provider.bill)
"""

from tests.support.providers.anthropic import Anthropic, AnthropicWithBudget
from tests.support.providers.chat import DeepSeek, OpenAIChat, Vllm
from tests.support.providers.gemini import Gemini
from tests.support.providers.responses import OpenAIResponses

PROVIDERS = {
    "openai-chat": OpenAIChat,
    "openai-responses": OpenAIResponses,
    "anthropic": Anthropic,
    "anthropic-budget": AnthropicWithBudget,
    "gemini": Gemini,
    "deepseek": DeepSeek,
    "vllm": Vllm,
}
