import subprocess
import sys
from io import StringIO

from tests.support import world
from tests.support.openai_server import error


def test_ask_gives_claims_that_lead_to_quotes(cli, suite):
    report = cli("ask", world.BROAD, "--corpus", suite / "corpus.jsonl", "--json").json
    assert (report["status"], report["mode"], report["unanswered"]) == ("done", "multi", [])
    findings = {finding["finding_id"]: finding for finding in report["findings"]}
    pages = {page.url: page.text for page in world.PAGES}
    assert len(report["claims"]) == 6 and report["cost_usd"] > 0
    for claim in report["claims"]:
        finding = findings[claim["finding_ids"][0]]
        assert claim["verified"] and finding["quote"] in pages[finding["source_url"]]


def test_a_page_cannot_drive_the_terminal(cli, tmp_path):
    pages = [world.page("Alder", "The fee of Alder is \x1b[2J2.9%.")]
    result = cli("ask", world.NARROW, "--corpus", world.write_corpus(tmp_path, pages))
    assert "2.9%" in result.out and "\x1b" not in result.out


def test_a_model_that_fails_gives_exit_code_1(cli, suite, server, paid):
    server.handler = lambda _: error(500)
    assert cli("ask", world.NARROW, "--corpus", suite, *paid).code == 1


def test_help_imports_nothing_heavy():
    code = "import sys, evals.cli; print({'numpy', 'pydantic', 'inspect_ai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_terminal_asks_back_lets_the_plan_be_edited_and_lists_changes(
    cli, tmp_path, monkeypatch
):
    flags = "What is its fee?", "--corpus", world.write_corpus(tmp_path)
    monkeypatch.setattr("sys.stdin", StringIO("Birch\n- 7\n+ What is the home of Cedar?\n\n"))
    first = cli("ask", *flags, "--clarify", "--review", "--json")
    assert "no step 7" in first.err and first.json["confidence"] == "high"
    assert "1.4%" in first.json["summary"] and "Lima" in first.json["markdown"]
    (earlier := tmp_path / "earlier.json").write_text(first.out)
    world.write_corpus(tmp_path, [world.page("Birch", "The fee of Birch is 2%."), world.PAGES[2]])
    again = cli("ask", *flags, "--update", earlier)
    assert "updated: The fee of Birch is 2%.\n  was: The fee of Birch is 1.4%." in again.err


def test_a_plan_that_nobody_accepts_is_not_run(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", StringIO(""))
    stopped = cli("ask", "Who founded Paylane?", "--review")
    assert (stopped.code, stopped.out) == (1, "") and "before the research" in stopped.err
