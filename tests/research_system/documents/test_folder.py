import asyncio
import json
import os
import unicodedata
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from evals.reading import read_report
from research_system import Config, InputError, research
from research_system.documents import limits
from research_system.tools.corpus import load_corpus
from tests.research_system.documents.pdfs import pdf
from tests.support.paths import ROOT

FILES = {
    "vendors/Paylane (old) [价格] #1.md": "# Paylane\n\nPaylane charges a fee of 2.9%.",
    "vendors/eu/café.HTML": "<title>Boltpay</title><table><tr><th>Fee<td>1.5%</table>",
    "legal/terms.pdf": pdf("Corepay charges a fee of 3.4%."),
    "team_notes.txt": "Dynapay charges a fee of 0.7%.",
}


def ask(question, corpus=None, **options):
    return asyncio.run(research(question, Config(corpus=corpus), **options))


def test_each_document_is_a_page_at_its_path(write):
    pages = load_corpus(write(FILES)).pages.values()
    assert sorted((page.url, page.title, page.collection) for page in pages) == [
        ("legal/terms.pdf", "Terms", "legal"),
        ("team_notes.txt", "Team notes", ""),
        ("vendors/Paylane%20%28old%29%20%5B价格%5D%20%231.md", "Paylane", "vendors"),
        ("vendors/eu/café.HTML", "Boltpay", "vendors/eu"),
    ]


def test_the_hash_is_the_same_in_a_clone_on_another_system(write):
    clone = {
        unicodedata.normalize("NFD", name): text.replace("\n", "\r\n") if name[-1] == "d" else text
        for name, text in FILES.items()
    }
    litter = dict.fromkeys([".DS_Store", ".git/HEAD", "~$a.docx", "._a.md", "Thumbs.db"], "x")
    other = load_corpus(write(clone | litter, "clone"))
    assert (other.hash, other.unread) == (load_corpus(write(FILES)).hash, ())


@pytest.mark.parametrize(
    ("firm", "fee"),
    [("Paylane", "2.9%"), ("Boltpay", "1.5%"), ("Corepay", "3.4%"), ("Dynapay", "0.7%")],
)
def test_a_report_cites_a_document_by_a_link_that_leads_to_it(write, firm, fee):
    folder = write(FILES)
    markdown = ask(f"What is the fee of {firm}?", folder).markdown
    (claim,) = read_report(markdown).claims
    assert fee in claim.text and fee in load_corpus(folder).find(claim.urls[0]).text
    assert MarkdownIt().render(markdown).count("<a href") == 1


def test_each_file_that_gives_no_page_is_named_once_with_its_cause(write, caplog):
    bad = {
        "a.doc": "PK",
        "b.pdf": "%PDF-1.4",
        "c.txt": b"\xcf\xe0\xf0\xee",
        "d.md": "",
        ".e.md": "x",
    }
    folder = write(FILES | bad)
    (folder / "f.md").symlink_to(write({"private.md": "Not theirs."}, "home") / "private.md")
    os.mkfifo(folder / "g.txt")
    corpus = load_corpus(folder)
    load_corpus(folder)
    causes = ["hidden", ".docx", "damaged", "UTF-8", "no text", "out of the folder", "not a file"]
    assert len(corpus.pages) == len(FILES)
    for unread, cause in zip(corpus.unread, causes, strict=True):
        assert cause in unread.cause and caplog.text.count(str(unread)) == 1


def test_a_folder_with_nothing_to_read_is_refused(write):
    with pytest.raises(InputError, match=r"no document could be read.\n.*a\.doc: \.doc files"):
        load_corpus(write({"a.doc": "PK"}))


def test_documents_beside_a_corpus_jsonl_are_named(write):
    rows = json.dumps({"url": "u", "text": "t"})
    corpus = load_corpus(write({"corpus.jsonl": rows, "README.md": "Ours.", "fees.md": "2%"}))
    assert (list(corpus.pages), [entry.path.name for entry in corpus.unread]) == (
        ["u"],
        ["fees.md"],
    )


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("a.md", limits.PAGE_BYTES),
        ("a.html", limits.HTML_BYTES),
        ("a.pdf", limits.PDF_BYTES),
        ("corpus.jsonl", limits.CORPUS_BYTES),
    ],
)
def test_a_file_over_its_limit_is_refused_unopened(write, monkeypatch, name, limit):
    path = write({name: ""}) / name
    os.truncate(path, limit + 1)
    monkeypatch.delattr(Path, "open")
    with pytest.raises(InputError, match=f"{name}: .* over the limit of {limit // 10**6:,} MB"):
        load_corpus(path)


@pytest.mark.parametrize("length", [limits.PAGE_BYTES + 1, limits.ROW_CHARS])
def test_a_row_over_the_limit_is_refused_by_its_number(write, length):
    folder = write({"corpus.jsonl": '\n{"url": "u", "text": "' + "a" * length + '"}'})
    with pytest.raises(InputError, match=r"row 2: .* over the limit"):
        load_corpus(folder)


def test_the_docs_give_the_limits_that_hold():
    page = (ROOT / "docs/reference/documents.md").read_text(encoding="utf-8")
    sizes = limits.PAGE_BYTES, limits.HTML_BYTES, limits.PDF_BYTES, limits.CORPUS_BYTES
    assert all(f"| {size // limits.MB:,} MB" in page for size in sizes)
    assert f"{limits.PDF_PAGES:,} pages" in page


def test_an_attached_file_is_searched_alone_or_beside_the_corpus(write):
    file = write({"offer.md": "Zetapay charges a fee of 9.1%."}, "mail") / "offer.md"
    alone = ask("What is the fee of Zetapay?", files=[file])
    assert "9.1%" in alone.markdown and "generated" not in alone.markdown
    question = "What are the fees of Zetapay, Corepay and Paylane?"
    beside = ask(question, write(FILES), files=file, sources="legal")
    assert {finding.source_url for finding in beside.findings} == {"offer.md", "legal/terms.pdf"}


def test_attached_files_of_one_name_are_all_kept_and_leave_the_corpus_as_it_was(write):
    corpus = load_corpus(write({"a.md": "One fee."}))
    files = [write({"a.md": text}, name) / "a.md" for name, text in (("x", "Two"), ("y", "Ten"))]
    pages = corpus.with_files([*files, files[0]]).pages
    assert {url: page.text[:3] for url, page in pages.items()} == {
        "a.md": "One",
        "x/a.md": "Two",
        "y/a.md": "Ten",
    }
    assert list(corpus.pages) == ["a.md"] and not corpus.search("two", 1)


@pytest.mark.parametrize("name", ["a.docx", "b.pdf", "missing.md"])
def test_an_attached_file_that_cannot_be_read_stops_the_question(write, name):
    with pytest.raises(InputError, match=name):
        ask("What is the fee?", files=[write({"a.docx": "PK", "b.pdf": "%PDF"}) / name])
