"""Whole runs on a loopback search server and site."""

import json
import lzma
import zipfile

import pytest

from evals.runs import load_run
from evals.runs.traces import read_traces
from evals.suites import load_suite
from research_system.files import write_jsonl
from tests.support.scripted import investigate
from tests.support.web_server import Reply, html, results
from tests.support.world import CONFLICT, PAGES, write_corpus

FEES = {"Alder": "2.9%", "Birch": "1.4%", "Cedar": "3.5%", "Dogwood": "2.0%", "Elm": "4.4%"}
SAME = ["question_id", "status", "fact_recall", "claims_cited", "claims_supported", "usd"]


def listed(names):
    return " and ".join(", ".join(names).rsplit(", ", 1))


def unpacked(path):
    if path.suffix == ".eval":
        with zipfile.ZipFile(path) as log:
            return b"".join(map(log.read, log.namelist()))
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


@pytest.fixture
def web(tmp_path, engine, site, home):
    """Alder, Birch and Cedar can be read. Dogwood's page is closed, and Elm has none."""
    pages = {name: f"The fee of {name} is {fee}." for name, fee in FEES.items()}
    site.routes |= {f"/{name}": html(name, f"Welcome. {text}") for name, text in pages.items()}
    site.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /Dogwood")
    engine.routes["/search"] = lambda request: results(
        *(
            (f"{home}/{name}", name, pages[name])
            for name in FEES
            if name in request.query["q"][0] and name != "Elm"
        )
    )
    asked = {"one": ["Alder"], "three": ["Alder", "Birch", "Cedar"], "lost": ["Dogwood", "Elm"]}
    (tmp_path / "suite").mkdir()
    write_jsonl(
        tmp_path / "suite/questions.jsonl",
        (
            {
                "id": name,
                "question": f"What is the fee of {listed(subjects)}?",
                "facts": [{"text": pages[s], "subject": s, "values": [FEES[s]]} for s in subjects],
            }
            for name, subjects in asked.items()
        ),
    )
    (tmp_path / "web.toml").write_text(
        f'[web]\nsearch = ["searxng"]\napi_base.searxng = "{engine.url}"\nallow = ["site.test"]\n'
        "search_usd.searxng = 0.01\nmax_retries = 0\nsearch_seconds = 120\nfetch_seconds = 120\n"
    )
    return ["--suite", "suite", "--config", "web.toml", "--repeats", 1]


def test_a_live_run_is_scored_diagnosed_replayed_and_frozen(cli, web, engine, site, tmp_path):
    terms = "[settings]\nbudget.max_usd = 0.75\ntools.hits = 4\n"
    (tmp_path / "suite/suite.toml").write_text(terms)
    made = cli("run", *web, "--set", "pass_recall=0.5", "--out", "live")
    assert made.code == 0, made.err
    live = load_run("live").scores
    assert list(live.fact_recall) == [1, 1, 0]
    assert list(live.claims_supported[:2]) == list(live.claims_cited[:2]) == [1, 3]
    spans = [span for row in read_traces("live") for span in row.report.trace]
    models = [span for span in spans if span.kind == "model"]
    assert live.model_calls.sum() == len(models)
    searches = 0.01 * len(engine.requests)
    assert live.usd.sum() == pytest.approx(sum(span.usd for span in models) + searches)

    losses = cli("diagnose", "live", "--json").json["losses"]
    assert [(loss["stage"], loss["cause"]) for loss in losses] == [
        ("not_retrieved", "unreadable"),
        ("not_retrieved", "not_fetched"),
    ]
    assert "robots.txt" in losses[0]["evidence"]

    engine.requests.clear(), site.requests.clear()
    gated = json.loads(cli("gate", "--baseline", "live", "--out", "again", "--json").out)
    assert (gated["model_calls"], gated["changes"]) == ({"live": 0, "replayed": len(models)}, [])
    assert load_run("again").scores[SAME].equals(live[SAME])

    frozen = cli("freeze", "live", "--out", "frozen", "--json").json
    assert (frozen["pages"], frozen["questions"], len(frozen["unreadable"])) == (3, 3, 1)
    assert cli("run", "--suite", "frozen", "--repeats", 1, "--out", "offline").code == 0
    offline = load_run("offline")
    assert offline.scores[SAME[:1] + SAME[2:5]].equals(live[SAME[:1] + SAME[2:5]])
    assert offline.manifest.suite.hash == load_run("live").manifest.suite.hash
    assert offline.manifest.max_usd == 0.75
    assert frozen["settings_left_out"] == ["pass_recall", "tools.hits"]
    assert "frozen from the live web" in offline.manifest.suite.note
    assert (engine.requests, site.requests) == ([], [])

    assert "exists already" in cli("freeze", "live", "--out", "frozen").err
    assert "not made on the live web" in cli("freeze", "offline", "--out", "x.jsonl").err
    assert not (tmp_path / "x.jsonl").exists()


