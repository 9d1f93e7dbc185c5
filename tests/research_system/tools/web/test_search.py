import asyncio
import json
import threading

import pytest

from research_system import FatalError, InputError, research
from research_system.budget import Amount, BudgetExhausted, Ledger
from research_system.models.protocol import Unavailable
from research_system.recording.tape import Player
from research_system.tools.corpus import Corpus
from research_system.tools.toolbox import open_toolbox
from research_system.tools.web import check_web
from research_system.trace import Trace
from tests.support.web_server import Reply, html, results

KEY = "tvly-0123456789abcdef"
HIT = ("https://alder.example/", "Alder", "The fee of Alder is 2.9%.")
BUSY = Reply(status=429, headers={"Retry-After": "0"})
QUESTION = "What is the fee of Alder?"


@pytest.fixture
def tavily(other, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", KEY)
    monkeypatch.setenv("TAVILY_API_BASE", other.url)
    return other


class Searching:
    def __init__(self, config, *queries, usd=1.0, tapes=()):
        self.results, self.error = [], None
        asyncio.run(self._run(config, queries, usd, tapes))

    async def _run(self, config, queries, usd, tapes):
        self.trace, self.ledger = Trace(), Ledger(Amount.of(usd, 1))
        player = Player(tapes, may_call=not tapes)
        tools = open_toolbox(config, Corpus([]), self.trace, self.ledger, player)
        try:
            for query in queries:
                self.results.append(await tools.search(query))
        except Exception as error:
            self.error = error
        self.tape = player.tape
        self.calls = [span for span in self.trace.spans if span.kind == "web"]

    @property
    def urls(self):
        return [hit["url"] for hit in self.results[-1]["hits"]]


def test_hits_are_plain_text_within_the_sources_and_the_limit(live, engine):
    engine.routes["/search"] = results(
        ("https://notalder.example/", "", ""),
        ("javascript:alert(1)", "", ""),
        (HIT[0], "A &amp; B", "The <strong>fee</strong> is <3%."),
        HIT,
        *((f"https://docs.alder.example/{n}", "", "word " * 5_000) for n in range(9)),
    )
    done = Searching(live(sources=["alder.example"]), "fee & more=1\n费用")
    first = done.results[0]["hits"][0]
    assert (first["title"], first["text"], first["whole_page"]) == (
        "A & B",
        "The fee is <3%.",
        False,
    )
    assert done.urls == [HIT[0], *(f"https://docs.alder.example/{n}" for n in range(4))]
    assert engine.requests[0].query["q"] == ["fee & more=1 费用"]


def test_a_provider_gets_the_key_and_the_domains_and_is_paid_once_a_query(live, tavily):
    tavily.routes["/search"] = results(HIT)
    config = live(web={"search": ["tavily"]}, sources=["https://alder.example/"])
    done = Searching(config, "fee", "fee", " ")
    [request] = tavily.requests
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert json.loads(request.body)["include_domains"] == ["alder.example"]
    assert done.ledger.spent.usd == done.calls[0].usd == check_web(config)["tavily"] > 0


def test_a_provider_is_given_no_domains_that_would_leave_out_a_source(live, tavily):
    tavily.routes["/search"] = results(("http://wiki/fees", "", ""))
    done = Searching(live(web={"search": ["tavily"]}, sources=["a.example", "http://wiki"]), "fee")
    assert "include_domains" not in json.loads(tavily.requests[0].body)
    assert done.urls == ["http://wiki/fees"]


def test_a_search_that_the_budget_cannot_cover_is_not_sent(live, engine):
    engine.routes["/search"] = results(HIT)
    done = Searching(live(web={"search_usd": {"searxng": 0.4}}), "a", "b", "c")
    assert isinstance(done.error, BudgetExhausted)
    assert (len(engine.requests), done.ledger.spent.usd) == (2, 0.8)


@pytest.mark.parametrize(
    ("reply", "is_billed"),
    [
        (Reply(f"bad key {KEY}", 401), False),
        (Reply(f"no such {KEY}", 500), False),
        (Reply(f"<html>{KEY}"), False),
        (BUSY, False),
        (None, False),
        (Reply(wait=threading.Event()), True),
    ],
    ids=["refused", "error", "not json", "rate limit", "hangs up", "silent"],
)
def test_a_failing_provider_is_passed_over_and_that_replays(
    live, engine, tavily, capfd, reply, is_billed
):
    tavily.routes["/search"], engine.routes["/search"] = reply, results(HIT)
    web = {"search": ["tavily", "searxng"], "search_usd": {"tavily": 0.25}}
    config = live(web=web | {"search_seconds": 1.0 if is_billed else 30.0})
    done = Searching(config, "fee", "home")
    asked = len(tavily.requests), len(engine.requests)
    again = Searching(config, "fee", "home", tapes=[done.tape])
    assert asked == (len(tavily.requests), len(engine.requests))
    for run in (done, again):
        assert [call.details["provider"] for call in run.calls] == ["tavily", "searxng", "searxng"]
        assert (run.urls, run.ledger.spent.usd) == ([HIT[0]], 0.25 * is_billed)
        assert not any(call.details.get("outage") for call in run.calls)
    assert KEY not in f"{done.tape}{done.trace.spans}{capfd.readouterr()}"


def test_a_rate_limit_is_waited_out_and_then_is_an_outage(live, engine):
    engine.routes["/search"] = [BUSY, results(HIT), BUSY]
    done = Searching(live(web={"max_retries": 2}), "fee", "home")
    assert (done.urls, type(done.error)) == ([HIT[0]], Unavailable)
    assert [bool(call.details.get("outage")) for call in done.calls] == [False] * 2 + [True] * 3


def test_pauses_grow_and_one_of_an_hour_is_not_waited_for(live, engine, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    engine.routes["/search"] = [*[Reply(status=503)] * 2, Reply("", 429, {"Retry-After": "3600"})]
    done = Searching(live(web={"max_retries": 5}), "fee")
    first, second = filter(None, pauses)
    assert (0.5 <= first <= 1, second, type(done.error)) == (True, 2 * first, Unavailable)


def test_a_provider_is_not_asked_before_its_time_while_another_is_retried(live, engine, tavily):
    tavily.routes["/search"] = Reply("", 429, {"Retry-After": "20"})
    engine.routes["/search"] = [BUSY, BUSY, results(HIT)]
    done = Searching(live(web={"search": ["tavily", "searxng"], "max_retries": 2}), "fee")
    assert (done.urls, len(tavily.requests)) == ([HIT[0]], 1)


def test_a_refused_key_ends_the_run_and_a_rejected_query_does_not(live, engine):
    engine.routes["/search"] = [Reply(status=400), Reply(status=403)]
    done = Searching(live(web={"max_retries": 2}), "(", "fee")
    assert done.results == [{"hits": [], "error": "the search engine rejected this query"}]
    assert isinstance(done.error, FatalError) and "search.formats" in str(done.error)
    assert len(engine.requests) == 2


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [("brave", 422, "SUBSCRIPTION_TOKEN_INVALID"), ("serper", 400, "Not enough credits")],
)
def test_a_bad_key_or_spent_credit_ends_the_run_in_the_providers_words(
    live, other, monkeypatch, name, status, said
):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    monkeypatch.setenv(f"{name.upper()}_API_BASE", f"{other.url}/search")
    other.routes["/search"] = Reply(json.dumps({"message": f"{said} for {KEY}"}), status)
    done = Searching(live(web={"search": [name], "search_usd": {name: 0.005}}), "fee")
    assert isinstance(done.error, FatalError) and said in str(done.error)
    assert KEY not in str(done.error) and said not in repr(done.tape)


@pytest.mark.parametrize(
    ("web", "cause"),
    [
        ({"search": ["tavly"]}, "no provider 'tavly'.*tavily"),
        ({"search_usd": {"searx": 0}}, "web.search_usd: .*no provider"),
        ({"search": ["searxng", "tavily"]}, "TAVILY_API_KEY is not set"),
        ({"api_base": {}}, "--set web.api_base.searxng=URL"),
        ({"search": ["brave"]}, "--set web.search_usd.brave="),
    ],
)
def test_a_provider_that_cannot_be_used_is_refused_before_any_call(live, monkeypatch, web, cause):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    with pytest.raises(InputError, match=cause):
        asyncio.run(research(QUESTION, live(web=web)))


def test_a_collection_is_no_source_on_the_web(live):
    with pytest.raises(InputError, match='"legal" is no domain'):
        asyncio.run(research(QUESTION, live(), sources=["alder.example", "legal"]))


@pytest.mark.parametrize("mode", ["multi", "workflow"])
@pytest.mark.parametrize(
    ("search", "page", "status", "said"),
    [
        (200, 200, "done", "2.9%"),
        (None, 200, "insufficient_evidence", "No evidence was found"),
        (200, 404, "insufficient_evidence", "could be read: the site gave HTTP 404"),
        (200, 503, "failed", "could be read: the site gave HTTP 503"),
        (503, 200, "failed", "No web search was answered"),
    ],
)
def test_an_outage_does_not_read_as_nothing_found(
    live, engine, site, home, mode, search, page, status, said
):
    found = results((home, *HIT[1:])) if search else results()
    engine.routes["/search"] = Reply(status=503) if search == 503 else found
    site.routes["/"] = html(*HIT[1:]) if page == 200 else Reply(status=page)
    report = asyncio.run(research(QUESTION, live(), mode=mode))
    assert (report.status, said in report.markdown) == (status, True)
    assert ("outage" in report.trace[0].details) == (status == "failed")


def test_an_attached_file_is_searched_beside_the_web(live, engine, site, home, tmp_path):
    engine.routes["/search"], site.routes["/"] = results((home, *HIT[1:])), html(*HIT[1:])
    (tmp_path / "birch.md").write_text("# Birch\n\nThe fee of Birch is 1.4%.")
    asked = research("What is the fee of Alder and Birch?", live(), files=tmp_path / "birch.md")
    report = asyncio.run(asked)
    assert {finding.source_url for finding in report.findings} == {home, "birch.md"}
    assert [page.url for page in report.pages] == [home]
