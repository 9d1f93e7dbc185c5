"""The suites that are built from public data."""

import asyncio
import json
import re
from collections import Counter

import pytest

from evals.grading import grade_checklist
from evals.judges import LexicalJudge
from evals.suites import load_suite
from evals.suites.factbook.fields import BORDERS, CAPITAL, EXPORTS, FIGURES, IMPORTS

LABELS = {field.nouns: field.label for field in (CAPITAL, *FIGURES, BORDERS, EXPORTS, IMPORTS)}


@pytest.fixture(scope="module")
def musique(public_data):
    return load_suite("musique")


@pytest.fixture(scope="module")
def factbook(public_data):
    return load_suite("factbook")


def recalled(question, markdown):
    grade = asyncio.run(grade_checklist(question, markdown, LexicalJudge()))
    return [result.judgment.supported for result in grade.fact_results]


def test_musique_keeps_every_paragraph_and_has_a_fact_for_each_step(musique):
    assert (len(musique.questions), len(musique.corpus.pages)) == (100, 1890)
    for question in musique.questions:
        assert len(question.facts) == len(question.human_steps) == int(question.id[0])
        for fact in question.facts:
            assert not re.search(r"#\d|>>", fact.text + fact.subject)
            page = musique.corpus.pages[fact.sources[0]]
            assert fact.values[0].lower() in f"{page.title} {page.text}".lower()


def test_musique_questions_that_share_a_hop_share_a_group(musique):
    groups = {}
    for question in musique.questions:
        for hop in question.id.partition("__")[2].split("_"):
            assert groups.setdefault(hop, question.group) == question.group
    assert len(set(groups.values())) == 98


def test_a_musique_paragraph_mostly_recalls_its_own_fact_and_not_another(musique):
    def as_report(fact):
        page = musique.corpus.pages[fact.sources[0]]
        return f"## {page.title}\n\n{page.text}"

    own, other = [], []
    for question, before in zip(musique.questions[1:], musique.questions, strict=False):
        own += [recalled(question, as_report(f))[n] for n, f in enumerate(question.facts)]
        other += recalled(question, as_report(before.facts[0]))
    assert sum(own) / len(own) > 0.65
    assert sum(other) / len(other) < 0.01


def test_fanoutqa_has_checklists_and_steps_and_says_that_it_needs_live_search(public_data):
    suite = load_suite("fanoutqa")
    assert len(suite.questions) == 310 and suite.corpus is None and "live search" in suite.note
    assert all(q.kind == "broad" and q.facts and q.human_steps for q in suite.questions)


def test_routing_alternates_the_kinds_while_both_last(public_data):
    kinds = [question.kind for question in load_suite("routing").questions]
    assert kinds == ["broad", "narrow"] * 100 + ["broad"] * 210


def test_factbook_pages_are_markdown_without_html(factbook):
    assert len(factbook.corpus.pages) == 261 and not factbook.corpus.generated
    for page in factbook.corpus.pages.values():
        assert page.text.startswith(f"# {page.title}\n\n## ")
        assert not re.search(r"</?[a-z]|&[a-z]+;", page.text)


def test_factbook_alternates_kinds_and_asks_no_fact_twice(factbook):
    assert [question.kind for question in factbook.questions] == ["broad", "narrow"] * 75
    facts = Counter(fact.text for question in factbook.questions for fact in question.facts)
    assert set(facts.values()) == {1}
    broad = factbook.questions[::2]
    assert {len({fact.subject for fact in q.facts}) for q in broad} == set(range(4, 11))
    assert sum(not all(f.subject in q.question for f in q.facts) for q in broad) == 25


def test_the_factbook_suite_stays_the_same_so_that_old_runs_can_be_compared(factbook):
    assert (factbook.hash, factbook.corpus.hash) == ("dee22ade68cadd00", "940694684880addf")


def source_line(suite, fact):
    lines = suite.corpus.pages[fact.sources[0]].text.splitlines()
    return next(line for line in lines if line.startswith(f"- {LABELS[fact.attributes]}: "))


def test_every_factbook_fact_is_in_its_source(factbook):
    for fact in (fact for question in factbook.questions for fact in question.facts):
        text = source_line(factbook, fact).partition(": ")[2]
        if listed := re.findall(r"([A-Z][^\d;,]+) ([\d,.]+)(?: km|%)", text):
            largest, _ = max(listed, key=lambda entry: float(entry[1].replace(",", "")))
            assert largest in fact.values or largest == "Cote d'Ivoire"
        else:
            assert f"{text} ".startswith(f"{fact.values[0]} "), fact.text


def test_the_neighbours_asked_for_are_those_in_the_published_file(factbook, public_data):
    borders = []
    for path in public_data.glob("factbook/*/*.json"):
        geography = json.loads(path.read_text("utf-8")).get("Geography", {})
        if found := geography.get("Land boundaries", {}).get("border countries"):
            borders.append(set(re.findall(r"([A-Z][^\d;]+) [\d,.]+ km", found["text"])))
    checked = 0
    for question in factbook.questions[::2]:
        if re.search("that border|neighbours of|a border with", question.question):
            names = {(f.subject.replace("ô", "o"), *f.aliases) for f in question.facts}
            assert any(
                len(names) == len(listed) and all(listed.intersection(name) for name in names)
                for listed in borders
            ), question.question
            checked += 1
    assert checked == 20


def test_the_judge_accepts_a_factbook_source_line_but_not_under_the_wrong_country(factbook):
    right, wrong = [], []
    for question in factbook.questions[:48]:
        lines = [source_line(factbook, fact) for fact in question.facts]
        headed = zip(question.facts, lines, strict=True)
        right += recalled(question, "\n\n".join(f"## {f.subject}\n\n{line}" for f, line in headed))
        if question.kind == "broad":
            wrong += recalled(question, "## Ruritania\n\n" + "\n".join(lines))
    assert sum(right) / len(right) > 0.99
    assert not any(wrong)
