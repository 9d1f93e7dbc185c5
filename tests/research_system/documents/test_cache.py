import os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from research_system.documents import cache as store
from research_system.documents import folder as reading
from research_system.tools import corpus as corpora
from tests.research_system.documents.pdfs import pdf

FILES = {"a.md": "Acme sells tea.", "b.pdf": pdf("Bolt sells rye."), "c.md": "星河卖茶。"}


@pytest.fixture
def start(write, monkeypatch):
    """Search as a new process would. Gives the hits, and how many indexes and texts were made."""
    folder = write(FILES)
    build, extract = Mock(wraps=corpora.build_index), Mock(wraps=reading.extract)
    monkeypatch.setattr(corpora, "build_index", build)
    monkeypatch.setattr(reading, "extract", extract)

    def start(query="rye 茶"):
        corpora._read.cache_clear()
        build.reset_mock(), extract.reset_mock()
        hits = sorted(hit.page.url for hit in corpora.load_corpus(folder).search(query, 5))
        return hits, build.call_count, sum(c.args[1] == "pdf" for c in extract.call_args_list)

    return start


def test_the_second_start_neither_extracts_nor_indexes_and_the_folder_is_untouched(start, write):
    assert [start(), start()] == [(["b.pdf", "c.md"], 1, 1), (["b.pdf", "c.md"], 0, 0)]
    assert sorted(path.name for path in write({}).iterdir()) == list(FILES)


def test_an_edit_that_keeps_size_and_time_is_seen_and_replaces_the_old_entry(start, write, cache):
    start()
    path = write({}) / "b.pdf"
    before = path.stat()
    path.write_bytes(pdf("Bolt sells oat."))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert start("oat") == (["b.pdf"], 1, 1)
    assert len(list(cache.rglob("*.*"))) == 2


def test_an_edit_to_the_code_makes_everything_again(start, write, monkeypatch):
    for code in ("PASSAGE_TOKENS = 160", "PASSAGE_TOKENS = 161"):
        package = write({"tools/passages.py": code}, "package")
        monkeypatch.setattr(store, "_CODE", store.source_digest(package))
        assert start()[1:] == (1, 1)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data.replace(b"rye", b"rxe")],
)
def test_a_damaged_entry_is_made_again(start, cache, damage):
    first = start()
    for entry in cache.rglob("*.npz"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert start() == first and start()[1:] == (0, 0)


def test_a_cache_that_cannot_be_written_is_a_warning(start, cache, caplog):
    cache.write_text("A file stands in the way.")
    assert start()[0] == ["b.pdf", "c.md"] and caplog.text.count("RESEARCH_CACHE_DIR") == 1


def test_of_writers_at_once_one_wins_whole(tmp_path):
    def write_and_read(number):
        store.store(tmp_path, "index", "content", {"a": np.full(200_000, number)})
        return len(np.unique(store.load(tmp_path, "index", "content")["a"]))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(write_and_read, range(16))) == {1}
