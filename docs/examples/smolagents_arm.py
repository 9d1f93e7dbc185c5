"""smolagents' ToolCallingAgent as an arm, on the suite's own search and fetch."""

from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, models, tool

MODEL = "gpt-6-luna"
PROMPT = """Research the question with the tools, and use nothing else that you know.
Your final answer is a Markdown report. End each statement with a link: ([source](URL))."""
models.uuid = type("Fixed", (), {"uuid4": lambda: "call"})  # A random id would defeat replay.


def answer(question, search, fetch):
    @tool
    def search_pages(query: str) -> dict:
        """Search the sources. Gives the best passages of each matching page.
        Args:
            query: The words to look for."""
        return search(query)

    @tool
    def fetch_page(url: str, offset: int = 0) -> dict:
        """Read a page.
        Args:
            url: The page's address.
            offset: 0, or the last result's next_offset."""
        return fetch(url, offset)

    tools, model = [search_pages, fetch_page], OpenAIModel(MODEL)
    agent = ToolCallingAgent(tools, model, instructions=PROMPT, verbosity_level=LogLevel.OFF)
    return str(agent.run(question, max_steps=15))
