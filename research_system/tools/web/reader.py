"""The process that turns downloads into text. It answers requests until its input ends."""

import pickle
import sys

import lxml.html
import trafilatura
from lxml.html import builder

from research_system.documents import kinds
from research_system.documents.extracted import Extracted, Unreadable
from research_system.documents.html import markup_of, read_html

# On less, trafilatura gives up on the page's structure, and runs its tables into one line.
_MAIN_TEXT_CHARS = 500
_UNSEEN = "//*[@hidden] | //*[contains(translate(@style, ' ', ''), 'display:none')]"


def read(body: bytes, kind: kinds.Kind, charset: str | None) -> Extracted:
    """Raises `Unreadable`. Of HTML it gives the main text, or all where there is little of that."""
    whole = kinds.extract(body, kind, charset, lossy=True)
    if kind != "html":
        return whole
    markup = markup_of(body, charset, lossy=True)
    page = lxml.html.document_fromstring(markup.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    _unmerge_cells(page)
    main = trafilatura.extract(
        page,
        output_format="html",
        include_formatting=True,
        include_comments=False,
        prune_xpath=_UNSEEN,
    )
    text = read_html((main or "").encode(), "utf-8").text
    return whole._replace(text=text) if len(text) >= _MAIN_TEXT_CHARS and "\n" in text else whole


def _unmerge_cells(page: lxml.html.HtmlElement) -> None:
    """Trafilatura leaves blanks under a merged cell, and so rows without their subject."""
    for table in page.xpath("//table[not(.//table)][.//*[@rowspan > 1 or @colspan > 1]]"):
        lines = read_html(lxml.html.tostring(table, with_tail=False)).text.split("\n")
        if rows := [line[1:-1].split("|") for line in lines if line.startswith("|")]:
            header, _rule, *body = rows
            table[:] = [
                *table.findall("caption"),
                builder.TR(*map(builder.TH, header)),
                *(builder.TR(*map(builder.TD, cells)) for cells in body),
            ]


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    answers.write(b".")  # Ready.
    answers.flush()
    while True:
        request = pickle.load(sys.stdin.buffer)
        answer: object
        try:
            answer = tuple(read(*request)[:3])
        except Unreadable as why:
            # What follows the cause is advice for the owner of a file.
            answer = str(why).rpartition("; ")[0] or str(why)
        except Exception:
            answer = "the page could not be parsed"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
