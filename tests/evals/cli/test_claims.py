import json
from pathlib import Path

import pandas as pd
import pytest

from evals.arms import reports_file
from evals.arms.reports_file import read_reports
from research_system import InputError
from research_system.files import write_jsonl

URL = "https://a.example/tea"
REPORT = f'Tea is "hot", I say [1]. Ice is cold [2]. Water is wet.\n\n## Sources\n\n[1] {URL}'


def lines(outcome):
    assert outcome.code == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def rows(*given):
    write_jsonl(Path("r.jsonl"), given)
    return Path("r.jsonl")


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.xlsx", "007.md", "."])
def test_each_claim_is_a_line_with_its_addresses(cli, name):
    table = pd.DataFrame([{"ID": "007", "Article": REPORT}])
    table.to_json("r.jsonl", orient="records", lines=True)
    table.to_csv("r.csv", sep=";", index=False, encoding="utf-8-sig")
    table.to_excel("r.xlsx", index=False)
    Path("007.md").write_text(REPORT)
    assert lines(cli("claims", name)) == [
        {"id": "007", "claim": 'Tea is "hot", I say.', "urls": [URL]},
        {"id": "007", "claim": "Ice is cold.", "urls": [], "missing": ["2"]},
        {"id": "007", "claim": "Water is wet.", "urls": []},
    ]


def test_rows_may_differ_in_their_keys_and_have_no_id(cli):
    path = rows({"report": "Tea is hot."}, {"output": "Ice is cold.", "repeat": 2})
    assert [(x["id"], x["repeat"]) for x in lines(cli("claims", path))] == [("1", 1), ("2", 2)]


def test_markdown_is_preferred_to_another_name_for_it():
    [report] = read_reports(rows({"id": 1, "output": "out/1.md", "markdown": "Tea is hot."}))
    assert (report.id, report.markdown) == ("1", "Tea is hot.")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "b", "text": "x"}, "markdown is missing"),
        ({"id": "b", "markdown": None}, "markdown is missing"),
        ({"id": "b", "markdown": ["x"]}, "markdown holds several values"),
        ({"markdown": "x"}, "id is missing"),
        ({"id": "a", "markdown": "x"}, "also in r.jsonl, row 1"),
        ({"id": "b", "markdown": "x", "repeat": 1.5}, "repeat is '1.5'"),
        ({"id": "b", "markdown": "x" * 101}, "the limit is 100"),
    ],
)
def test_a_bad_row_is_refused_with_its_number(row, cause, monkeypatch):
    monkeypatch.setattr(reports_file, "MAX_REPORT_CHARS", 100)
    with pytest.raises(InputError, match=f"r.jsonl, row 2: .*{cause}"):
        read_reports(rows({"id": "a", "markdown": ""}, row))
