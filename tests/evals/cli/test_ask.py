import subprocess
import sys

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
