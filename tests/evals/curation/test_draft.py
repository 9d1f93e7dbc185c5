"""`research draft`, with the embedded model and with a scripted one."""

import csv
import json
import re
from pathlib import Path

import pytest

from evals.suites import load_suite
from tests.support.cli import research
from tests.support.openai_server import OpenAIServer, completion, error

FIRMS = [
    "Alder",
    "Birch",
    "Cedar",
    "Dogwood",
    "Elder",
    "Fennel",
    "Gorse",
    "Hazel",
    "Ivy",
    "Juniper",
]
FIELDS = {"Monthly fee": "£{}", "Seats": "{}0", "Notice period": "{} days", "Storage": "{} GB"}


@pytest.fixture(autouse=True)
def documents():
    Path("docs").mkdir()
    for at, firm in enumerate(FIRMS):
        fields = list(FIELDS.items())[: 3 + at % 2]
        lines = [
            f"{label}: {form.format(11 + 7 * at + n)}" for n, (label, form) in enumerate(fields)
        ]
        Path(f"docs/{firm}.md").write_text("\n\n".join([f"# {firm}", *lines]))


def draft(*flags, questions=20):
    return research("draft", "docs", "--out=suite", f"--questions={questions}", "--json", *flags)


def sheet():
    return list(csv.DictReader(Path("suite/questions.csv").open(encoding="utf-8-sig", newline="")))


def test_documents_give_a_verdict_with_no_key_and_no_file_edited():
    research("init", "suite")
    got = draft(questions=13).json
    assert got["shapes"] == {"narrow": 5, "broad": 4, "chained": 2, "unanswerable": 2}
    assert got["documents_used"] >= len(FIRMS) - 1
    suite = load_suite("suite")
    assert "model-written" in suite.note and not suite.corpus.generated
    assert sorted(suite.corpus.pages) == [f"{firm}.md" for firm in FIRMS]
    for row, question in zip(sheet(), suite.questions, strict=True):
        for quote, fact in zip(row["quotes"].split("\n"), question.facts, strict=True):
            assert quote in suite.corpus.pages[fact.sources[0]].text
        for part in question.unanswerable:
            assert "Storage" not in suite.corpus.pages[f"{part.split()[-1]}.md"].text
    assert research("data", "check", "suite").code == 0
    research("run", "--suite=suite", "--repeats=1", "--out=run")
    research("gate", "--baseline=suite/baseline", "--candidate=run", "--accept")
    got = research("gate", "--baseline=suite/baseline", "--max-usd=0.0001", "--json")
    assert got.json["verdict"] == "block"


def test_a_draft_that_falls_short_says_why():
    got = draft(questions=500).json
    assert 13 < got["questions"] < 35 and "labelled values" in got["shortfall"]
    assert got["dropped"]["as duplicates"] > 0
    Path("prose").mkdir()
    Path("prose/a.md").write_text("It rained all day, and nobody came.")
    got = research("draft", "prose", "--out=other")
    assert got.code == 2 and "--model" in got.err


def test_no_edit_and_no_document_of_the_user_is_lost():
    draft(questions=5)
    assert draft(questions=8).json["questions"] == 8
    with Path("suite/questions.csv").open("a") as file:
        file.write("mine,Why?,narrow\n")
    assert "your edits" in draft().err and sheet()[-1]["id"] == "mine"
    Path("theirs/documents").mkdir(parents=True)
    Path("theirs/documents/Alder.md").write_text("Mine.")
    assert "other documents" in research("draft", "docs", "--out=theirs").err
    assert Path("theirs/documents/Alder.md").read_text() == "Mine."


def test_the_suites_documents_follow_their_source_unless_they_were_edited():
    draft(questions=5)
    Path("suite/documents/Alder.md").write_text("Corrected.")
    Path("docs/Birch.md").write_text("Newer.")
    Path("docs/Cedar.md").unlink()
    assert "Alder.md was changed in the suite" in draft(questions=5).err
    pages = load_suite("suite").corpus.pages
    assert (pages["Alder.md"].text, pages["Birch.md"].text) == ("Corrected.", "Newer.")
    assert "Cedar.md" not in pages


class Model:
    """Asks for the first labelled value of its excerpts, and spoils some firms' questions."""

    def __init__(self, **faults):
        self.faults = faults

    def __call__(self, body):
        asked = json.loads(body["messages"][1]["content"])
        if "wanted" in asked:
            return completion({"quote": ""})
        if "question" in asked:
            knows = self.faults.get("known", "?!") in asked["question"]
            return completion({"answer": "It is £11." if knows else "I do not know."})
        firm, text = asked["excerpts"][0]["title"], asked["excerpts"][0]["text"]
        if "Choose one specific detail" not in body["messages"][0]["content"]:
            return completion({"facts": [], "question": "", "unanswerable": ""})
        quote, fee = re.search(r"Monthly fee: (\S+)", text).group(0, 1)
        fact = {"quote": quote, "answer": fee, "fact": f"The monthly fee of {firm} is {fee}."}
        question = f"What is the monthly fee of {firm}?"
        match next((fault for fault, of in self.faults.items() if of == firm), None):
            case "misquoted":
                fact["quote"] = f"It costs {fee}."
            case "false":
                fact |= {"answer": "£999", "fact": f"The monthly fee of {firm} is £999."}
            case "told":
                question = f"Is the monthly fee of {firm} {fee}?"
            case "vague":
                question = "What fee does the excerpt name?"
            case "formula":
                question = f"=1+1 {question}"
        return completion(fact | {"question": question})


def by(server, *flags, **more):
    settings = [
        f"--set=model.{key}={value}"
        for key, value in server.model(max_retries=0, max_repairs=0).items()
    ]
    return draft(*settings, "--judge=lexical", *flags, **more)


def test_each_kind_of_bad_question_is_dropped_and_counted():
    faults = {"known": "Alder", "misquoted": "Birch", "false": "Cedar", "told": "Dogwood"}
    with OpenAIServer(Model(**faults, vague="Elder", formula="Ivy")) as server:
        got = by(server).json
    del got["dropped"]["where the model found nothing to ask"]
    assert got["dropped"] == {
        "answered without the documents": 1,
        "with a quote that is not in its source": 1,
        "with a fact that its quote does not support": 1,
        "giving an answer away": 1,
        "not clear without the excerpt": 1,
    }
    assert sorted(row["fact_sources"] for row in sheet()) == [f"{f}.md" for f in FIRMS[5:]]
    assert not any(cell.startswith("=") for row in sheet() for cell in row.values())


def test_a_draft_stays_under_its_cap_and_resumes_without_paying_twice():
    with OpenAIServer(Model()) as server:
        whole, calls = by(server, questions=10).json, len(server.requests)
    Path("suite").rename("whole")
    with OpenAIServer(lambda body: error(503)) as server:
        assert "keeps failing" in by(server, questions=10).err
    paid = sum(
        json.loads(row).get("usd", 0)
        for row in Path("suite/draft.jsonl").read_text().split("\n")
        if row
    )
    with OpenAIServer(Model()) as server:
        cap = paid + whole["usd"] / 2 + 0.01
        first = by(server, f"--max-total-usd={cap}", questions=10).json
        assert first["usd"] <= cap and 0 < first["questions"] < 10 and "cap" in first["shortfall"]
        assert by(server, questions=10).json["questions"] == 10
        assert len(server.requests) <= calls + 8
    assert Path("suite/questions.csv").read_bytes() == Path("whole/questions.csv").read_bytes()
