"""`research data check` on a user's folder."""

import asyncio
import json
from pathlib import Path

import pytest

from evals.curation.support import find_support
from evals.judges import Judgment, LexicalJudge
from evals.suites.question import Fact
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page

GUIDE = """Paylane charges 2.9% per card payment. Paylane is headquartered in Oslo.

Norvale charges 1.4% per card payment. Norvale is headquartered in Lima.

| Provider | Meeting hall capacity |
|---|---|
| Paylane | 585 |

Refunds are paid back to the original card."""
CORPUS = Corpus(
    [
        Page(url="guide", title="Payment providers side by side", text=GUIDE),
        Page(url="zh", title="青岚支付", text="青岚支付的手续费是2.9%。青岚支付的总部位于杭州。"),
    ]
)


@pytest.mark.parametrize(
    ("fact", "standing"),
    [
        ("Paylane charges 2.9% per card payment.", "supported"),
        ("Refunds are paid to the original card.", "supported"),
        ("青岚支付的总部位于杭州。", "supported"),
        ("Paylane seats 585 delegates.", "unsure"),
        ("Paylane charges 3.9% per card payment.", "unsupported"),
        ("Paylane charges 1.4% per card payment.", "unsupported"),
        ("Norvale is headquartered in Oslo.", "unsupported"),
        ("Paylane is not headquartered in Oslo.", "unsupported"),
        ("Paylane offers a free lunch to its staff.", "unsupported"),
        ("青岚支付的手续费是3.9%。", "unsupported"),
        ("Zebras sleep upright.", "unsupported"),
    ],
)
def test_a_plain_sentence_needs_a_page_that_says_it(fact, standing):
    [found] = asyncio.run(find_support([Fact(text=fact)], CORPUS, LexicalJudge()))
    assert found.standing == standing


def test_a_judge_that_fails_neither_passes_a_fact_nor_condemns_it():
    class Down:
        name = "down"

        async def coverage(self, items):
            return [Judgment(None, None, "timed out")] * len(items)

    [found] = asyncio.run(find_support([Fact(text="Paylane is in Oslo.")], CORPUS, Down()))
    assert (found.standing, found.reason) == ("unjudged", "timed out")


def test_every_problem_is_named_with_its_place(cli):
    Path("s/documents").mkdir(parents=True)
    Path("s/documents/guide.md").write_text(GUIDE)
    sound = "id,question,kind,facts\na,Where?,narrow,Norvale is headquartered in Lima.\n"
    Path("s/questions.csv").write_text(sound)
    assert cli("data", "check", "s")[0] == 0

    Path("s/documents/scan.pdf").write_text("damaged")
    rows = "b,Fee?,,Norvale charges 9% per card payment.\na,B?\nb,C?\na,D?\n"
    Path("s/questions.csv").write_text(sound + rows)
    code, out, _ = cli("data", "check", "s", "--json")
    first, second, unread, fact = json.loads(out)[0]["problems"]
    assert code == 1
    assert "questions.csv, rows 2, 4, 6: duplicate id 'a'" in first
    assert "questions.csv, rows 3, 5: duplicate id 'b'" in second
    assert unread.startswith("s/documents/scan.pdf: ")
    assert 'row 3, question b: no page supports "Norvale charges 9% per card payment."' in fact


def test_pages_from_a_spreadsheet_keep_their_keys_and_a_local_date_is_noted(cli):
    Path("s").mkdir()
    Path("s/questions.csv").write_text("id,question,kind,facts\nq,Where?,narrow,Acme is in Oslo.")
    pages = [
        {"URL": url, "Title": "Acme", "Text": "Acme is in Oslo.", "Date": date}
        for url, date in (("iso", "2026-03-01"), ("local", "01/03/2026"), ("undated", ""))
    ]
    Path("s/corpus.jsonl").write_text("\n".join(map(json.dumps, pages)))
    code, out, _ = cli("data", "check", "s", "--json")
    [note] = json.loads(out)[0]["notes"]
    assert code == 0 and note.startswith("a date not written") and note.endswith(": local.")
