"""smolagents' ToolCallingAgent as an arm, on the suite's own search and fetch.

    pip install smolagents
    export OPENAI_API_KEY=...  # and OPENAI_BASE_URL, for another server
    research compare --arm single --arm docs/examples/smolagents_arm.py:answer \\
        --model openai/gpt-6-luna --limit 20 --repeats 1
"""

import json
import time

import openai
from smolagents import AgentGenerationError, LogLevel, OpenAIModel, ToolCallingAgent, tool

from evals.arms import Down

# Kept in this file, and not in the environment, so that the gate sees a change to them.
MODEL = "gpt-6-luna"
INPUT_PRICE, OUTPUT_PRICE = 0.10, 0.50  # USD per million tokens
MAX_STEPS = 15
INSTRUCTIONS = """\
Research the question with search and fetch, and use nothing else that you know.
Your final answer is a Markdown report. End each statement with the number of its source, as in [1].
List the sources last, one a line, as: [1] URL
Under a heading "Not answered", list the parts of the question that no source answers."""

OUTAGES = (
    openai.APIConnectionError,
    openai.AuthenticationError,
    openai.InternalServerError,
    openai.RateLimitError,
)


def answer(question, search, fetch, max_seconds):
    model = OpenAIModel(MODEL, retry=False)
    deadline = time.monotonic() + max_seconds

    def stop_when_late(step, agent):
        # The harness stops waiting, but it cannot stop a thread from spending.
        if time.monotonic() > deadline:
            agent.interrupt()

    agent = ToolCallingAgent(
        tools_from(search, fetch),
        model,
        instructions=INSTRUCTIONS,
        max_steps=MAX_STEPS,
        step_callbacks=[stop_when_late],
        verbosity_level=LogLevel.OFF,
    )
    try:
        result = agent.run(question, return_full_result=True)
    except AgentGenerationError as error:
        if isinstance(error.__cause__, OUTAGES):
            raise Down(f"{MODEL} gave {type(error.__cause__).__name__}") from error
        raise
    reply = {"markdown": str(result.output or "")}
    if usage := result.token_usage:
        usd = (usage.input_tokens * INPUT_PRICE + usage.output_tokens * OUTPUT_PRICE) / 1e6
        reply |= {"usd": usd, "tokens": usage.total_tokens}
    return reply


def tools_from(search_pages, fetch_page):
    @tool
    def search(query: str) -> str:
        """Search the sources. Gives the best passage of each matching page.

        Args:
            query: The words to look for.
        """
        return json.dumps(search_pages(query), ensure_ascii=False)

    @tool
    def fetch(url: str, offset: int = 0) -> str:
        """Read a page. Where there is more of it, next_offset says where to go on.

        Args:
            url: The page's address, as search gave it.
            offset: Where to start; 0 is the page's start.
        """
        return json.dumps(fetch_page(url, offset), ensure_ascii=False)

    return [search, fetch]
