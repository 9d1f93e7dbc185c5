"""Weights of names, several passages, search in a page, and dense retrieval."""

import asyncio

import numpy as np
import pytest

from research_system import Config
from research_system.tools import dense
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.toolbox import open_toolbox
from research_system.trace import Trace

FILLER = "\n\n".join(f"Paragraph {n} says little, and at some length." * 9 for n in range(12))


def profile(name, neighbour, people):
    text = (
        f"## History\n\n{neighbour} and the population of {neighbour} grew.\n\n{FILLER}\n\n"
        f"## People\n\n- Population: {people}\n\n{FILLER}\n\n- Rainfall: heavy"
    )
    return Page(url=name, title=name, text=text)


PAGES = [profile("Orn", "South Orn", "5,100"), profile("South Orn", "Orn", "870")]


def use(tool, *arguments):
    async def call():
        trace = Trace()
        tools = open_toolbox(Config(), Corpus(PAGES), trace)
        return await getattr(tools, tool)(*arguments), trace.spans[0].details

    return asyncio.run(call())


@pytest.mark.parametrize(("name", "people"), [("Orn", "5,100"), ("South Orn", "870")])
def test_a_title_and_a_label_beat_a_mention(name, people):
    hit = use("search", f"{name} population")[0]["hits"][0]
    assert hit["url"] == name and people in hit["text"] and "…" not in hit["text"]


def test_a_hit_has_a_passage_for_each_thing_asked_each_under_its_heading():
    result, traced = use("search", "Orn population rainfall")
    passages = result["hits"][0]["text"].split("\n\n…\n\n")
    assert len(passages) == 2 and all(text.startswith("## People") for text in passages)
    seen = " ".join(PAGES[0].text[start:end] for start, end in traced["shown"][0])
    assert "5,100" in seen and "heavy" in seen and "grew" not in seen


def test_find_goes_to_a_word_by_its_start_and_else_gives_the_outline():
    assert use("find", "Orn", "rain")[0]["text"].endswith("- Rainfall: heavy")
    outline = use("find", "Orn", "")[0]["outline"]
    assert outline == use("fetch", "Orn", 0)[0]["outline"]
    assert use("fetch", "Orn", outline[1][1])[0]["text"].startswith("## People")


class Meanings:
    """Knows only that cars are automobiles."""

    def __init__(self):
        self.embedded = []

    def encode_query(self, text, **_):
        return np.eye(2)[int("car" in text or "automobile" in text)]

    def encode_document(self, texts, **_):
        self.embedded += texts
        return np.array([self.encode_query(text) for text in texts])


def test_dense_retrieval_finds_other_words_and_embeds_a_passage_once(monkeypatch, tmp_path):
    monkeypatch.setenv("RESEARCH_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(dense, "_load", lambda name, model=Meanings(): model)  # noqa: B008
    pages = [Page(url="a", text="Tea is sold."), Page(url="b", text="An automobile.")]
    assert not Corpus(pages).search("cars", 1)
    assert Corpus(pages, origin=tmp_path).search("cars", 1, embeddings="m")[0].page.url == "b"
    later = Corpus([*pages, Page(url="c", text="Rain.")], origin=tmp_path)
    assert [hit.page.url for hit in later.within(["a"]).search("cars", 5, embeddings="m")] == ["a"]
    embedded = [text.strip() for text in dense._load("m").embedded if text != dense._PROBE]
    assert embedded == ["Tea is sold.", "An automobile.", "Rain."]
