"""The `musique` suite: chained questions that people wrote, over Wikipedia paragraphs."""

import json
import re
from collections import Counter
from typing import Any
from urllib.parse import quote

from evals.suites.groups import grouped
from evals.suites.public import public_file
from evals.suites.question import Fact, HumanStep, Question
from evals.suites.suite import Suite, make_suite
from research_system.files import read_text
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page

_NOTE = "Questions, steps and Wikipedia paragraphs from MuSiQue, by its authors (CC BY 4.0)."
_EARLIER = re.compile(r"#(\d)\b")
# Shorter aliases are codes, such as "NO" for Norway, which any text may hold by chance.
_MIN_ALIAS_CHARS = 4


def load() -> Suite:
    pages = _pages()
    urls = {(page.title, page.text): page.url for page in pages}
    rows = json.loads(read_text(public_file("musique/musique_train.json")))
    hops = [[step["id"] for step in row["question_decomposition"]] for row in rows]
    questions = grouped([_question(row, urls) for row in rows], hops)
    return make_suite("musique", _NOTE, questions, Corpus(pages))


def _pages() -> list[Page]:
    seen: Counter[str] = Counter()
    pages = []
    for row in json.loads(read_text(public_file("musique/musique_train_corpus.json"))):
        slug = quote(row["title"].replace(" ", "_"), safe="")
        seen[slug] += 1
        url = f"https://musique.example/{slug}/{seen[slug]}"
        pages.append(Page(url=url, title=row["title"], text=row["text"]))
    return pages


def _question(row: dict[str, Any], urls: dict[tuple[str, str], str]) -> Question:
    steps = row["question_decomposition"]
    answers = [step["answer"] for step in steps]
    paragraphs = {paragraph["idx"]: paragraph for paragraph in row["paragraphs"]}
    facts, human_steps = [], []
    for number, step in enumerate(steps, start=1):
        support = paragraphs[step["paragraph_support_idx"]]
        aliases = row["answer_aliases"] if number == len(steps) else []
        values = [step["answer"], *(a for a in aliases if len(a) >= _MIN_ALIAS_CHARS)]
        url = urls[support["title"], support["paragraph_text"]]
        facts.append(_fact(step["question"], answers, values, support["title"], url))
        earlier = sorted({int(k) for k in _EARLIER.findall(step["question"])})
        text = _EARLIER.sub("", step["question"]).replace(">>", "")
        human_steps.append(
            HumanStep(id=number, text=" ".join(text.split()), depends_on=tuple(earlier))
        )
    return Question(
        id=row["id"],
        question=row["question"],
        kind="narrow",
        facts=tuple(facts),
        human_steps=tuple(human_steps),
    )


def _fact(step: str, answers: list[str], values: list[str], title: str, url: str) -> Fact:
    earlier = [answers[int(k) - 1] for k in _EARLIER.findall(step)]
    asked = _EARLIER.sub(lambda match: answers[int(match[1]) - 1], step)
    subject, is_triple, relation = (part.strip() for part in asked.partition(">>"))
    if is_triple:
        text = f"{subject}, {relation}: {values[0]}"
    else:
        text, subject = f"{asked.rstrip(' ?')}? {values[0]}", earlier[0] if earlier else title
    subject = _bare(subject)
    # "Elmton, Ohio" is "Elmton" in running text.
    short = subject.partition(", ")[0]
    return Fact(
        text=text,
        subject=subject,
        aliases=(short,) if short != subject else (),
        values=tuple(dict.fromkeys([*values, *map(_bare, values)])),
        sources=(url,),
    )


def _bare(answer: str) -> str:
    """An answer without the words that only fit it to its question: "in Oslo" is "Oslo"."""
    return re.sub(r"^(?:[Tt]he|in) ", "", answer)
