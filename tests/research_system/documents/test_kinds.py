import pytest

from research_system.documents import limits
from research_system.documents.extracted import Unreadable
from research_system.documents.kinds import extract
from tests.research_system.documents.pdfs import SCAN, pdf

NOTE = "# Café fees\n\nThe fee is 2 €.\n"


def html(markup):
    return extract(markup.encode(), "html").text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_an_editor_saved_it(encoding, line_end):
    found = extract(NOTE.replace("\n", line_end).encode(encoding), "text")
    assert (found.title, found.text) == ("Café fees", NOTE.strip())


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        ("The ferry takes 渡轮可载240".encode("gbk"), "text", "neither UTF-8 nor Windows-1252"),
        ("Паром вмещает 240".encode("cp1251"), "html", "neither UTF-8 nor Windows-1252"),
        ("Opłata wynosi 12 zł".encode("cp1250"), "text", "neither UTF-8 nor Windows-1252"),
        (NOTE.encode() + b"\xa3", "text", "or is damaged"),
        ("The fee".encode("utf-16-le"), "text", "UTF-16"),
        (b" \n", "text", "no text"),
        (b"", "html", "no text"),
        (b"<body><script>render()</script></body>", "html", "no text"),
        (b"<div>" * 3_000 + b"Deep", "html", "nested too deeply"),
        (b"<table>" + b"<tr><td colspan=999>a<td>b" * 1_100, "html", "over 1,000,000 cells"),
        (pdf("Fees")[:200], "pdf", "damaged"),
        (b"<html>Sign in</html>", "pdf", "is no PDF"),
        (pdf("Fees", password="secret"), "pdf", "needs a password"),
        (pdf(SCAN), "pdf", "OCR"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, kind, cause):
    with pytest.raises(Unreadable, match=cause):
        extract(data, kind)


def test_front_matter_gives_the_title_and_the_date():
    found = extract(b'---\ntitle: "Fees"\ndate: 2026-03-01 10:00\nowner: Jo\n---\n# Plans', "text")
    assert found[:3] == ("Fees", "owner: Jo\n\n# Plans", "2026-03-01")


def test_a_comment_in_markdown_is_no_part_of_the_page():
    shown = "Write `<!-- a -->`.\n\n```\n<!-- b -->\n```\n\nAn arrow: <!-- c"
    note = f"<!--\n# Draft\n\nThe fee is 9%.\n-->\n# Fees\n\nIt is 2%.<!-- 3%? -->\n\n{shown}"
    assert extract(note.encode(), "text")[:2] == ("Fees", f"# Fees\n\nIt is 2%.\n\n{shown}")


def test_wrapped_prose_is_joined_and_lists_labels_and_code_are_not():
    kept = "- one item that is long enough to be taken for a wrapped line\n- two\n\n"
    kept += "Founder: somebody with a name that fills the whole of a line\nSeat: Oslo\n\n"
    kept += "```\n# a comment in code that is long enough to be wrapped\nrun(it)\n```"
    wrapped = "For each card payment in any of its markets, the fee of\nPaylane is 2.9%.\n\n"
    wrapped += "星河科技是一家支付公司，它对每一笔交易收取的手\n续费为2.9%。\n\n"
    found = extract((wrapped + kept).encode(), "text")
    assert found.text == wrapped.replace("of\n", "of ").replace("手\n", "手") + kept
    assert found.title == ""


def test_html_keeps_headings_lists_and_small_print_and_drops_what_no_reader_sees():
    found = extract(
        b"""<!doctype html><title>Fees &amp; plans</title><meta name=date content=2026-03-01>
        <nav>Home</nav><main><h2>Plans</h2><p hidden>Old</p><!-- draft -->
        <p>Up to <b>10</b><sup>2</sup>
        seats<br>No setup<ol start=3><li>Basic<ul><li>Mail</ul><li>Plus</ol>
        <dl><dt>Seat<dd>Oslo</dl></main><footer>Founded in 2011</footer>""",
        "html",
    )
    assert (found.title, found.date) == ("Fees & plans", "2026-03-01")
    assert found.text.split("\n\n") == [
        "## Plans",
        "Up to 10² seats\nNo setup",
        "3. Basic\n  - Mail\n4. Plus",
        "Seat: Oslo",
        "Founded in 2011",
    ]


def test_a_merged_cell_moves_no_value_to_another_column():
    assert html(
        """<table><tr><th rowspan=2>Firm<th colspan=2>Fee<tr><th>Card<th>Bank
        <tr><td>Acme<td rowspan=2>2%<td>1%<tr><td>Bolt<td><p>3%</table>"""
    ).split("\n") == [
        "| Firm | Fee Card | Fee Bank |",
        "| --- | --- | --- |",
        "| Acme | 2% | 1% |",
        "| Bolt | 2% | 3% |",
    ]


def test_the_first_row_of_a_table_of_labels_and_values_is_no_header():
    table = html("<table><tr><th>Fee<td>2%<tr><th>Seat<td>Oslo</table>")
    assert table.split("\n")[2:] == ["| Fee | 2% |", "| Seat | Oslo |"]


@pytest.mark.parametrize(("charset", "text"), [("gb2312", "手续费"), ("windows-1252", "2 €")])
def test_html_is_read_in_the_encoding_that_it_declares(charset, text):
    assert extract(f"<meta charset={charset}><p>{text}".encode(charset), "html").text == text


def test_a_declaration_counts_however_late_and_a_wrong_one_does_not():
    late = f"<script>{'x' * 20_000}</script><meta charset=gb2312><p>手续费"
    assert extract(late.encode("gbk"), "html").text == "手续费"
    assert extract("<meta charset=utf-8><p>£5".encode("cp1252"), "html").text == "£5"
    assert extract("<p>£5".encode(), "html", "iso-8859-1").text == "£5"


@pytest.mark.parametrize(
    "struck",
    [
        "<del>$80</del>",
        "<s><b>$80</b></s>",
        "<span style='color: red; TEXT-DECORATION: red line-through'>$80</span>",
        "<span class='text-sm line-through'>$80</span>",
        "<style>a:hover, p .was {text-decoration-line: line-through}</style><i class=was>$80</i>",
    ],
)
def test_a_struck_price_is_marked_however_the_page_strikes_it(struck):
    assert html(f"<p>A ticket costs {struck} $70.") == "A ticket costs ~~$80~~ $70."


def test_a_struck_row_stays_a_row():
    table = html("<table><tr><th>Plan<th>Fee<tr style='text-decoration:line-through'><td>A<td>$8")
    assert table.endswith("| ~~A~~ | ~~$8~~ |")


def test_a_pdf_gives_whole_sentences_its_title_and_its_date():
    text = "Paylane\nFor each card payment that is made abroad there is an inter-\nnational fee."
    about = {"/Title": "Microsoft Word - a.docx", "/CreationDate": "D:20260301120000"}
    found = extract(pdf(text, None, "It is international.", password="", about=about), "pdf")
    assert found == (
        "Paylane",
        text.replace("-\n", "") + "\n\nIt is international.",
        "2026-03-01",
        "",
    )


def test_the_scanned_pages_of_a_pdf_are_named():
    found = extract(pdf("The fee is 2%.", SCAN, None, SCAN), "pdf")
    assert found.text == "The fee is 2%." and found.missing.startswith("pages 2, 4 have no text")


def test_a_pdf_with_too_many_pages_is_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(limits, "PDF_PAGES", 2)
    monkeypatch.delattr("pypdf.PageObject.extract_text")
    with pytest.raises(Unreadable, match="3 pages, over the limit of 2"):
        extract(pdf("a", "b", "c"), "pdf")
