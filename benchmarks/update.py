"""What `ask --update` corrects and costs after a tenth of the cited pages change.

Run `./run python benchmarks/update.py`. The model is the embedded one, and the edits are made by
rule: in each quote of a changed page a figure or a name is replaced, or else the quote is deleted.
"""

import asyncio
import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evals.runs.preparation import prepare
from research_system import Config, Report
from research_system.models.catalog import open_endpoints
from research_system.pipeline.run import run
from research_system.pipeline.task import Resources, Task
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus

QUESTIONS = slice(75, 150)
CHANGED_SHARE, DELETED_SHARE = 0.1, 0.15
NEW_NAME = "Zorvane"
_FIGURE = re.compile(r"(?<![\w.,])(?!20\d\d\b)\d[\d,.]*\d(?!\w)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}(?=\.?$)")

Edits = dict[tuple[str, str], str]
"""From a URL and a quote to the new value in it, or to nothing if it was deleted."""


def edit(corpus: Corpus, reports: Sequence[Report], chance: random.Random) -> tuple[Corpus, Edits]:
    cited = sorted({(f.source_url, f.quote) for report in reports for f in report.findings})
    urls = sorted({url for url, _ in cited})
    chosen = set(chance.sample(urls, round(CHANGED_SHARE * len(urls))))
    pages, edits = dict(corpus.pages), {}
    for url, quote in (pair for pair in cited if pair[0] in chosen):
        found = _FIGURE.search(quote) or _NAME.search(quote)
        value = new = ""
        if "\n" in quote or "|" in quote or quote not in pages[url].text:
            continue
        if found and chance.random() > DELETED_SHARE:
            is_name = found[0].isalpha()
            value = NEW_NAME if is_name else f"{int(found[0][0]) % 9 + 1}{found[0][1:]}"
            new = quote[: found.start()] + value + quote[found.end() :]
        text = pages[url].text.replace(quote, new)
        pages[url] = type(pages[url])(**pages[url].model_dump() | {"text": text})
        edits[url, quote] = value
    return Corpus(pages.values()), edits


async def ask(
    question: str, config: Config, resources: Resources, earlier: Report | None = None
) -> Report:
    task = Task(question, config, resources)
    task.updates = earlier
    return await run(task, "auto")


def tally(before: Report, after: Report, edits: Edits, corpus: Corpus) -> Counter[str]:
    counts: Counter[str] = Counter()
    findings, now = (
        {f.finding_id: f for f in before.findings},
        {c.claim_id: c for c in after.claims},
    )
    for claim in before.claims:
        cited = [(findings[n].source_url, findings[n].quote) for n in claim.finding_ids]
        new = now.get(claim.claim_id)
        if all(quote in corpus.pages[url].text for url, quote in cited):
            counts.update(others=1, reworded=not new or new.text != claim.text)
        elif claim.kind == "fact" and cited[0] in edits:
            value = edits[cited[0]]
            is_right = new and value in new.text if value else not new or new.text != claim.text
            # Another page may say in the same words what was deleted from this one.
            urls = {f.source_url for f in after.findings if new and f.finding_id in new.finding_ids}
            counts.update(
                affected=1,
                corrected=bool(is_right or (urls and cited[0][0] not in urls and not value)),
            )
    return counts


async def measure(suite: str) -> bool:
    setup = prepare(suite, [])
    assert setup.suite.corpus
    config, questions = setup.config, [q.question for q in setup.suite.questions[QUESTIONS]]
    old = Resources(open_endpoints(config), Prompts(), setup.suite.corpus)
    reports = [report for q in questions if (report := await ask(q, config, old)).claims]
    corpus, edits = edit(old.corpus, reports, random.Random(0))
    changed, counts = replace(old, corpus=corpus), Counter[str]()
    costs = []
    for before in reports:
        after = await ask(before.question, config, changed, before)
        counts += tally(before, after, edits, corpus)
        if after.cost_usd:
            costs.append((after.cost_usd, (await ask(before.question, config, changed)).cost_usd))
    share = sum(update for update, _ in costs) / sum(anew for _, anew in costs)
    dear = sum(update > anew / 2 for update, anew in costs)
    print(
        f"{suite}: corrected {counts['corrected']} of {counts['affected']} affected claims, and"
        f" reworded {counts['reworded']} of {counts['others']} others. {len(costs)} of"
        f" {len(reports)} reports cost anything: {share:.0%} of new runs; {dear} cost over half."
    )
    is_corrected = counts["corrected"] >= 0.9 * counts["affected"]
    return is_corrected and not counts["reworded"] and share <= 0.5


if __name__ == "__main__":
    met = [asyncio.run(measure(suite)) for suite in ("release", "factbook")]
    sys.exit(not all(met))
