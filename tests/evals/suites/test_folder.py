"""Suites that users bring."""

import json
import subprocess
import sys

import pytest

from evals.suites import load_suite
from research_system.errors import InputError

FIRST = '{"id": "q1", "question": "Who?", "facts": ["Jo did."]}\n'
PAGE = '{"url": "https://a.example/", "text": "Jo did."}\n'


def folder(path, questions=FIRST, corpus=PAGE, about=None):
    path.mkdir(exist_ok=True)
    files = {"questions.jsonl": questions, "corpus.jsonl": corpus, "suite.toml": about}
    for name, text in files.items():
        if text is not None:
            (path / name).write_text(text, encoding="utf-8")
    return str(path)


def test_two_files_make_a_suite(tmp_path):
    suite = load_suite(folder(tmp_path))
    assert (suite.name, suite.note, suite.settings) == (str(tmp_path), "", [])
    assert suite.questions[0].facts[0].text == "Jo did."
    assert suite.corpus.search("Jo", 1) and not suite.corpus.generated


def test_without_a_corpus_it_can_still_be_triaged(tmp_path):
    assert load_suite(folder(tmp_path, corpus=None)).corpus is None


def test_suite_toml_gives_the_note_and_default_settings(tmp_path):
    about = 'note = "Ours."\ngenerated = true\n[settings]\nbudget.max_usd = 0.5\n'
    suite = load_suite(folder(tmp_path, about=about))
    assert suite.note == "Ours." and suite.corpus.generated
    assert suite.settings == [(str(tmp_path / "suite.toml"), ("budget", "max_usd"), 0.5)]


def test_the_hash_follows_the_content_and_not_the_layout(tmp_path):
    relaid = json.dumps({"facts": [{"text": "Jo did."}], "question": "Who?", "id": "q1", "x": 1})
    plain, same, other = (
        load_suite(folder(tmp_path / str(n), text)).hash
        for n, text in enumerate((FIRST, f"\ufeff\n{relaid}\r\n", FIRST.replace("Jo", "Al")))
    )
    assert plain == same != other


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"questions": None}, r"it has no questions\.csv"),
        ({"questions": "\n"}, r"questions\.jsonl: the file has no rows"),
        ({"questions": FIRST * 2}, r"questions\.jsonl, row 2: id 'q1' is also on row 1"),
        ({"questions": FIRST + '{"id": 2}'}, r"questions\.jsonl, row 2: question is missing"),
        ({"questions": FIRST.replace("facts", "fact")}, r'row 1: .*did you mean "facts"'),
        ({"questions": FIRST[:-2] + ', "kind": "wide"}'}, r"row 1: kind is 'wide'"),
        (
            {"questions": FIRST[:-2] + ', "human_steps": [{"id":1,"text":"a","depends_on":[1]}]}'},
            r"row 1: human_steps .*earlier ones",
        ),
        ({"corpus": PAGE + "{"}, r"corpus\.jsonl, row 2: invalid JSON"),
        ({"about": "format_version = 2"}, r"suite\.toml: format_version is 2.*upgrade"),
        ({"about": "[setting]"}, r"suite\.toml: setting is not a known key"),
        ({"about": "settings.budget.max_us = 1"}, r"suite\.toml: .*did you mean budget\.max_usd"),
        ({"about": "settings.corpus = 'x'"}, r"suite\.toml: a suite cannot set corpus"),
        ({"about": "settings.web.allow = []"}, r"suite\.toml: a suite cannot set web\.allow"),
        ({"about": "settings.model.name = 'x'"}, r"suite\.toml: a suite cannot set model\.name"),
    ],
)
def test_a_broken_folder_is_refused_with_file_row_and_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_suite(folder(tmp_path, **files))


@pytest.mark.parametrize("name", ["musiq", ""])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(InputError, match="use release, musique, factbook"):
        load_suite(name)


def test_a_folder_with_a_bundled_name_is_reached_by_its_path(tmp_path, monkeypatch):
    folder(tmp_path / "release")
    monkeypatch.chdir(tmp_path)
    assert len(load_suite("./release").questions) == 1
    bundled = load_suite("release")
    assert len(bundled.questions) == 150 and bundled.corpus.generated


def test_the_minimal_pairs_are_40_groups_of_one_broad_and_one_narrow_question():
    questions = load_suite("routing-pairs").questions
    assert [q.kind for q in questions] == ["broad", "narrow"] * 40
    assert [q.group for q in questions[::2]] == [q.group for q in questions[1::2]]
    assert len({q.group for q in questions}) == 40


def test_importing_a_question_loads_no_heavy_library():
    code = "import sys, evals.suites.question; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
