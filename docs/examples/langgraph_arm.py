"""LangChain's agent, a LangGraph graph, as an arm on the suite's own search and fetch."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langsmith import tracing_context

MODEL = "gpt-6-luna"
PROMPT = """Research the question with the tools, and use nothing else that you know.
Answer with a Markdown report. End each statement with a link: ([source](URL))."""


def answer(question, search, fetch):
    agent = create_agent(ChatOpenAI(model=MODEL), [search, fetch], system_prompt=PROMPT)
    with tracing_context(enabled=False):  # Send nothing to LangSmith.
        state = agent.invoke({"messages": [("user", question)]}, {"recursion_limit": 30})
    return state["messages"][-1].text
