"""The generator's contract, and the make-up of the questions."""

import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from functools import cache

import numpy as np
import pytest

from evals.suites.generate import MAX_QUESTIONS, generate, write_suite
from evals.suites.generate.vocabulary import vocabulary
from evals.suites.question import Question
from research_system.errors import InputError
from research_system.files import DATASETS, read_unique
from research_system.tools.page import Page

world = cache(generate)
FILES = ("questions.jsonl", "corpus.jsonl", "suite.toml")


def of_kind(kind):
    return [question for question in world(150, 0)[0] if question.kind == kind]


def shape(question):
    subjects = [fact.subject for fact in question.facts]
    if question.kind == "broad":
        first = question.facts[0]
        named = any(name in question.question for name in (first.subject, *first.aliases))
        return "named" if named else "members"
    if len(subjects) > 1 and subjects[1] in question.facts[0].values:
        return "chain"
    alone = all(
        part.endswith((subjects[0], *question.facts[0].aliases)) for part in question.unanswerable
    )
    return "look-up" if len(set(subjects)) == 1 and alone else "comparison"


def domain(question):
    wordings = {fact.attributes[0] for fact in question.facts}
    return max(
        vocabulary().domains, key=lambda d: sum(a.key in wordings for a in d.attributes)
    ).noun


def best_threshold(values, broad):
    """The accuracy of the best rule "broad when above t" or "when below t", in sample."""
    scores = [np.mean((values > cut) == broad) for cut in np.unique(values)]
    return max(max(scores), 1 - min(scores))


def giveaways(questions):
    """The accuracy of the best length rule, and of the best rule on one word's or mark's count."""
    texts = [question.question for question in questions]
    broad = np.array([question.kind == "broad" for question in questions])
    lengths = ([len(text) for text in texts], [len(text.split()) for text in texts])
    counts = [Counter(re.findall(r"\w+|[^\w\s]", text.lower())) for text in texts]
    common = [token for token, n in Counter(t for c in counts for t in c).items() if n > 4]
    return (
        max(best_threshold(np.array(values), broad) for values in lengths),
        max((best_threshold(np.array([c[t] for c in counts]), broad), t) for t in common),
    )


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_bundled_suite_is_what_seed_0_writes_in_any_process(tmp_path, hash_seed):
    code = (
        "import pathlib, sys; from evals.suites.generate import write_suite;"
        "write_suite(pathlib.Path(sys.argv[1]), 150, 0)"
    )
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, env=environment)
    same = {
        n: (tmp_path / n).read_bytes() == (DATASETS / "release" / n).read_bytes() for n in FILES
    }
    assert same == dict.fromkeys(FILES, True)
    assert sum((tmp_path / name).stat().st_size for name in FILES) < 8_000_000


def test_a_written_suite_reads_back_has_no_empty_fields_and_says_it_is_generated(tmp_path):
    folder = tmp_path / "new" / "suite"
    write_suite(folder, 7, seed=3)
    questions, pages = world(7, 3)
    assert read_unique(folder / "questions.jsonl", Question, "id") == questions
    assert read_unique(folder / "corpus.jsonl", Page, "url") == pages
    assert not re.search(r': (\[\]|null|"")', (folder / "questions.jsonl").read_text("utf-8"))
    assert "Generated" in tomllib.loads((folder / "suite.toml").read_text("utf-8"))["note"]


@pytest.mark.parametrize("size", [0, -1, MAX_QUESTIONS + 1])
def test_a_size_out_of_range_is_refused_and_leaves_no_folder(tmp_path, size):
    with pytest.raises(InputError, match="from 1 to 10,000"):
        write_suite(tmp_path / "suite", size, 0)
    assert not (tmp_path / "suite").exists()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_suite(tmp_path, 1, 0)
    with pytest.raises(InputError, match=r"notes\.txt"):
        write_suite(tmp_path / "notes.txt", 1, 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("size", "seed"), [(1, 0), (7, 3), (150, 0), (600, 1)])
def test_any_size_gives_distinct_questions_that_share_no_fact(size, seed):
    questions, pages = world(size, seed)
    assert len({q.id for q in questions}) == len({q.question for q in questions}) == size
    assert [q.kind for q in questions] == (["broad", "narrow"] * size)[:size]
    asked = [(fact.subject, fact.attributes) for q in questions for fact in q.facts]
    assert len(set(asked)) == len(asked)
    assert all(q.facts and q.group is None for q in questions)
    assert len({page.url for page in pages}) == len(pages) >= max(800, 5 * size)
    assert all(len(re.findall(r"\w\S*", p.text)) >= 200 for p in pages)
    assert all(len(p.text.split()) <= 1500 for p in pages)


def test_another_seed_gives_other_names_and_values():
    ours, theirs = ([f for q in world(150, seed)[0] for f in q.facts] for seed in (0, -1))
    names = {fact.subject for fact in ours}
    assert len(names & {fact.subject for fact in theirs}) < 0.1 * len(names)
    assert len({fact.text for fact in ours} & {fact.text for fact in theirs}) < 3


def test_broad_questions_are_4_to_10_subjects_by_2_to_4_attributes():
    sizes = set()
    for question in of_kind("broad"):
        width = len({fact.attributes for fact in question.facts})
        size, rest = divmod(len(question.facts) + len(question.unanswerable), width)
        assert rest == 0
        sizes.add((size, width))
    assert {size for size, _ in sizes} == set(range(4, 11))
    assert {width for _, width in sizes} == {2, 3, 4}


def test_each_shape_has_its_share():
    shapes = Counter(map(shape, world(150, 0)[0]))
    assert shapes == {"named": 50, "members": 25, "look-up": 25, "comparison": 25, "chain": 25}


def test_a_chain_has_a_fact_for_each_step_and_names_only_its_start():
    chains = [question for question in of_kind("narrow") if shape(question) == "chain"]
    assert {len(question.facts) for question in chains} == {2, 3, 4}
    for question in chains:
        for step, following in zip(question.facts, question.facts[1:], strict=False):
            assert step.values == (following.subject,)
            assert following.subject not in question.question


@pytest.mark.parametrize("kind", ["broad", "narrow"])
def test_about_a_quarter_of_each_kind_has_a_gap_and_a_quarter_a_trap(kind):
    assert 17 <= sum(bool(question.unanswerable) for question in of_kind(kind)) <= 20
    assert 17 <= sum(bool(question.forbidden) for question in of_kind(kind)) <= 20


def test_the_first_ten_questions_mix_shapes_and_domains():
    first = world(150, 0)[0][:10]
    assert len(set(map(shape, first))) == 5
    assert len({domain(question) for question in first if question.kind == "broad"}) == 5


@pytest.mark.parametrize(("size", "seed"), [(150, 0), (600, 1)])
def test_neither_length_nor_a_keyword_gives_the_kind_away(size, seed):
    length, (keyword, token) = giveaways(world(size, seed)[0])
    assert length <= 0.65
    assert keyword <= 0.65, token


def test_the_giveaway_check_sees_a_planted_keyword():
    planted = [
        q.model_copy(update={"question": q.question + " Survey" * (q.kind == "broad")})
        for q in world(150, 0)[0]
    ]
    assert giveaways(planted)[1] == (1, "survey")


@pytest.mark.parametrize("word", ["each", "all", "compare", "and", "list", "table"])
def test_telling_words_occur_in_both_kinds(word):
    for kind in ("broad", "narrow"):
        assert any(re.search(rf"\b{word}\b", q.question, re.I) for q in of_kind(kind))
