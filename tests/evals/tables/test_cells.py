"""Numbers, labels and days from the text of cells."""

import numpy as np
import pandas as pd
import pytest

from evals.tables import Table, read_table, split_cell
from research_system import InputError


@pytest.fixture
def table(tmp_path):
    def read(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_table(tmp_path / "t.csv", ["x"])

    return read


@pytest.mark.parametrize(
    ("lines", "numbers"),
    [
        (["x,y", "1.200,a", "1e3,a", ",a", "NULL,a", "n/a,a"], [1.2, 1000, *[np.nan] * 3]),
        (["x,y", "TRUE,a", "false,a", "75%,a"], [1, 0, 0.75]),
        (["x,y", '"1,200",a', '"1,200.5",a'], [1200, 1200.5]),
        (["x;y", "1.200;a", "1.200,5;a", "1\u00a0200,5;a"], [1200, 1200.5, 1200.5]),
        (["x;y", "1.200;0,5"], [1200]),
        (["x;y", "1,200;0,5"], [1.2]),
        (["x;y", "1.200;0.5"], [1.2]),
        (["x,y", '"1,200",0.5'], [1200]),
        (["x;y", "950;0,5", "1.200;1", "2.400;1"], [950, 1200, 2400]),
        (["x,y", "2.5,0.5", "2,1", "1.234,1"], [2.5, 2, 1.234]),
        (["x,y", "1950,a", "1.200,a"], [1950, 1.2]),
        (["x,y", "$0.519,a", '"$1,200.50",a', "($2.00),a", "-$3,a"], [0.519, 1200.5, -2, -3]),
        (["x;y", "0,52 €;a", "1.200 EUR;a", "−1;a", "#N/A;a"], [0.52, 1200, -1, np.nan]),
        (["x,y", "1\u00a0200,a", "12 000.5,a", "7,a"], [1200, 12000.5, 7]),
    ],
)
def test_numbers_are_read_as_the_table_writes_them(table, lines, numbers):
    np.testing.assert_equal(table(*lines).numbers("x"), numbers)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["x;y", "1.200;a"], "row 2: x is '1.200'; its point may mark decimals or thousands"),
        (["x,y", '"1,200",a'], "row 2: x is '1,200', and its comma may mark"),
        (["x;y", "0,5;a", "0.5;a"], "row 3: x is '0.5', but other rows have a decimal comma"),
        (["x,y", "950,a", "1.200,a", "2.400,a"], "row 3 (and 1 more): x is '1.200'; its point"),
        (["x,y", "-95,0.5", "-1.234,1"], "row 3: x is '-1.234'; its point may mark"),
        (["x,y", "950,0.5", "1.234,1"], "row 3: x is '1.234'; its point may mark"),
        (["x,y", "$12,0.5", "$1.200,1"], "row 3: x is '$1.200'; its point may mark"),
        (["x\ty", "1.234\ta"], "row 2: x is '1.234'; its point may mark"),
        (["x,y", "$1,a", "1,a", "€2,a"], "row 4: x is '€2'; the column is in $"),
        (["x,y", "1,a", "1,a", "2 s,a"], "row 4: x is '2 s', not a number"),
        (["x,y", "1,a", "inf,a"], "row 3: x is 'inf'"),
    ],
)
def test_a_doubtful_number_is_refused(table, lines, cause):
    with pytest.raises(InputError) as refusal:
        table(*lines).numbers("x")
    assert cause in str(refusal.value)


def test_labels_keep_their_first_spelling(table):
    given = table("x", "Café", "007", "Cafe\u0301", "7", "CAFÉ")
    codes, labels = given.labels("x")
    assert (codes.tolist(), labels) == ([0, 1, 0, 2, 3], ["Café", "007", "7", "CAFÉ"])
    codes, labels = given.labels("x", any_case=True)
    assert (codes.tolist(), labels) == ([0, 1, 0, 2, 0], ["Café", "007", "7"])


def test_an_id_that_a_spreadsheet_rounded_is_refused(table):
    with pytest.raises(InputError, match=r"row 3: .* a spreadsheet has rounded it"):
        table("x", "12", "1.23457E+17").labels("x")


