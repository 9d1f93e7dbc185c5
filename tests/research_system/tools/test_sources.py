import asyncio
import json

import pytest

from research_system import Config, InputError, research
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.sources import allows


@pytest.mark.parametrize(
    ("source", "url", "collection", "allowed"),
    [
        ("acme.example", "https://docs.ACME.example.:8443/a", "", True),
        ("https://acme.example/", "http://acme.example", "", True),
        ("*.acme.example", "https://a.acme.example/", "", True),
        ("例え.example", "https://xn--r8jz45g.example/", "", True),
        (".gov", "https://data.gov/", "", True),
        ("acme.example/docs", "https://acme.example/docs/fees", "", True),
        ("acme.example/docs", "https://acme.example/docs/../blog", "", False),
        ("acme.example/docs", "https://acme.example/docsets", "", False),
        ("acme.example:81", "http://acme.example/", "", False),
        ("acme.example", "https://notacme.example/", "", False),
        ("acme.example", "https://acme.example.other.example/", "", False),
        ("acme.example", "https://acme.example@other.example/", "", False),
        ("acme.example", "https://other.example\\@acme.example/", "", False),
        ("acme.example", "http://[", "", False),
        ("legal", "https://firm.legal/", "", False),
        ("Legal/", "https://other.example/", "legal/eu", True),
        ("legal", "legal-old/a.md", "legal-old", False),
        ("legal\\Q3 plan.md", "legal/Q3%20plan.md", "legal", True),
        ("/", "a.md", "", False),
    ],
)
def test_what_a_source_lets_in(source, url, collection, allowed):
    assert allows([source], url, collection) is allowed


def test_a_page_of_the_source_is_found_however_many_others_rank_above_it():
    pages = [Page(url=f"https://blog.example/{n}", text="fee fee fee") for n in range(30)]
    corpus = Corpus([*pages, Page(url="terms", text="The fee is due in May.", collection="legal")])
    legal = corpus.within(["legal"])
    assert [hit.page.url for hit in legal.search("fee", 5)] == list(legal.pages) == ["terms"]
    assert legal.find(pages[0].url) is None and len(corpus.search("fee", 5)) == 5
    with pytest.raises(InputError, match=r'no page is in "legl".* legal, blog\.example'):
        corpus.within(["legal", "legl"])


def test_workers_keep_to_the_sources(tmp_path):
    rows = [
        {"url": f"https://{site}.example/{firm}", "text": f"{firm} charges a fee of {fee}%."}
        for firm in ("Acme", "Bolt", "Core")
        for site, fee in (("rumours", 9), ("filings", 2))
    ]
    (corpus := tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    question = "What are the fees of Acme, Bolt and Core?"
    report = asyncio.run(research(question, Config(corpus=corpus), sources=["filings.example"]))
    assert report.mode == "multi" and len(report.findings) == 3
    assert "rumours" not in report.model_dump_json()
