import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_system import InputError
from research_system.config import ToolsConfig
from research_system.text import count_tokens, to_json
from research_system.tools.corpus import Corpus, load_corpus
from research_system.tools.page import Page
from research_system.tools.passages import split_passages
from research_system.tools.toolbox import Toolbox
from research_system.trace import Trace
from tests.support import world

FILLER = "Nothing of note happened on that day. " * 30


def use(pages, tool, *arguments, **config):
    async def main():
        return await getattr(Toolbox(Corpus(pages), ToolsConfig(**config), Trace()), tool)(
            *arguments
        )

    return asyncio.run(main())


def test_a_hit_is_the_best_passage_of_its_page():
    page = world.page("Elm", f"{FILLER}\n\n## Fees\n\nA refund costs $3.\n\n## Other\n\n{FILLER}")
    [hit] = use([*world.PAGES, page], "search", "Elm refunds")["hits"]
    assert (hit["text"], hit["whole_page"]) == ("## Fees\n\nA refund costs $3.", False)


def test_search_ranks_by_rare_words_whatever_their_accents():
    hits = use(world.PAGES, "search", "home zurich", hits=2)["hits"]
    assert (len(hits), hits[0]["title"], hits[0]["whole_page"]) == (2, "About Birch", True)


@pytest.mark.parametrize("pages", [world.PAGES, [], [Page(url="u", text="")]])
@pytest.mark.parametrize("query", ["zelkova", "the of", "?!", "漢字"])
def test_a_query_that_matches_nothing_has_no_hits(pages, query):
    assert use(pages, "search", query) == {"hits": []}


def test_search_results_keep_to_their_limit():
    pages = [world.page(f"Elm{n}", FILLER) for n in range(9)]
    result = use(pages, "search", "note", result_tokens=200)
    assert result["hits"]
    assert count_tokens(to_json(result)) <= 200


@pytest.mark.parametrize("unit", ["Plain words. ", "漢字🙂", '"\\\n\x00', "x"])
def test_reading_on_gives_the_whole_page_in_pieces_within_the_limit(unit):
    page, offset, pieces = Page(url="u", text=unit * 900), 0, []
    while offset is not None:
        result = use([page], "fetch", "u", offset, result_tokens=200)
        assert count_tokens(to_json(result)) <= 200
        pieces.append(result["text"])
        offset = result["next_offset"]
    assert "".join(pieces) == page.text


def test_a_bad_fetch_tells_the_agent_why():
    assert use(world.PAGES, "fetch", "https://elm.example/", 0) == {"error": "no such page"}
    assert "ends at offset" in use(world.PAGES, "fetch", world.PAGES[0].url, 999)["error"]


def test_every_passage_of_a_long_table_has_its_header():
    rows = "\n".join(f"| Plan {n} | ${n} |" for n in range(200))
    passages = split_passages(f"| Plan | Fee |\n|---|---|\n{rows}")
    assert len(passages) > 3
    assert all(passage.startswith("| Plan | Fee |") for passage in passages)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([FILLER, "\n", "\r\n\r\n", "# Title", "漢" * 900, " ", "a."])))
def test_passages_lose_no_text(parts):
    text = "".join(parts)
    assert "".join("".join(split_passages(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ('{"url": "u"}', "row 1: text is missing"),
        ('{"url": "u", "text": ""}\n\n{"url": "u", "text": ""}', "row 3: url 'u' is also on row 1"),
        ('{"url": "u", "text": ""}\n{"url"', "row 2: invalid JSON"),
    ],
)
def test_a_broken_corpus_is_refused_with_its_row(tmp_path, text, cause):
    (tmp_path / "corpus.jsonl").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_corpus(tmp_path)


def test_a_corpus_that_changed_on_disk_is_read_again(tmp_path):
    before = load_corpus(world.write_corpus(tmp_path))
    assert load_corpus(world.write_corpus(tmp_path, world.PAGES[::-1])).hash == before.hash
    assert load_corpus(world.write_corpus(tmp_path, world.PAGES[1:])).hash != before.hash
