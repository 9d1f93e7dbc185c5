"""`research init`, and the commands of docs/getting-started.md as they are written there."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd

from evals.suites import load_suite
from tests.support.paths import ROOT

PAGE = ROOT / "docs" / "getting-started.md"
COMMANDS = [
    line
    for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    for line in block.splitlines()
]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_page_takes_a_spreadsheet_and_documents_to_a_pass_and_a_block(cli):
    cli("init", "example")
    shutil.copytree("example/documents", "my-suite/documents/campsites")
    questions = pd.read_csv("example/questions.csv").rename(columns=str.title)
    questions.to_excel("my-suite/questions.xlsx", index=False, startrow=2)
    verdicts = []
    for line in COMMANDS:
        program, *arguments = shlex.split(line, comments=True)
        code, out, err = cli(*arguments)
        verdict = line.partition("# ")[2]
        assert (program, code) == ("research", int(verdict == "block")), out + err
        assert "Left out of the corpus" not in err
        if verdict:
            assert verdict in out.lower().splitlines()[0] and "identical" not in out
            verdicts.append(verdict)
    assert verdicts == ["pass", "block"]
    assert pd.read_csv("my-suite/baseline/scores.csv")["fact_recall"].mean() > 0.9


def test_init_prints_the_commands_of_the_page(cli):
    printed = re.findall("^research .*", cli("init", "my-suite")[1], re.MULTILINE)
    assert printed == [line.partition("  #")[0] for line in COMMANDS[1:-1]]


def test_the_example_says_that_it_is_invented(cli):
    assert "invented" in cli("init")[1]
    suite = load_suite(".")
    assert (len(suite.questions), len(suite.corpus.pages)) == (40, 8)
    assert suite.corpus.generated and "invented" in suite.note


def test_init_again_overwrites_nothing(cli):
    cli("init", "s")
    for name in ("questions.csv", "gate.toml", "documents/alderbeck.md"):
        Path("s", name).write_text("mine")
    before = contents("s")
    assert json.loads(cli("init", "s", "--json")[1])["written"] == []
    assert contents("s") == before


def test_nothing_invented_is_put_beside_a_users_own_documents(cli):
    Path("s/documents").mkdir(parents=True)
    assert "Add questions.csv" in cli("init", "s")[1]
    assert {path.name for path in contents("s")} == {
        "research.toml",
        "gate.toml",
        ".gitignore",
        "gate.yml",
    }


def test_a_folder_with_a_bundled_name_is_not_mistaken_for_that_suite(cli):
    assert "research data check ./release\n" in cli("init", "release")[1]