def test_days_are_in_utc(table):
    days = {
        "2026-01-31T23:30:00-05:00": "2026-02-01",
        "2026-01-31 23:30:00": "2026-01-31",
        "2026-01-31T00:30:00+02:00": "2026-01-30",
        "2026-01-31": "2026-01-31",
        "2026/1/5": "2026-01-05",
        "2026-01-31 23:59:59.123456 UTC": "2026-01-31",
        "2026-01-31T09:30:00Z": "2026-01-31",
    }
    assert table("x", *days).days("x").astype(str).tolist() == list(days.values())


@pytest.mark.parametrize("cell", ["46053", "46053.98", "20260131", "1769900000", "1769900000000"])
def test_a_day_may_be_saved_as_a_number(table, cell):
    assert str(table("x", cell).days("x")[0]) == "2026-01-31"


@pytest.mark.parametrize("cell", ["01/02/2026", "2026-02-30", "2026", "46053", "now", ""])
def test_a_doubtful_day_is_refused(table, cell):
    with pytest.raises(InputError, match=r"row 3: .*write it as 2026-01-31"):
        table("x,y", "2026-01-31,a", f"{cell},a").days("x")


def test_a_frame_reads_like_a_file():
    frame = pd.DataFrame(
        {
            "User ID": pd.array([2**60 + 1, 2**60 + 2, None], dtype="Int64"),
            "arm": pd.Categorical([" a", "b", None]),
            "usd": [1.234, 2.0, np.nan],
            "won": [True, False, True],
            "text": ["0,5", "1", None],
            "at": pd.to_datetime(["2026-01-31 23:00"] * 3).tz_localize("America/New_York"),
        }
    )
    table = Table.of(frame, "The log")
    assert table.labels("user_id")[1] == [str(2**60 + 1), str(2**60 + 2), ""]
    assert table.text("arm").tolist() == ["a", "b", ""]
    assert table.text("usd").tolist() == ["1.234", "2", ""]
    np.testing.assert_equal(
        [table.numbers(name) for name in ("usd", "won", "text")],
        [[1.234, 2, np.nan], [1, 0, 1], [0.5, 1, np.nan]],
    )
    assert set(table.days("at").astype(str)) == {"2026-02-01"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"x": []}, "no rows"), ({"x": [1], "X": [1]}, "two columns"), ({"y": [1]}, 'no column "x"')],
)
def test_an_unusable_frame_is_refused(columns, cause):
    with pytest.raises(InputError, match=f"The log: .*{cause}"):
        Table.of(pd.DataFrame(columns), "The log").numbers("x")


def test_a_cell_lists_its_items_by_line_or_bar():
    assert split_cell("a, b | c\nd|") == ["a, b", "c", "d"]


@pytest.mark.parametrize(
    "cell",
    [
        "- a b\n- c",
        "'- a b\r\n\r\n* c",
        "•a b • c",
        "\uf0b7\ta b\x0b\uf0b7\tc",
        "-a b\n-c",
        "1. a b\n2. c",
        "(1) a b | (2) c",
        "1、a b｜2、c",
        "a) a b\nb) c",
        '["a b", "c"]',
        "['a b', 'c']",
    ],
)
def test_bullets_numbers_and_brackets_are_no_part_of_an_item(cell):
    assert split_cell(cell) == ["a b", "c"]


@pytest.mark.parametrize(
    "items",
    [["-5% growth", "-3% margin"], ["1.5 m", "2.5 m"], ["3. Liga", "2. Liga"], ["[EU] only [sic]"]],
)
def test_what_only_looks_like_a_bullet_is_kept(items):
    assert split_cell("\n".join(items)) == items


def test_a_list_as_numpy_prints_it_is_not_read_as_one_item():
    with pytest.raises(ValueError, match="one item a line"):
        split_cell("['a' 'b']")


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2026", "13/02/2026"],
        ["2/1/2026 9:30 AM", "2/13/2026 11:00 PM"],
        ["1.2.2026", "13.02.2026 23:59"],
        ["1 Feb 2026", "13 Feb 2026"],
    ],
)
def test_a_local_date_is_read_where_the_column_shows_its_order(table, cells):
    assert table("x", *cells).days("x").astype(str).tolist() == ["2026-02-01", "2026-02-13"]


@pytest.mark.parametrize("cells", [["01/02/2026", "02/02/2026"], ["13/02/2026", "02/13/2026"]])
def test_dates_whose_order_is_in_doubt_are_refused(table, cells):
    with pytest.raises(InputError, match="write it as 2026-01-31"):
        table("x", *cells).days("x")
