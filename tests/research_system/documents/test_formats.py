from datetime import datetime
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from research_system.documents import limits
from research_system.documents.extracted import Unreadable
from research_system.documents.kinds import extract
from research_system.documents.sheets import as_shown

ROWS = [["Plan", "Monthly fee", "Seats"], ["Basic", "", "5"], ["Team plus", "£12", "40"]]
TABLE = """| Plan | Monthly fee | Seats |
| --- | --- | --- |
| Basic |  | 5 |
| Team plus | £12 | 40 |"""


def saved(document):
    document.save(file := BytesIO())
    return file.getvalue()


def fill(table):
    for at, row in enumerate(ROWS):
        for column, text in enumerate(row):
            table.cell(at, column).text = text


def test_a_word_file_keeps_its_title_its_table_and_what_is_struck():
    document = docx.Document()
    document.add_heading("Fees", 0)
    price = document.add_paragraph("A seat costs ")
    price.add_run("£8").font.strike = True
    price.add_run(" £9 <b>.")
    fill(document.add_table(3, 3))
    found = extract(saved(document), "word")
    assert found[:2] == ("Fees", f"# Fees\n\nA seat costs ~~£8~~ £9 <b>.\n\n{TABLE}")


def test_slides_give_their_tables_charts_and_notes_and_a_hidden_one_nothing():
    deck = pptx.Presentation()
    slide, hidden = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in "ab")
    slide.shapes.title.text, hidden.shapes.title.text = "Fees", "Old fees"
    hidden.element.set("show", "0")
    shares = CategoryChartData(number_format="0%")
    shares.categories = ["Basic", "Team"]
    shares.add_series("Share", [0.25, 0.75])
    fill(slide.shapes.add_table(3, 3, 0, 500, 9, 9).table)
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 900, 9, 9, shares)
    slide.notes_slide.notes_text_frame.text = "Fees rise in May."
    chart = "|  | Share |\n| --- | --- |\n| Basic | 25% |\n| Team | 75% |"
    assert (
        extract(saved(deck), "slides").text == f"# Fees\n\n{TABLE}\n\n{chart}\n\nFees rise in May."
    )


def test_a_workbook_gives_each_visible_sheet_as_it_is_shown():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Fees"
    for row in [["Prices for 2026"], [], ROWS[0], ["Basic", None, 5], ["Team plus", 12, 40]]:
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet["B5"].number_format = '"£"#,##0'
    book.create_sheet("Secret").append(["Margin", 9])
    book["Secret"].sheet_state = "hidden"
    assert extract(saved(book), "workbook").text == f"## Fees\n\nPrices for 2026\n\n{TABLE}"

    sheet["C4"].font, sheet["C5"] = Font(strike=True), "=8*5"
    found = extract(saved(book), "workbook")
    assert "| Basic |  | ~~5~~ |" in found.text and "Fees!C5 have no saved value" in found.missing


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.029, "0.0%", "2.9%"),
        (0.0295, "0%", "2.95%"),
        (0.1 + 0.2, "General", "0.3"),
        (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-$1,234.50"),
        (12, "#,##0.00\\ [$€-407]", "12.00 €"),
        (7, '0 "kg"', "7 kg"),
        (7, '0"%"', "7%"),
        (501, "00000", "00501"),
        (1_200_000, '$#,##0.0,,"M"', "$1200000"),
        (500, '[>=1000000]0.0"M";0', "500"),
        (0.5, ".00", "0.50"),
        (-0.05, "+0%;-0%", "-5%"),
        (-5, '0" CR";0" DR"', "5 DR"),
        (-5, "0;[Red]0", "-5"),
        (5.25, 'General" kg"', "5.25 kg"),
        (1500, "0.00E+00", "1500"),
        (datetime(2026, 3, 1), "d-mmm", "2026-03-01"),
    ],
)
def test_a_number_has_the_unit_of_its_format_and_is_not_rounded(value, number_format, shown):
    assert as_shown(value, number_format) == shown


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_csv_is_a_table_however_it_was_saved(separator, encoding):
    text = "".join(f"{separator.join(row)}\r\n" for row in ROWS)
    assert extract(text.encode(encoding), "csv").text == TABLE


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Plan,Price\nBasic,10\n\nPro,20", ["Plan | Price", "Pro | 20"]),
        ("Plan,Price\nBasic,10\n\nRegion,2024\nEurope,700", ["Region | 2024", "Europe | 700"]),
        ("Name,Role\nAnn,CEO\n\nBob,CTO", [" | ", "Bob | CTO"]),
        (",Price\nBasic,10", [" | Price", "Basic | 10"]),
    ],
)
def test_no_row_stands_under_another_tables_header(text, last):
    head, _, row = extract(text.encode(), "csv").text.split("\n")[-3:]
    assert [head[2:-2], row[2:-2]] == last


