"""The `scholarqa` suite: researchers' questions and criteria, over the passages they quoted."""

import json
from collections import defaultdict
from textwrap import shorten

from evals.suites.public import public_file
from evals.suites.question import Criterion, Question
from evals.suites.suite import Suite, make_suite
from research_system.files import digest, read_text
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page

_NOTE = (
    "Questions, criteria and quoted passages from ScholarQABench, by its authors and experts"
    " (ODC-BY). The corpus is only those passages, so search is easier than in the literature."
)
_TITLE_CHARS = 70


def load() -> Suite:
    """A question that two researchers worked on has the criteria of both."""
    criteria: defaultdict[str, list[Criterion]] = defaultdict(list)
    passages: set[str] = set()
    for row in json.loads(read_text(public_file("scholarqa/test_configs_snippets.json"))):
        for given in row["metric_config"]["config"]["other_properties"]:
            criterion = Criterion(text=given["criterion"], weight=round(given["weight"], 6))
            criteria[row["initial_prompt"]].append(criterion)
            passages.update(filter(None, map(str.strip, given["evidence"])))
    questions = (
        Question(id=f"sqa-{number:03}", question=asked, criteria=tuple(own))
        for number, (asked, own) in enumerate(criteria.items(), start=1)
    )
    # Neither address nor title says which question a passage was quoted for.
    pages = (
        Page(
            url=f"https://scholarqa.example/{digest(text)[:10]}",
            title=shorten(text, _TITLE_CHARS, placeholder="…"),
            text=text,
        )
        for text in passages
    )
    return make_suite("scholarqa", _NOTE, questions, Corpus(pages))
