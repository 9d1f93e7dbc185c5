"""A table gives the same cells however it was saved, or a refusal that names the cause."""

import json

import pytest

from evals.labels.calibration.labels import read_labels
from evals.tables import grid, read, read_table
from research_system import InputError

CSV = "id,score\n007,0.5\n7,\nNA,12\n"
ROWS = [{"id": "007", "score": 0.5}, {"id": 7, "score": None}, {"id": "NA", "score": 12}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def save(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CSV),
        ("t.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("t.csv", "sep=;\n" + CSV.replace(",", ";").replace(".", ",")),
        ("t.csv", "Scores by id\nExported,2026\n\n" + CSV.replace("id,score", " ID , Score")),
        ("t.csv", CSV.replace("NA", "\n\ufeffid,score\nNA")),
        ("t.txt", CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16")),
        ("t.jsonl", json.dumps(ROWS, indent=1)),
        ("t.tsv", CSV.replace(",", "\t")),
        ("t.txt", CSV.replace(",", "|")),
        ("t.jsonl", LINES),
        ("t.json", LINES),
        ("t", "\n" + LINES.replace("{", "{ ")),
        ("t.json", json.dumps(ROWS).replace("null", "NaN")),
        ("t.json", json.dumps({"total": 3, "rows": ROWS}, indent=1)),
    ],
)
def test_every_format_gives_the_same_cells(save, name, content):
    table = read_table(save(content, name), ["id"])
    assert table.text("id").tolist() == ["007", "7", "NA"]
    assert table.number_text("score").tolist() == ["0.5", "", "12"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "id,score\n", "no rows"),
        ("t.csv", "name,score\na,1", "row 1 has no id column"),
        ("t.csv", "id,score,Score\na,1,2", 'row 1: two columns are named "score"'),
        ("t.csv", CSV + "a,0,5", "row 5: 3 cells"),
        ("t.csv", CSV + "a", "row 5: 1 cells"),
        ("t.csv", 'id,score\n"a,1\nb,2', "row 2: not valid CSV"),
        ("t.csv", CSV + "Total,12.5", "row 5: this looks like a row of totals"),
        ("t.csv", CSV + "score,id\n1,a", "row 5: a second header"),
        ("t.csv", "a,1\n" + CSV, "row 2: rows of data stand above"),
        ("t.csv", "a,yes\nb,no\n" + CSV, "row 3: rows of data stand above"),
        ("t.csv", (CSV + "é,1").encode("cp1252"), "row 5: the text is not UTF-8"),
        ("t.csv", CSV.encode("utf-16")[:-1], "not UTF-8"),
        ("t.jsonl", LINES + '{"id": ', "row 4: not valid JSON"),
        ("t.jsonl", LINES + '{"score": 1}', "row 4: id is missing"),
        ("t.json", "[1]", "row 1: write each row as a JSON object"),
        ("t.json", '{"id": {"0": "a"}, "score": {"0": 1}}', 'orient="records"'),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("t.xlsx", CSV, "not an Excel workbook"),
        ("t.ods", CSV, "save it as .xlsx or as CSV"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(save, name, content, cause):
    with pytest.raises(InputError) as refusal:
        read_table(file := save(content, name), ["id"])
    assert str(refusal.value).startswith(str(file)) and cause in str(refusal.value)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(save):
    table = read_table(save('Title\nid,note\na,"two\nlines"\n\nb,\n'), ["id"])
    assert table.rows.tolist() == [3, 5]


def test_a_question_may_be_named_total(save):
    assert len(read_table(save("id,repeat\ntotal,1\ntotal,2\n"), ["id"])) == 2


def test_a_column_that_is_not_kept_may_be_in_any_encoding(save):
    file = save("id,note\na,café\n".encode("cp1252"))
    assert list(read_table(file, ["id"], optional=[]).records()) == [(2, {"id": "a"})]


def test_a_key_that_first_appears_late_is_empty_before(save):
    rows = [{"id": n} for n in range(grid.CHUNK_ROWS)] + [{"id": 2**63 + 1, "late": 1}]
    table = read_table(save(json.dumps(rows), "t.json"), ["id"])
    assert table.text("late").tolist() == [""] * grid.CHUNK_ROWS + ["1"]
    assert table.text("id")[-1] == str(2**63 + 1)


def test_a_row_may_end_before_its_optional_cells_but_not_before_a_needed_one(save):
    file = save("id,usd,seconds\na,30\nb,1,2\n")
    assert read_table(file, ["id"]).text("seconds").tolist() == ["", "2"]
    with pytest.raises(InputError, match="row 2: 2 cells"):
        read_table(file, ["id", "seconds"])


def test_an_export_that_stops_in_its_last_row_is_refused(save):
    with pytest.raises(InputError, match="row 3: the file stops in the middle"):
        read_table(save("id,usd,seconds\nb,1,2\na,3"), ["id"])
    assert len(read_table(save("id,usd,seconds\nb,1\na,3"), ["id"])) == 2


def test_labels_may_leave_out_their_last_optional_cells(save):
    file = save("claim,evidence,label,subject,values\na,b,Yes.,Jo,5|five\nc,d,no")
    rows = read_labels(file, "coverage").rows
    assert [(r.label, r.subject, r.values) for r in rows] == [
        ("yes", "Jo", ("5", "five")),
        ("no", None, None),
    ]


def test_evidence_in_json_keeps_its_indent_and_its_parts(save):
    evidence = ["  - a\n  - b\n", ["a", "b"]]
    file = save(json.dumps([{"claim": "a", "evidence": e, "label": 1} for e in evidence]), "t.json")
    assert [row.evidence for row in read_labels(file, "support").rows] == [evidence[0], "a\n\nb"]


@pytest.mark.parametrize(
    ("name", "limit"),
    [("t.csv", read.MAX_BYTES), ("t.json", read.MAX_WHOLE_BYTES), ("t.xlsx", read.MAX_WHOLE_BYTES)],
)
def test_a_file_past_the_limit_is_refused_unread(save, name, limit):
    with (file := save("", name)).open("wb") as sparse:
        sparse.truncate(limit + 1)
    with pytest.raises(InputError, match=f"the limit is {limit // 10**6:,} MB"):
        read_table(file, ["id"])


@pytest.mark.parametrize(("name", "content"), [("t.csv", CSV), ("t.jsonl", LINES)])
def test_the_limit_on_rows_is_exact(save, monkeypatch, name, content):
    monkeypatch.setattr(grid, "MAX_ROWS", 3)
    assert len(read_table(save(content, name), ["id"])) == 3
    monkeypatch.setattr(grid, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read_table(save(content, name), ["id"])
