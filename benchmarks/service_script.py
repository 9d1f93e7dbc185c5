"""What the model and the web of `benchmarks.service` say, and how long a task must take.

All of it is generated. Each agent searches five times, reads four pages that no other reads, and
quotes each from the text that it was shown. No reply depends on an earlier call to the script.
"""

import json
import random
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

STEPS = 10
PAGES = 4
SEARCHES = 5
WORKERS = 4
SITES = WORKERS * PAGES
TOOL_SHARE = 0.25
"""Of a step that has a tool. The model takes the rest, or all of a step that has none."""

_RESULTS = 20
_SUBJECT = re.compile(r"Plant \d+-\d+")
_FACT = re.compile(r"The (output in \d+) of (Plant \d+-\d+) was [\d,]+ tonnes\.")
_WORDS = """the of and in to a for with that its was by from on as at which after regional annual
    company production board report market supply contract capacity investment staff quarter
    demand energy process customers announced reported increased expected completed remained
    several further industrial materials maintenance agreement exports""".split()  # noqa: SIM905

Call = tuple[str, dict[str, Any]]


class Job(NamedTuple):
    """One task. Every fifth is for a single agent."""

    number: int

    @property
    def agents(self) -> int:
        return 1 if self.number % 5 == 4 else WORKERS

    @property
    def question(self) -> str:
        plants = ", ".join(f"Plant {self.number}-{n}" for n in range(self.agents))
        return f"How has the yearly output of {plants} changed, and what do the sources say of why?"

    @property
    def stages(self) -> int:
        """Triage, synthesis and verification, and a plan where there are workers."""
        return 3 + (self.agents > 1)

    @property
    def calls(self) -> dict[str, int]:
        return {
            "model": self.stages + self.agents * STEPS,
            "search": self.agents * SEARCHES,
            "page": self.agents * PAGES,
        }

    def critical_path(self, step_seconds: float) -> float:
        return (self.stages + STEPS) * step_seconds


def stage_reply(stage: str, payload: Mapping[str, Any]) -> dict[str, Any]:
    if stage in ("triage", "plan"):
        texts = (f"Find the yearly output of {s}." for s in _SUBJECT.findall(payload["question"]))
        return {"steps": [{"id": n, "text": text} for n, text in enumerate(texts, start=1)]}
    if stage == "verify":
        checks = [
            {"id": claim["id"], "supported": claim["claim"] == claim["quotes"][0]["quote"]}
            for claim in payload["claims"]
        ]
        return {"checks": checks}
    if stage == "gaps":
        return {"follow_ups": []}
    claims = [
        {"section": f["topic"].partition(":")[0], "text": f["claim"], "finding_ids": [f["id"]]}
        for f in payload["findings"]
    ]
    return {"claims": claims, "unanswered": []}


def agent_reply(question: str, step: int, last_result: Mapping[str, Any]) -> list[Call]:
    """`step` counts from 1."""
    subject = _SUBJECT.findall(question)[0]
    calls: list[Call] = []
    if fact := _FACT.search(last_result.get("text", "")):
        finding = {"topic": f"{subject}: {fact[1]}", "claim": fact[0], "quote": fact[0]}
        calls.append(("note", {"findings": [finding | {"url": last_result["url"]}]}))
    if step >= STEPS:
        return [*calls, ("finish", {"answer": [f"The output of {subject} varied."], "gaps": []})]
    if hits := last_result.get("hits"):
        return [("fetch", {"url": hits[0]["url"], "offset": 0})]
    return [*calls, ("search", {"query": f"{subject} yearly output {2020 + step // 2}"})]


def search_results(query: str, sites: Sequence[str]) -> list[dict[str, object]]:
    """As SearXNG gives them. Each page that a task reads is on a site of its own."""
    _, plant, *_, year = query.split()
    first = int(plant.partition("-")[2]) * PAGES + int(year)
    snippets = random.Random(query).sample(_paragraphs(), _RESULTS)
    return [
        {
            "url": f"{sites[(first + rank) % len(sites)]}/plants/{plant}/{year}/{rank}",
            "title": f"Plant {plant} in {year}",
            "content": snippet[:400],
            "publishedDate": f"{year}-12-31T00:00:00",
            "engine": "generated",
            "score": 1 / (rank + 1),
        }
        for rank, snippet in enumerate(snippets)
    ]


def page(plant: str, year: str) -> str:
    """About 60 kB: an article of 2,000 words with a table, among menus, styles and scripts."""
    chance = random.Random(plant + year)
    fact = f"The output in {year} of Plant {plant} was {chance.randrange(10**4, 10**6):,} tonnes."
    texts = chance.sample(_paragraphs(), 24)
    texts[2] += f" {fact}"
    parts = [f"<p>{text}</p>" for text in texts]
    for at in range(20, 0, -4):
        parts.insert(at, f"<h2>{chance.choice(texts)[:30]}</h2>")
    rows = "".join(f"<tr><td>{n}</td><td>{chance.randrange(999)}</td></tr>" for n in range(1, 13))
    head, menu = _furniture()
    return (
        f"<!doctype html><html lang=en><head><title>Plant {plant} in {year}</title>{head}</head>"
        f"<body><header><nav>{menu}</nav></header><main><article><h1>Plant {plant}</h1>"
        f"{''.join(parts)}<table><tr><th>Month</th><th>Orders</th></tr>{rows}</table>"
        f"</article></main><footer>{menu}</footer></body></html>"
    )


@cache
def _paragraphs() -> list[str]:
    chance = random.Random(0)
    sentences = [" ".join(chance.choices(_WORDS, k=17)).capitalize() + "." for _ in range(2_000)]
    return [" ".join(chance.sample(sentences, 5)) for _ in range(1_000)]


@cache
def _furniture() -> tuple[str, str]:
    styles = "".join(f".c{n}{{margin:{n}px;color:#{n:06x}}}" for n in range(400))
    state = json.dumps(_paragraphs()[:45])
    links = "".join(f'<li class="item"><a href="/{word}">{word}</a></li>' for word in _WORDS)
    return f"<style>{styles}</style><script>var state = {state}</script>", f"<ul>{links}</ul>"
