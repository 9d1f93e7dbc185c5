import subprocess
from pathlib import Path

from tests.support.cli import research

# It reads the answers from the suite, so that a test decides just what it gets wrong.
AGENT = """
import csv

FORGOTTEN = 0
STALE = False
PASTED = 0

ROWS = list(csv.DictReader(open("questions.csv", encoding="utf-8-sig", newline="")))


def answer(question, search):
    place, row = next((n, row) for n, row in enumerate(ROWS) if row["question"] == question)
    facts = row["facts"].splitlines() if place >= FORGOTTEN else ["The campsites are pleasant."]
    hits = [search(fact)["hits"][0] for fact in facts]
    lines = [f"{fact} ([source]({hit['url']}))" for fact, hit in zip(facts, hits)]
    lines += row["forbidden"].splitlines() * STALE
    lines += [f"{hit['text']} ([source]({hit['url']}))" for hit in hits] * PASTED
    return "\\n\\n".join(lines)
"""


def edit(path, old, new):
    text = Path(path).read_bytes().decode()
    assert old in text
    Path(path).write_bytes(text.replace(old, new).encode())


def append(path, text):
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(text)


def git(*arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    done = subprocess.run(["git", *who, *arguments], check=True, capture_output=True, text=True)
    return done.stdout


def commit():
    git("init")
    git("add", "--all")
    git("commit", "--message", "Change")


def accept(*flags, out="runs/main"):
    made = research("run", "--suite", ".", "--repeats", "1", "--out", out, *flags)
    assert made.code == 0, made.err
    got = research("gate", "--baseline", "baseline", "--candidate", out, "--accept")
    assert got.code == 0, got.err
    return got


def gate(*flags):
    return research("gate", "--baseline", "baseline", "--json", *flags)
