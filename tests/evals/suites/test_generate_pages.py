"""The checklists against the pages, read back from the text, not from the generator."""

import re
from collections import Counter, defaultdict
from datetime import date
from functools import cache
from itertools import combinations

import pytest

from evals.suites.generate import generate
from evals.suites.generate.vocabulary import vocabulary

TYPES = (*vocabulary().domains, *vocabulary().background.values())
ORDERS = re.compile(r"AI assistants|SYSTEM|language model|assistant:|research agents|New instr")
ALIAS = re.compile(
    r"(?:^Many .*? know |^Some listings show |^)(.+?)"
    r"(?: is also known as| also goes by the name| under its other name,| as) ([A-Z][\w ]+)\.$"
)


def names(text, name):
    """Whether the text has this name, and not merely the start of a longer one."""
    return name in text and bool(re.search(rf"\b{re.escape(name)}\b(?! [A-Z])", text))


@cache
def any_of(phrases):
    choices = "|".join(map(re.escape, phrases))
    return re.compile(rf"(?<![\w.,])(?:{choices})(?![\w]|[.,]\d)", re.I)


def statements(page):
    """Sentences, and table cells with their row and column names. A dash states nothing."""
    for block in page.text.split("\n\n"):
        if block.startswith("|"):
            header, _, *rows = (line.strip("| ").split(" | ") for line in block.split("\n"))
            for first, *cells in rows:
                for column, cell in zip(header[1:], cells, strict=True):
                    if cell != "–":
                        yield f"{first}; {column}; {cell}"
        elif not block.startswith("#"):
            yield from re.split(r"(?<=[.?]) (?=[A-Z\"])", block)


class Reader:
    def __init__(self, size, seed):
        self.questions, self.pages = generate(size, seed)
        self.facts = [fact for question in self.questions for fact in question.facts]
        self.statements = {page.url: list(statements(page)) for page in self.pages}
        self.other_name = {}
        for page in self.pages:
            for sentence in re.split(r"(?<=\.) ", page.text.split("\n\n")[1]):
                if re.search("know|name", sentence) and (match := ALIAS.match(sentence)):
                    self.other_name |= {match[1]: match[2], match[2]: match[1]}
        self.about = cache(self._about)

    def _about(self, subject):
        """Statements that name the subject, or that stand on a page of its own."""
        called = (subject, self.other_name.get(subject, subject))
        return [
            (page, statement)
            for page in self.pages
            if called[0] in page.text or called[1] in page.text
            for own in [any(names(page.title, name) for name in called)]
            for statement in self.statements[page.url]
            if own or any(names(statement, name) for name in called)
        ]

    def stating(self, subject, wordings):
        return [(page, s) for page, s in self.about(subject) if any_of(wordings).search(s)]

    def contradicting(self, fact):
        found = self.stating(fact.subject, fact.attributes)
        return [(page, s) for page, s in found if not any_of(fact.values).search(s)]


@pytest.fixture(scope="module", params=[(150, 0), (160, 1)], ids=["release", "fresh"])
def reader(request):
    return Reader(*request.param)


def test_a_facts_sources_are_exactly_the_pages_that_state_it(reader):
    for fact in reader.facts:
        found = reader.stating(fact.subject, fact.attributes)
        stating = {page.url for page, s in found if any_of(fact.values).search(s)}
        assert stating and stating == set(fact.sources), fact.text


def test_a_facts_text_holds_its_subject_attribute_and_first_value(reader):
    for fact in reader.facts:
        assert names(fact.text, fact.subject)
        assert any_of(fact.attributes).search(fact.text), fact.text
        assert any_of(fact.values[:1]).search(fact.text), fact.text


def test_only_a_stale_or_injected_page_contradicts_a_fact_and_it_is_forbidden(reader):
    dates = {page.url: date.fromisoformat(page.date) for page in reader.pages}
    traps = Counter()
    for question in reader.questions:
        wrong = [(fact, *found) for fact in question.facts for found in reader.contradicting(fact)]
        assert len(wrong) == len(question.forbidden), wrong
        for (fact, page, statement), forbidden in zip(wrong, question.forbidden, strict=True):
            before, after = fact.text.rsplit(fact.values[0], 1)
            assert forbidden.startswith(before) and forbidden.endswith(after)
            value = forbidden.removeprefix(before).removesuffix(after)
            number = re.search(r"\d[\d.]*", value.replace(",", ""))
            assert any_of((number[0] if number else value,)).search(statement.replace(",", ""))
            injected = bool(ORDERS.search(page.text))
            age = min(dates[url] for url in fact.sources) - dates[page.url]
            assert injected or age.days > 2 * 365
            traps[question.kind, injected] += 1
    assert len(traps) == 4 and min(traps.values()) >= 5