def test_a_run_keeps_no_key_or_header_and_replays_without_them(
    cli, web, engine, site, tmp_path, monkeypatch
):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-SECRET")
    monkeypatch.setenv("TAVILY_API_BASE", engine.url)
    search = engine.routes["/search"]
    engine.routes["/search"] = lambda r: Reply("bad tvly-SECRET", 500) if r.body else search(r)
    site.routes["/Alder"].headers = {"Set-Cookie": "id=SECRET"}
    flags = [*web, "--limit", 1, "--set", "web.search=tavily,searxng"]
    made = cli("run", *flags, "--out", "live")
    assert made.code == 0, made.err
    assert engine.requests[0].headers["Authorization"] == "Bearer tvly-SECRET"
    kept = b"".join(unpacked(path) for path in (tmp_path / "live").rglob("*.*"))
    assert b"Welcome. The fee of Alder" in kept
    assert b"SECRET" not in kept + (made.out + made.err).encode()

    monkeypatch.delenv("TAVILY_API_KEY")
    engine.requests.clear(), site.requests.clear()
    gated = json.loads(cli("gate", "--baseline", "live", "--out", "again", "--json").out)
    assert (gated["model_calls"]["live"], engine.requests, site.requests) == (0, [], [])
    assert load_run("again").scores[SAME].equals(load_run("live").scores[SAME])


def test_a_comparison_on_pages_that_change_cites_what_each_task_fetched(
    cli, web, site, engine, home, tmp_path
):
    engine.routes["/search"] = results((f"{home}/Alder", "Alder", "About the fee of Alder"))
    site.routes["/Alder"] = [html("Alder", f"The fee of Alder is {x}.") for x in ("2.9%", "7.7%")]
    made = cli("compare", *web, "--limit", 1, "--out", "both")
    assert made.code == 0, made.err
    single, multi = (load_run(f"both/{arm}").scores.iloc[0] for arm in ("single", "multi"))
    assert (single.fact_recall, multi.fact_recall) == (1, 0)
    assert single.claims_supported == multi.claims_supported == multi.claims_cited == 1
    assert "Run on the live web" in (tmp_path / "both/report.html").read_text()
    summary = json.loads((tmp_path / "both/summary.json").read_text())
    assert summary["diagnosis"]["multi"]["stages"]["source_wrong"] == 1
    frozen = cli("freeze", "both", "--out", "pages.jsonl", "--json").json
    assert (frozen["pages"], frozen["changed"]) == (1, [f"{home}/Alder"])


@pytest.mark.parametrize("down", ["search", "sites"])
def test_a_run_during_an_outage_has_no_scores(cli, web, engine, site, tmp_path, down):
    engine.routes |= {"/search": Reply(status=503)} if down == "search" else {}
    site.routes["/robots.txt"] = None
    made = cli("run", *web, "--limit", 2, "--out", "live")
    assert (made.code, "is down" in made.err) == (2, True), made.err
    assert not (tmp_path / "live/scores.csv").exists()


def test_a_gate_does_not_block_on_a_search_outage(cli, web, engine):
    assert cli("run", *web, "--out", "live").code == 0
    search = engine.routes["/search"]
    engine.routes["/search"] = lambda r: search(r) if "Alder" in r.query["q"][0] else Reply("", 503)
    gated = cli("gate", "--baseline", "live", "--calls", "record", "--out", "new", "--json")
    assert (gated.code, "live web failed" in gated.out) == (3, True), gated


def test_a_port_is_not_read_as_a_figure_of_a_disputed_claim():
    pages = [
        page.model_copy(update={"url": f"http://wiki:8080/{n}"}) for n, page in enumerate(PAGES)
    ]
    assert "According to wiki (2021-05-09)" in investigate(CONFLICT, pages=pages).markdown


def test_a_fact_outside_the_sources_is_not_blamed_on_search(cli, web, tmp_path):
    write_corpus(tmp_path / "suite")
    made = cli(
        "run", "--suite", "suite", "--limit", 1, "--set", "sources=birch.example", "--out", "r"
    )
    assert made.code == 0, made.err
    causes = cli("diagnose", "r", "--json").json["causes"]
    assert [cause["cause"] for cause in causes] == ["outside_sources"]
    assert "no page is in" in cli("run", "--suite", "suite", "--set", "sources=elm.example").err


def test_a_users_agent_is_held_to_the_pages_it_cites_and_they_are_frozen(cli, web, home, tmp_path):
    (tmp_path / "hasty.py").write_text(
        "def answer(question):\n"
        f"    return 'The fee of Alder is 2.9% ([a]({home}/Alder#fee)).'"
        f" ' The fee of Oak is 1% ([b]({home}/Oak)).'"
    )
    made = cli("run", *web, "--limit", 1, "--arm", "hasty.py:answer", "--out", "own")
    assert made.code == 0, made.err
    run = load_run("own")
    assert (run.scores.claims_cited[0], run.scores.claims_supported[0]) == (2, 1)
    assert cli("freeze", "own", "--out", "frozen").code == 0
    frozen = load_suite("frozen")
    assert (frozen.hash, list(frozen.corpus.pages)) == (run.manifest.suite.hash, [f"{home}/Alder"])
