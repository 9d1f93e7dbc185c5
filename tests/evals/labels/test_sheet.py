import csv
import io

import pytest

from tests.evals.labels.folders import ANSWER, is_right, stored, write_answers, write_run


def saved(rows, words=("no", "yes"), header=str, delimiter=",", before="", encoding="utf-8"):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(header, rows[0]))
    for row in reversed(rows):
        writer.writerows([(row | {ANSWER: words[is_right(row)]}).values(), [], [""] * 5])
    return (before + text.getvalue()).encode(encoding)


@pytest.mark.parametrize(
    "how",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "delimiter": ";"},
        {"delimiter": "\t", "words": ("FALSE", "TRUE")},
        {"header": str.upper, "words": (" N", "Y ")},
        {"header": lambda name: name.replace(ANSWER, "Label"), "words": ("0", "1")},
        {"before": "My labels,,\r\n\r\n", "words": ("No.", "Yes")},
    ],
)
def test_a_sheet_gives_the_same_labels_however_it_was_saved(run, draw, label, tmp_path, how):
    rows = draw(run, "--size", 30)
    (tmp_path / "s.csv").write_bytes(saved(rows, **how))
    assert label("import", run, tmp_path / "s.csv", "--by", "one")[0] == 0
    assert stored(run) == {"one": {row["id"]: is_right(row) for row in rows}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,supported,note\n{0},y,"a\nb"\n{1},maybe', ", row 3: supported is 'maybe'"),
        ("id,supported\n{0},y\n\n{0},n", ", row 4: row 2 gives {0} the opposite label"),
        ("id,supported\n{0},y\nc123,y", ", row 3: no claim of"),
        ("id,supported\n{0},y\n,y", ", row 3: no claim of"),
        ("id,supported,claim\n{0},y,{2}", ", row 2: the id {0} stands beside another claim"),
        ('id,supported,note\n{0},y,"a\n{1},n', ", row 2: not valid CSV"),
        ("id,supported,label\n{0},y,n", ', row 1: two columns are named "supported"'),
        ("id,supported\n{0},\n{1},?", ": no row has a label"),
        ("{0},y", ": no row names the columns id and supported"),
    ],
)
def test_a_bad_sheet_is_refused_whole_with_row_and_cause(run, draw, label, tmp_path, text, message):
    first, second = draw(run, "--size", 2)
    values, path = (first["id"], second["id"], second["claim"]), tmp_path / "s.csv"
    path.write_text(text.format(*values), encoding="utf-8")
    code, _, error = label("import", run, path, "--by", "one")
    assert code == 2
    assert f"{path}{message.format(*values)}" in error
    assert stored(run) == {}


def test_the_sheet_is_safe_and_whole_in_excel(tmp_path, draw):
    evidence = "-" + "é" * 70_000
    run = write_run(tmp_path / "r", "single", 1, claim="=1+1", context=["@a"], evidence=evidence)
    (row,) = draw(run)
    cells = list(row.values())
    assert (tmp_path / "blank.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert cells[1:4] == ["", "'=1+1", "'@a"]
    assert "".join(cells[4:]) == "'" + evidence
    assert max(map(len, cells)) <= 32_767


def test_without_a_terminal_a_sheet_is_written_and_never_over_answers(run, label):
    sheet = run / "labels" / "sheet.csv"
    assert label(run)[:2] == label(run)[:2] == (0, f"{sheet}\n")
    sheet.write_text("answers")
    assert label(run)[0] == 2
    assert sheet.read_text() == "answers"


def test_a_second_import_adds_and_corrects_and_erases_nothing(run, draw, label, tmp_path):
    a, b, c = draw(run, "--size", 3)
    path = write_answers(tmp_path / "s.csv", [a, b], lambda row: "y")
    label("import", run, path, "--by", "One")
    write_answers(path, [a, b, c], lambda row: "" if row is a else "n")
    assert "1 new, 1 changed" in label("import", run, path, "--by", "one")[2]
    assert stored(run) == {"One": {a["id"]: True, b["id"]: False, c["id"]: False}}
    (file,) = (run / "labels" / "by").iterdir()
    assert len(file.read_text().splitlines()) == 4


def test_a_sheet_of_another_run_is_refused_even_where_they_share_claims(run, draw, label, tmp_path):
    path = write_answers(tmp_path / "s.csv", draw(write_run(tmp_path / "other", "single", 39)))
    code, _, error = label("import", run, path, "--by", "one")
    assert code == 2
    assert "row 2" in error
    assert "another run" in error


def test_an_import_must_say_who_labelled(run, draw, label, tmp_path):
    path = write_answers(tmp_path / "s.csv", draw(run))
    assert "Say who labelled" in label("import", run, path)[2]
    assert label("import", run, path, "--by-model", "maker/model")[0] == 0
    assert "has labelled as a model" in label("import", run, path, "--by", "maker/model")[2]
