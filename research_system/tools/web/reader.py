"""The process that turns downloads into text. It answers requests until its input ends."""

import pickle
import re
import sys

import lxml.etree
import lxml.html
import trafilatura
from lxml.html import builder
from trafilatura.core import determine_returnstring
from trafilatura.settings import Document, Extractor

from research_system.documents import kinds
from research_system.documents.extracted import Extracted, Unreadable
from research_system.documents.html import markup_of, read_markup, utf8_parser
from research_system.documents.struck import mark_struck

# On less, trafilatura gives up on the page's structure, and runs its tables into one line.
_MAIN_TEXT_CHARS = 500
_OPTIONS = Extractor(output_format="html", formatting=True, comments=False)
_UNSEEN = "//*[@hidden] | //*[contains(translate(@style, ' ', ''), 'display:none')]"
# Those that hold no heading or table, and so do not lay the page out.
_STRUCTURES = "(//table | //dl | //ol | //ul)[not(.//table | .//h1 | .//h2)]"
# A parsed page may hold these, and lxml refuses to be given them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def read(body: bytes, kind: kinds.FileKind, charset: str | None) -> Extracted:
    """Raises `Unreadable`. Of HTML it gives the main text, or all where there is little of that."""
    whole = kinds.extract(body, kind, charset)
    if kind != "html":
        return whole
    markup = markup_of(body, charset)
    page = lxml.html.document_fromstring(markup.encode(), utf8_parser())
    mark_struck(page)
    _shield(page)
    # Not extract(), which spends a quarter of a page's time on a fingerprint.
    found = trafilatura.bare_extraction(page, options=_OPTIONS, prune_xpath=_UNSEEN)
    main = determine_returnstring(found, _OPTIONS) if isinstance(found, Document) else ""
    text = read_markup(main).text
    return whole._replace(text=text) if len(text) >= _MAIN_TEXT_CHARS and "\n" in text else whole


def _shield(page: lxml.html.HtmlElement) -> None:
    """Leave trafilatura to choose the parts of a page, and keep it from rewording them.

    It takes dates out of sentences, numbers lists anew, leaves blanks under a merged cell, and
    takes a table or list of linked names for a menu.
    """
    for inline in page.xpath("//time | //output | //math | //p//label"):
        lxml.etree.strip_tags(inline, "*")
        inline.tag = "span"
        inline.attrib.pop("class", None)
    for block in page.xpath(_STRUCTURES):
        # One inside another has left the page with it.
        if page in block.iterancestors() and not _may_be_a_menu(block):
            text = read_markup(lxml.html.tostring(block, with_tail=False, encoding="unicode")).text
            block.tag, block.text = "div", None
            block[:] = [builder.PRE(builder.CODE(_UNPRINTABLE.sub(" ", text)))]


def _may_be_a_menu(block: lxml.html.HtmlElement) -> bool:
    if block.xpath("ancestor::main | ancestor::article | ancestor::*[@role = 'main'] | .//th"):
        return False
    linked = "".join(block.xpath(".//a//text()"))
    return 2 * len("".join(linked.split())) > len("".join(block.text_content().split()))


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    answers.write(b".")  # Ready.
    answers.flush()
    while True:
        *request, whole = pickle.load(sys.stdin.buffer)
        answer: object
        try:
            answer = (kinds.extract if whole else read)(*request)
        except Unreadable as why:
            # What follows the cause is advice for the owner of a file.
            answer = str(why) if whole else str(why).rpartition("; ")[0] or str(why)
        except Exception:
            answer = "the page could not be parsed"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
