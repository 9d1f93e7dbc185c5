"""Questions that need no key: made by rule from tables and labelled values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evals.curation.drafting.excerpts import in_turn
from evals.curation.drafting.proposal import Attempt, DraftFact, Proposal, Shape
from evals.reading.pages import PageLine, cells_as_text, read_lines
from evals.reading.sentences import split_sentences
from research_system.config import EMBEDDED_MODEL
from research_system.files import digest
from research_system.text import terms
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page

_LABELLED = re.compile(
    r"(?:[-*+] +)?\**(?P<label>[^\W\d][^:：]{1,40})(?::\**\s|：)\s*(?P<value>.+)"
)
_STATED = re.compile(
    r"The (?P<label>[a-z ]{3,30}) (?:of|at|for|to) (?P<subject>[A-Z][\w ]{1,30}) is (?P<value>.+)\."
)
_MARKUP = re.compile(r"[*`]|(?<=\])\([^)]*\)|[\[\]]|</?[a-z][^>]*>")
_CODE = re.compile(r"^```.*?^```", re.M | re.S)
_PLAIN = re.compile(r"(?!.*(?:~~|://|[{};\\|]|(?<![<>])=|\(\)))(?:[^\W_]|[$€£<>]).*")
_ASIDES = frozenset(
    terms("note warning example tip important caution see also usage todo hint name title")
)
_NAME = re.compile(r"(?=.*[^\W\d_]{2})\w[\w.'’&()%-]*(?: [\w(&][\w.'’&()%-]*){0,4}")
_VALUE_WORDS, _SUBJECTS_ASKED, _PAGES_SEARCHED = 8, 4, 20


class _Value(NamedTuple):
    subject: str
    label: str
    value: str
    quote: str
    url: str

    @property
    def fact(self) -> DraftFact:
        text = f"The {self.label} of {self.subject} is {self.value}."
        return DraftFact(text=text, quote=self.quote, answer=self.value, source=self.url)


class RuleWriter:
    name = EMBEDDED_MODEL
    at_once = 1

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        found = {value for page in corpus.pages.values() for value in _values_in(page)}
        # Where a label has several values, none is the answer.
        times = Counter((value.subject, value.label) for value in found)
        self._subjects_with = Counter(label for _, label in times)
        self._values = sorted(
            value
            for value in found
            if times[value.subject, value.label] == 1
            and (self._subjects_with[value.label] > 2 or _is_figure_or_name(value))
        )
        self._by_subject: defaultdict[str, list[_Value]] = defaultdict(list)
        self._by_label: defaultdict[str, list[_Value]] = defaultdict(list)
        for value in self._values:
            self._by_subject[value.subject].append(value)
            self._by_label[value.label].append(value)

    def attempts(self, shape: Shape) -> Iterator[Attempt]:
        by_page: defaultdict[str, list[_Value]] = defaultdict(list)
        for value in self._values:
            by_page[value.url].append(value)
        for value in in_turn(by_page.values(), shape):
            if made := getattr(self, f"_{shape}")(value):
                question, facts, gap = made
                proposal = Proposal(shape=shape, question=question, facts=facts, unanswerable=gap)
                yield Attempt(digest(proposal.model_dump_json()), partial(_given, proposal))

    async def from_memory(self, question: str) -> str:
        """Rules know nothing."""
        return ""

    async def is_answered(self, part: str) -> bool:
        """Whether any word of the label is on the subject's page, or in a statement about it."""
        label, _, subject = part.removeprefix("the ").rpartition(" of ")
        named, wanted = set(terms(subject)), set(terms(label))
        for page in (hit.page for hit in self._corpus.search(subject, _PAGES_SEARCHED)):
            is_own = named <= set(terms(f"{page.title} {page.url}"))
            for line in read_lines(page.text):
                cells = cells_as_text(line.text, line.header) if line.header else [line.text]
                # An empty cell reads "row: column".
                for said in (cell for cell in cells if not line.header or cell.count(": ") > 1):
                    if wanted & set(terms(said)) and (is_own or named <= set(terms(said))):
                        return True
        return False

    def _narrow(self, value: _Value) -> tuple[str, list[DraftFact], str]:
        return f"What is the {value.label} of {value.subject}?", [value.fact], ""

    def _broad(self, value: _Value) -> tuple[str, list[DraftFact], str] | None:
        if len(alike := _from(value, self._by_label[value.label])) > 2:
            asked = f"What is the {value.label} of each of {_listed([v.subject for v in alike])}?"
        elif len(alike := _from(value, self._by_subject[value.subject])) > 2:
            asked = f"What are the {_listed([v.label for v in alike])} of {value.subject}?"
        else:
            return None
        return asked, [own.fact for own in alike], ""

    def _chained(self, value: _Value) -> tuple[str, list[DraftFact], str] | None:
        """The subject is known only by a value that no other has."""
        peers = self._by_label[value.label]
        is_telling = len(peers) > 1 and sum(value.value in peer.value for peer in peers) == 1
        if not (is_telling and (others := _from(value, self._by_subject[value.subject])[1:])):
            return None
        asked = f"Which one has the {value.label} {value.value}, and what is its {others[0].label}?"
        return asked, [value.fact.model_copy(update={"answer": value.subject}), others[0].fact], ""

    def _unanswerable(self, value: _Value) -> tuple[str, list[DraftFact], str] | None:
        """It also asks for what only the subject's peers have."""
        own = {other.label for other in self._by_subject[value.subject]}
        peers = _from(value, self._by_label[value.label])[1:]
        labels = (other.label for peer in peers for other in self._by_subject[peer.subject])
        usual = (label for label in labels if self._subjects_with[label] > 1)
        if not (lacking := next((label for label in usual if label not in own), "")):
            return None
        asked = f"What are the {value.label} and the {lacking} of {value.subject}?"
        return asked, [value.fact], f"the {lacking} of {value.subject}"


