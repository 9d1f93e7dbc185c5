"""A tiny invented corpus. Its facts all read "The <attribute> of <Subject> is <value>."."""

from research_system.files import write_jsonl
from research_system.tools.page import Page

NARROW = "Give the fee of Alder."
BROAD = "Give the fee and home of Alder, Birch and Cedar."
FAN_OUT = "Give the fee of each name in the roster of Guild."
CONFLICT = "Give the fee of Dogwood."
PARTLY_ANSWERABLE = "Give the fee and mascot of Alder, Birch and Cedar."
UNANSWERABLE = "Give the fee of Zelkova."


def page(subject, text, *, date="2026-03-01", path=""):
    url = f"https://{subject.lower()}.example/{path}"
    return Page(url=url, title=f"About {subject}", text=text, date=date)


PAGES = [
    page("Alder", "Welcome. The fee of Alder is 2.9%. The home of Alder is Oslo."),
    page("Birch", "The fee of Birch is 1.4%.\n\nThe home of Birch is Zürich."),
    page("Cedar", "The fee of Cedar is 3.5%. The home of Cedar is Lima."),
    page("Dogwood", "The fee of Dogwood is 2.0%."),
    page("Dogwood", "The fee of Dogwood is 4.0%.", date="2021-05-09", path="old"),
    page("Guild", "The roster of Guild is Alder, Birch and Cedar."),
]


def write_corpus(folder, pages=PAGES):
    path = folder / "corpus.jsonl"
    write_jsonl(path, (page.model_dump() for page in pages))
    return path
