"""GPT Researcher as a `cmd:` arm, on the suite's own search. Its prompts ask for links."""

import asyncio
import sys
from datetime import date
from os import environ as env
from types import SimpleNamespace

import requests
from gpt_researcher import GPTResearcher, prompts, retrievers

MODEL, TODAY = "openai:gpt-6-luna", date(2027, 1, 1)  # A date that moves would defeat replay.
env.update(FAST_LLM=MODEL, SMART_LLM=MODEL, STRATEGIC_LLM=MODEL, COMPRESSION_THRESHOLD="0")
env.update(RETRIEVER="custom", RETRIEVER_ENDPOINT="unused", LANGSMITH_TRACING_V2="false")
env["TIKTOKEN_CACHE_DIR"] = f"{requests.__path__[0]}/../litellm/litellm_core_utils/tokenizers"
prompts.date = prompts.datetime = SimpleNamespace(today=lambda: TODAY, now=lambda zone: TODAY)


def search(self, max_results=5):  # A hit of 100 characters or fewer would be scraped.
    url, key = env["RESEARCH_TOOLS_URL"], {"Authorization": f"Bearer {env['RESEARCH_TOOLS_TOKEN']}"}
    hits = requests.post(f"{url}/search", json={"query": self.query}, headers=key).json()["hits"]
    return [{"url": h["url"], "body": f"{h['title']}\n\n{h['text']}".ljust(101)} for h in hits]


retrievers.CustomRetriever.search = search
sys.stdout = sys.stderr  # Only the report may go to stdout.
researcher, run = GPTResearcher(sys.stdin.read().strip(), verbose=False), asyncio.Runner().run
run(researcher.conduct_research())
print(run(researcher.write_report()), file=sys.__stdout__)