def _is_figure_or_name(value: _Value) -> bool:
    """A line such as "retry: tries the call again" explains a term, and gives no value."""
    said = value.value.split()
    is_name = all(word[0].isupper() for word in said)
    return (
        len(said) <= 4
        and len(value.label.split()) <= 3
        and (is_name or bool(re.search(r"\d", said[0])))
    )


async def _given(proposal: Proposal) -> Proposal:
    return proposal


def _from(first: _Value, among: list[_Value]) -> list[_Value]:
    at = among.index(first)
    return (among[at:] + among[:at])[:_SUBJECTS_ASKED]


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _values_in(page: Page) -> Iterator[_Value]:
    title = re.split(r":\s| [-–—|] ", _bare(page.title))[0]
    for line in read_lines(_CODE.sub("", page.text)):
        for subject, label, value, quote in _parts(line, title):
            subject, label, value = _bare(subject), _bare(label), _bare(value).removesuffix(".")
            is_short = len(value.split()) <= _VALUE_WORDS and not value.endswith((":", ","))
            are_names = all(map(_NAME.fullmatch, (subject, label)))
            is_plain = all(map(_PLAIN.fullmatch, (subject, label, value)))
            if is_short and are_names and is_plain and set(terms(label)) - _ASIDES:
                label = label if label[1:2].isupper() else label[0].lower() + label[1:]
                yield _Value(subject, label, value, quote, page.url)


def _parts(line: PageLine, title: str) -> Iterator[tuple[str, str, str, str]]:
    """A subject, a label, its value and the words that state it."""
    if line.header:
        (name, *cells), (_, *labels) = (
            row.strip().removeprefix("|").removesuffix("|").split("|")
            for row in (line.text, line.header)
        )
        for label, cell in zip(labels, cells, strict=False):
            is_of_page = len(cells) == 1 and _bare(label).casefold() in ("", "value", "details")
            yield (title, name, cell, line.text) if is_of_page else (name, label, cell, line.text)
    elif not line.is_heading and (found := _LABELLED.fullmatch(line.text)):
        yield title, found["label"], found["value"], line.text
    elif " is " in line.text:
        for stated in filter(None, map(_STATED.fullmatch, split_sentences(line.text))):
            yield stated["subject"], stated["label"], stated["value"], stated[0]


def _bare(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())