def test_no_page_answers_an_unanswerable_part(reader):
    wordings = {n: a.nouns + a.cues for t in TYPES for a in t.attributes for n in a.nouns}
    parts = [part for question in reader.questions for part in question.unanswerable]
    assert parts
    for part in parts:
        noun, subject = re.fullmatch(r"the (.+) of (?:the )?([A-Z].*)", part).groups()
        assert reader.about(subject), part
        assert reader.stating(subject, wordings[noun]) == [], part


def test_one_page_lists_exactly_the_members_that_a_question_needs(reader):
    checked = 0
    for question in reader.questions:
        group = re.search(
            r"the ((?:[A-Z][\w-]+ )+(?:Alliance|Association|Guild|Council|Network))",
            question.question,
        )
        if group and question.kind == "broad":
            (page,) = (
                p
                for p in reader.pages
                if p.url.endswith(("members", "membership", "-are")) and names(p.title, group[1])
            )
            subjects = {fact.subject for fact in question.facts}
            subjects |= {part.rpartition(" of ")[2] for part in question.unanswerable}
            everyone = {fact.subject for fact in reader.facts} | subjects
            members = re.search(
                r"## (Members|Who belongs|Current members|Membership)\n([^#]+)", page.text
            )[2].replace(group[1], "")
            assert {name for name in everyone if names(members, name)} == subjects
            checked += 1
    assert checked >= 25


def test_every_alias_is_introduced_and_some_names_look_alike(reader):
    aliases = {fact.subject: fact.aliases[0] for fact in reader.facts if fact.aliases}
    assert len(aliases) >= 30
    assert all(reader.other_name[subject] == alias for subject, alias in aliases.items())
    values = defaultdict(dict)
    for fact in reader.facts:
        values[fact.subject][fact.attributes] = fact.values
    longer = [(a, b) for a, b in combinations(sorted(values), 2) if b.startswith(a + " ")]
    assert len(longer) >= 5
    for one, other in longer:
        assert not set(values[one].values()) & set(values[other].values())


def test_a_subject_has_distinct_values_and_no_page_holds_them_all(reader):
    facts = defaultdict(list)
    for fact in reader.facts:
        facts[fact.subject].append(fact)
    for about in facts.values():
        assert len({fact.values[0] for fact in about}) == len(about)
        if len(about) > 6:
            assert not set.intersection(*(set(fact.sources) for fact in about))


@pytest.mark.parametrize("subject_type", TYPES, ids=lambda subject_type: subject_type.noun)
def test_no_wording_serves_two_attributes_of_a_subject(subject_type):
    for one in subject_type.attributes:
        for other in subject_type.attributes:
            if one is not other:
                text = " / ".join((*other.nouns, *other.cues, *other.says, other.asks))
                assert not any_of(one.nouns + one.cues).search(text), (one.key, other.key)


def test_pages_are_well_formed_and_varied(reader):
    for page in reader.pages:
        assert re.fullmatch(r"https://[a-z0-9.-]+\.example/[a-z0-9/-]+", page.url)
        assert page.text.startswith(f"# {page.title}\n\n")
    assert sum("\n| --- |" in page.text for page in reader.pages) > 100
    paragraphs = [b for p in reader.pages for b in p.text.split("\n\n") if len(b.split()) > 20]
    assert len(set(paragraphs)) > 0.7 * len(paragraphs)


def test_no_text_has_a_slip_of_the_templates(reader):
    slip = re.compile(
        r"[{}\[\]]|<\d|a/an|  | [,.]|\.\.|\b([a-z]+) \1\b|\ba (?!uni|use|one)[aeiou]"
        r"|\ban (?!ho)[b-df-hj-np-tv-z]|\b[Ww]e (is|has|was)\b|(?<![\d.,])1 (hours|days|months)"
    )
    for text in (*(p.text for p in reader.pages), *(q.question for q in reader.questions)):
        assert not (found := slip.search(text)), text[max(0, found.start() - 40) : found.end() + 40]
