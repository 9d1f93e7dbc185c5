from datetime import datetime
from zipfile import ZipFile

import openpyxl
import pytest

from evals.tables import read_table, workbook
from research_system import InputError

FORMULA = [["id", "x"], [], ["a", "=1+1"]]


@pytest.fixture
def save(tmp_path):
    def write(*sheets, edit=lambda book: None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


def with_value(file, value, *, calculated):
    """openpyxl saves no value for a formula, so one is put into its XML."""
    with ZipFile(file) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with ZipFile(file, "w") as archive:
        for name, text in parts.items():
            for empty in ("<v></v>", "<v/>", "<v />"):
                text = text.replace(empty, f"<v>{value}</v>")
            archive.writestr(name, text.replace('fullCalcOnLoad="1"', "") if calculated else text)
    return file


def test_cells_read_as_they_are_shown(save):
    def pad(book):
        book.worksheets[1]["A4"].number_format = "000"

    rows = [["Title"], [], ["id", "x", "at"], [7, 1.234, datetime(2026, 1, 31, 9), "a note"]]
    rows += [[8.0, True, "2026-02-01"]]
    table = read_table(save([["About", "=1+1"]], rows, edit=pad), ["id"])
    assert (table.rows.tolist(), table.text("id").tolist()) == ([4, 5], ["007", "8"])
    assert table.numbers("x").tolist() == [1.234, 1]
    assert table.days("at").astype(str).tolist() == ["2026-01-31", "2026-02-01"]


@pytest.mark.parametrize(("value", "calculated"), [(2, True), (0, True), (2, False)])
def test_a_formula_gives_its_saved_value(save, value, calculated):
    file = with_value(save(FORMULA), value, calculated=calculated)
    assert read_table(file, ["id"]).numbers("x").tolist() == [value]


@pytest.mark.parametrize("placeholder", ["", 0])
def test_a_formula_that_was_never_calculated_is_refused_if_it_is_kept(save, placeholder):
    file = with_value(save(FORMULA), placeholder, calculated=False)
    with pytest.raises(InputError, match="row 3: the formula in B3 has no saved value"):
        read_table(file, ["id"])
    assert len(read_table(file, ["id"], optional=[])) == 1


@pytest.mark.parametrize("cell", ["1.200", 1.234])
@pytest.mark.parametrize("other", [["b", "0,5", 1], ["b", 1, "0,5"]])
def test_a_point_beside_decimal_commas_is_not_guessed(save, cell, other):
    table = read_table(save([["id", "x", "y"], ["a", cell, 1], other]), ["id"])
    with pytest.raises(InputError, match=r"row 2: .*store them all as numbers"):
        table.numbers("x")


def test_of_two_sheets_with_the_columns_one_must_be_hidden(save):
    def hide(book):
        book.worksheets[1].sheet_state = "hidden"

    sheets = [["id"], ["a"]], [["id"], ["b"]]
    with pytest.raises(InputError, match="hide all but one"):
        read_table(save(*sheets), ["id"])
    assert read_table(save(*sheets, edit=hide), ["id"]).text("id").tolist() == ["a"]


def test_the_limit_holds_for_the_unpacked_size(save, monkeypatch):
    file = save([["id"], ["a" * 30_000]])
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2 * file.stat().st_size)
    with pytest.raises(InputError, match="it unpacks to"):
        read_table(file, ["id"])
