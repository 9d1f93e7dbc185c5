"""Questions as people keep them."""

import csv
import io
import json

import openpyxl
import pytest

from evals.suites import load_suite, sheet
from research_system import InputError

FACTS = ["Zoë’s café charges 2.9%, at most.", "Zoë opened it in 1999."]
QUESTIONS = [
    {"id": "007", "question": "What, and when?", "kind": "broad", "facts": FACTS, "group": "a"},
    {"id": "7", "question": "Who?", "unanswerable": ["who", "why"], "forbidden": ["Al did."]},
]
HEADER = ["id", "question", "kind", "facts", "group", "unanswerable", "forbidden"]


def grid(join="\n".join, header=HEADER, empty=""):
    cells = [[question.get(name, empty) for name in HEADER] for question in QUESTIONS]
    return [header, *([join(c) if isinstance(c, list) else c for c in row] for row in cells)]


def text(rows, delimiter=","):
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    return out.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def load(folder, name, content):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_suite(str(folder))


WORDY = ["Question ID", " QUESTION ", "Kind:", "Facts (one a line)", *HEADER[4:]]
SAVED = {
    "plain": ("questions.csv", text(grid())),
    "bars": ("questions.csv", text(grid(" | ".join))),
    "bullets": ("questions.csv", text(grid(lambda items: "• " + "\r\n\r\n• ".join(items)))),
    "from pandas": ("questions.csv", text(grid(repr))),
    "dashes for nothing": ("questions.csv", text(grid(empty="-"))),
    "wordy header": ("Questions.CSV", text(grid(header=WORDY))),
    "semicolons": ("questions.csv", "\ufeffsep=;\r\nOur questions\r\n;;\r\n" + text(grid(), ";")),
    "unicode text": ("questions.txt", text(grid(), "\t").encode("utf-16")),
    "short rows": ("questions.csv", text(grid()).replace(",a,,", ",a")),
    "a column a fact": (
        "questions.csv",
        text(
            [
                ["Fact 1", "Fact 2", "Owner", *HEADER[:3], *HEADER[4:]],
                [*FACTS, "Jo", "007", "What, and when?", "Broad", "a"],
                ["", "", "Al", "7", "Who?", "", "", "who|why", "Al did."],
            ]
        ),
    ),
    "excel": ("questions.xlsx", workbook([["Our questions"], [], *grid("_x000D_\n".join)])),
    "json": ("questions.json", json.dumps({"questions": QUESTIONS}, indent=2)),
}


@pytest.mark.parametrize("how", SAVED)
def test_the_same_questions_are_the_same_suite_however_they_are_saved(tmp_path, how):
    clean = load(tmp_path / "a", "questions.jsonl", "\n".join(map(json.dumps, QUESTIONS)))
    suite = load(tmp_path / "b", *SAVED[how])
    assert [fact.text for fact in suite.questions[0].facts] == FACTS
    assert (suite.questions, suite.hash) == (clean.questions, clean.hash)


def test_a_fact_in_a_json_list_is_never_split(tmp_path):
    row = {"id": 1, "question": "What?", "facts": ["- a | b"]}
    assert load(tmp_path, "questions.json", json.dumps(row)).questions[0].facts[0].text == "- a | b"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(grid()).encode("cp1252"), "row 2: the text is not UTF-8; .*CSV UTF-8"),
        ("question\nWho?", "there is no id column"),
        ("id,question,facts\n1,Who?,a\n,,b", "row 3: id is empty; .* facts in one cell"),
        ("id,question\n1,Who?\n\n1,Why?", "row 4: id '1' is also on row 2"),
        ("id,question\n1.23457E+15,Who?", "row 2: .*a spreadsheet has rounded it"),
        ("id,question,kind\n1,Who?,wide", "row 2: kind is 'wide'"),
        ("id,question,Expected facts\n1,Who?,a", 'name it "facts"'),
        ("id,question,facts\n1,Who?,#NAME?", "row 2: facts is '#NAME\\?'; .*formula"),
        ("id,question,unanswerable\n1,Who?,FALSE", "row 2: unanswerable is 'FALSE'; .*no flag"),
        ("id,question,facts\n1,Who, and why?,a", "row 2: 4 cells"),
        ("id,question\n1," + "a" * 8_001, "row 2: question .*at most 8000 characters"),
        ("id,question,facts\n1,Who?," + "a" * 8_001, "row 2: .*8,001 characters.*limit is 8,000"),
        ("id,question,facts\n1,Who?," + "a|" * 1_001, "row 2: .*1,001 items.*limit is 1,000"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_what_is_in_doubt_is_refused_before_any_page_is_read(tmp_path, content, message):
    (tmp_path / "corpus.jsonl").write_text("broken")
    with pytest.raises(InputError, match=rf"questions\.csv\b.*{message}"):
        load(tmp_path, "questions.csv", content)


def test_too_many_questions_or_bytes_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_QUESTIONS", 1)
    with pytest.raises(InputError, match="2 questions, and the limit is 1"):
        load(tmp_path, *SAVED["plain"])
    with (tmp_path / "questions.csv").open("wb") as sparse:
        sparse.truncate(sheet.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 100 MB"):
        load_suite(str(tmp_path))


def test_two_files_of_questions_or_two_sets_of_pages_are_ambiguous(tmp_path):
    (tmp_path / "questions.txt").write_text("Notes")
    load(tmp_path, *SAVED["plain"])
    for name in ("corpus", "documents"):
        (tmp_path / name).mkdir()
    with pytest.raises(InputError, match="corpus and documents may each be the pages"):
        load_suite(str(tmp_path))
    with pytest.raises(InputError, match=r"questions\.csv and questions\.xlsx may each be"):
        load(tmp_path, *SAVED["excel"])


def test_a_source_may_be_a_documents_path_as_it_is_on_disk(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "Q3 plan.md").write_text("Jo did it.")
    row = {"id": 1, "question": "Who?", "facts": [{"text": "Jo did.", "sources": ["Q3 plan.md"]}]}
    suite = load(tmp_path, "questions.json", json.dumps([row]))
    assert list(suite.questions[0].facts[0].sources) == list(suite.corpus.pages) == ["Q3%20plan.md"]
