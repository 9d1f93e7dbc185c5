import pytest

from evals.runs import load_run
from tests.research_system.tools.web.conftest import engine, home, names, site  # noqa: F401
from tests.support.web_server import Reply, html, results

AGENT = """
def answer(question, search):
    try:
        [hit] = search(question)["hits"]
    except Exception:
        return "Nothing was found."
    return {"markdown": f"{hit['text']} ([source]({hit['url']}))", "usd": 0.5}
"""


def test_an_agent_on_the_web_is_held_to_the_pages_it_cites(run, write, engine, site, home):  # noqa: F811
    write("agent.py", AGENT)
    settings = f'search = ["searxng"]\napi_base.searxng = "{engine.url}"\nallow = ["site.test"]'
    write("web.toml", f"[web]\n{settings}\nsearch_usd.searxng = 0.01\nmax_retries = 0\n")
    flags = ("agent.py:answer", "--config", "web.toml", "--limit", 1)

    engine.routes["/search"] = Reply("busy", status=503)
    stopped = run(*flags)
    assert stopped.code == 2 and "Search is down" in stopped.err

    fee = "The fee of Alder is 2.9%."
    site.routes["/alder"] = html("Alder", f"Welcome. {fee}")
    engine.routes["/search"] = results((f"{home}/alder", "Alder", fee))
    run(*flags)
    [row] = load_run("run").scores.to_dict("records")
    assert (row["claims_supported"], row["fetches"], row["web_errors"]) == (1, 0, 0)
    assert row["usd"] == pytest.approx(0.51)


@pytest.mark.parametrize("reply", [Reply(status=404), None])
def test_a_cited_page_that_could_not_be_fetched_is_unjudged(
    run,
    write,
    engine,  # noqa: F811
    site,  # noqa: F811
    home,  # noqa: F811
    reply,
):
    write("agent.py", f"def answer(question): return 'The fee of Alder is 2.9% ({home}/alder).'")
    settings = f'search = ["searxng"]\napi_base.searxng = "{engine.url}"\nallow = ["site.test"]'
    write("web.toml", f"[web]\n{settings}\nmax_retries = 0\n")
    site.routes["/alder"] = reply
    run("agent.py:answer", "--config", "web.toml", "--limit", 1)
    [row] = load_run("run").scores.to_dict("records")
    assert (row["claims_cited"], row["claims_supported"]) == (1, 0)
    assert row["claims_unjudged"] == 1