def test_word_keeps_equations_and_margins_and_drops_hidden_text():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Superseded"
    document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER).font.strike = True
    price = document.add_paragraph("It is ")
    price.add_run("£7", "Old")
    price.add_run("£8").font.double_strike = True
    price.add_run("£6").font.hidden = True
    third = (
        "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>3</m:t></m:r></m:den></m:f>"
    )
    price._p.append(parse_xml(f"<m:oMath {nsdecls('m')}>{third}</m:oMath>"))
    fill(table := document.add_table(3, 3))
    table.cell(0, 0).paragraphs[0].style = "Heading 2"
    text = extract(saved(document), "word").text
    assert text == f"It is ~~£7£8~~ 1/3\n\n{TABLE}\n\nSuperseded"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"{\strike old {\b $49} a month} $39", "~~old $49 a month~~ $39"),
        (r"\strike Fee.\par Notice.\strike0  New.", "~~Fee.~~\n\n~~Notice.~~ New."),
        (r"Fee \u-10179?\u-8704?{\v hidden}", "Fee 😀"),
        (r"Fee{\footnote Only in the EU.} 5", "Fee (Only in the EU.) 5"),
        (r"\trowd {\pard\intbl a\par b\par}\cell {\pard\intbl c\par}\cell\row", "| a b | c |"),
    ],
)
def test_rtf_formatting_holds_as_far_as_its_group_does(source, text):
    assert extract(rf"{{\rtf1\ansi {source}}}".encode(), "rtf").text.startswith(text)


def test_rtf_that_was_cut_short_is_refused():
    with pytest.raises(Unreadable, match="damaged"):
        extract(rb"{\rtf1\ansi The fee is 1", "rtf")


def test_a_table_that_goes_on_over_a_page_keeps_its_header():
    document = FPDF()
    document.add_page()
    document.set_font("Helvetica", size=11)
    with document.table([ROWS[0], *([f"P{n}", "1", "2"] for n in range(50))], repeat_headings=0):
        pass
    tables = extract(bytes(document.output()), "pdf").text.split("\n\n")
    assert [table.split("\n")[0] for table in tables] == [TABLE.split("\n")[0]] * 2


def test_decimal_commas_are_not_taken_for_separators():
    assert "| Basic | 1,50 |" in extract(b"Plan;Fee\nBasic;1,50\nTeam;2,75\n", "csv").text


def test_rst_keeps_what_sphinx_would_show_and_reads_no_other_file(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("The margin is 9%.")
    source = f"""Fees
====

See :class:`~billing.Plan` and `the list <https://fees.example>`_.

.. versionadded:: 2.1

   Refunds take 3 days.

.. include:: {secret}

========= =========== =====
Plan      Monthly fee Seats
========= =========== =====
Basic                 5
Team plus £12         40
========= =========== =====
"""
    found = extract(source.encode(), "rst")
    assert found.title == "Fees" and "margin" not in found.text and "ERROR" not in found.text
    for part in ("See billing.Plan and the list.", "2.1\n\nRefunds take 3 days.", TABLE):
        assert part in found.text


def test_rtf_keeps_its_table_and_what_its_formatting_means():
    rows = "".join(
        r"\trowd " + "".join(rf"{cell}\cell " for cell in row) + r"\row " for row in ROWS
    )
    source = (
        r"{\rtf1\ansi\ansicpg1252 Fees\par It costs {\strike\f0 \'a38} {\deleted \'a37}\'a39"
        rf" for 10\super 2\nosupersub  seats.\par {rows}}}"
    )
    found = extract(source.encode("cp1252"), "rtf")
    assert found[:2] == ("Fees", f"Fees\n\nIt costs ~~£8~~ £9 for 10² seats.\n\n{TABLE}")


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES"])
def test_a_table_in_a_pdf_keeps_its_columns(borders):
    document = FPDF()
    document.add_page()
    document.set_font("Helvetica", size=11)
    document.multi_cell(0, text="These are the plans.\n\n", new_x="LMARGIN")
    with document.table(ROWS, borders_layout=borders, text_align="LEFT"):
        pass
    document.multi_cell(0, text="\nFees rise in May.")
    text = extract(bytes(document.output()), "pdf").text
    assert text == f"These are the plans.\n\n{TABLE}\n\nFees rise in May."


def test_prose_in_two_columns_is_no_table():
    document = FPDF()
    document.add_page()
    document.set_font("Helvetica", size=11)
    with document.text_columns(ncols=2, balance=True) as columns:
        columns.write("The harbour board met in May and agreed to dredge the channel. " * 20)
    assert "|" not in extract(bytes(document.output()), "pdf").text


@pytest.mark.parametrize("kind", ["word", "slides", "workbook", "rtf"])
def test_a_damaged_file_is_refused_with_its_cause(kind):
    with pytest.raises(Unreadable, match="damaged"):
        extract(b"PK\x03\x04 cut short", kind)


def test_a_file_that_unpacks_to_too_much_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "OFFICE_XML_BYTES", 1_000)
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2_000)
    with pytest.raises(Unreadable, match="2,000 bytes, over the limit"):
        extract(file.getvalue(), "word")
