"""The command in a real pseudo-terminal."""

import signal
import sys

import pytest

from evals.labels.tasks import COVERAGE
from tests.evals.labels.folders import stored, write_facts, write_run

pexpect = pytest.importorskip("pexpect")


@pytest.fixture
def start():
    children = []

    def spawn(folder, *options):
        command = ["-c", "from evals.cli import main; main()", "label", str(folder), *options]
        children.append(pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=120))
        return children[-1]

    yield spawn
    for child in children:
        child.close(force=True)


def press(child, *steps):
    """Each step is the claim that must be on the screen, and what to type then."""
    for number, keys in steps:
        child.expect_exact(f"Claim {number} of")
        child.expect_exact("[q] quit")
        child.send(keys)


def finish(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def test_keys_label_skip_and_go_back_and_an_interrupt_loses_nothing(run, start, draw):
    ids = [row["id"] for row in draw(run, "--size", 4)]
    child = start(run, "--by", "one")
    press(child, (1, "y"), (2, "\x1b[D"), (1, "N"), (2, "s"), (3, "y"), (4, ""))
    child.sendintr()
    child.expect_exact("Every answer is saved")
    assert child.getecho()
    assert finish(child) == 130
    assert stored(run) == {"one": {ids[0]: False, ids[2]: True}}

    child = start(run, "--by", "one")
    press(child, (2, "y"), (4, "n"))
    child.expect_exact("[q] finish")
    child.send("q")
    assert finish(child) == 0
    assert "labelled 4 of 4" in child.before
    assert "Corrected" in child.before
    assert stored(run) == {"one": dict(zip(ids, [False, True, True, False], strict=True))}


def test_a_fact_is_shown_after_its_report_and_labelled_by_the_same_keys(run, start, draw):
    (row,) = draw(write_facts(run), "--task", "coverage", "--size", 1)
    child = start(run, "--task", "coverage", "--by", "one")
    for text in ("Fact 1 of 1", "Report", row["question"], row["fact"], "Covered?"):
        child.expect_exact(text)
    child.send("nq")
    assert finish(child) == 0
    assert "Fact recall, corrected" in child.before
    assert (stored(run, COVERAGE), stored(run)) == ({"one": {row["id"]: False}}, {})


def test_a_claim_cannot_drive_the_terminal_and_a_kill_loses_nothing(tmp_path, start):
    run = write_run(tmp_path / "run", "single", claim="[red]a\x1b]0;title\x07b")
    child = start(run, "--by", "one")
    child.expect_exact("[q] quit")
    assert "[red]a ]0;title b" in child.before
    child.send("any pasted text")
    child.send("n")
    press(child, (2, ""))
    child.kill(signal.SIGKILL)
    assert list(stored(run)["one"].values()) == [False]
