import pytest

from tests.support.openai_server import completion, error
from tests.support.providers import PROVIDERS


def outcomes(result):
    return {check["check"]: check["outcome"] for check in result.json["checks"]}


@pytest.mark.parametrize("kind", ["anthropic", "openai-responses", "gemini", "deepseek"])
def test_a_working_model_passes_for_a_few_cents(cli, kind):
    with PROVIDERS[kind](thinking=100) as provider:
        result = cli("doctor", *provider.flags(), "--json")
    passed = dict.fromkeys(["price", "key", "structured output", "tools", "judge"], "ok")
    assert (result.code, outcomes(result)) == (0, passed | {"search": "skipped"}), result.out
    assert result.json["usd"] == pytest.approx(provider.bill) and provider.bill < 0.02


def test_a_refused_key_is_quoted_and_nothing_more_is_tried(cli, server, paid):
    server.handler = lambda _: error(401, "This key was revoked")
    result = cli("doctor", *paid, "--judge", "lexical")
    assert (result.code, len(server.requests)) == (1, 1) and "key was revoked" in result.out


def test_a_model_that_calls_no_tool_is_told_the_setting_for_that(cli, server, paid):
    server.handler = lambda _: completion({"answer": 7})
    result = cli("doctor", *paid, "--judge", "lexical")
    assert result.code == 1 and "--set model.actions=json" in result.out


def test_nothing_is_sent_past_the_cap(cli, server, paid):
    result = cli("doctor", *paid, "--judge", "lexical", "--max-usd", 0.0001, "--json")
    assert outcomes(result)["key"] == "skipped" and not server.requests


def test_a_missing_price_is_said_before_any_call(cli, server):
    address = f"--set=model.api_base={server.url}"
    result = cli("doctor", "--model", "openai/own", address, "--judge", "lexical", "--json")
    assert (result.code, outcomes(result)["price"]) == (1, "failed") and not server.requests
