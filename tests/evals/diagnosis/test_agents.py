"""Where an agent other than the pipeline lost a fact."""

import json
from pathlib import Path

import pytest

from tests.support.openai_server import OpenAIServer, completion

FACT = "The fee of Alder is 1.7%."
URL = "https://alder.example/prices"
FILLER = "\n\n".join(f"Alder company history, part {n}. " + "It grew. " * 80 for n in range(6))
AGENT = f"""
from openai import OpenAI

def ask(text):
    messages = [{{"role": "user", "content": text}}]
    return OpenAI().chat.completions.create(model="gpt-6-luna", messages=messages).choices[0]

def never_found(question, search):
    search("weather")
    return "Fees vary."

def found_not_read(question, search):
    search("company history")
    return "Fees vary."

def not_sent(question, search):
    search("fee of Alder")
    ask(question)
    return "Fees vary."

def not_noted(question, search):
    ask(str(search("fee of Alder")))
    return "Fees vary."

def noted(question, search):
    ask("Take notes. " + str(search("fee of Alder")))
    return "Fees vary."

def own_sources(question):
    ask("{FACT}")
    return "Fees vary."

def distorted(question, search):
    search("fee of Alder")
    return "The fee of Alder is 7.1%."
"""


@pytest.mark.parametrize(
    ("function", "cause", "evidence"),
    [
        ("never_found", "never_found", "No search names its subject"),
        ("found_not_read", "found_not_read", "another part of this page"),
        ("not_sent", "read_and_dropped", "sent it to no model"),
        ("not_noted", "read_and_dropped", "no reply has it"),
        ("noted", "read_and_dropped", "A model wrote"),
        ("own_sources", "read_and_dropped", "sent to a model"),
        ("distorted", "read_and_distorted", "7.1%"),
    ],
)
def test_each_way_to_lose_a_fact_is_told_apart(cli, monkeypatch, function, cause, evidence):
    Path("s").mkdir()
    page = {"url": URL, "title": "Prices", "text": f"{FILLER}\n\n{FACT}"}
    Path("s/corpus.jsonl").write_text(json.dumps(page))
    question = {"id": "q", "question": "What is the fee of Alder?", "facts": [FACT]}
    Path("s/questions.jsonl").write_text(json.dumps(question))
    Path("agent.py").write_text(AGENT)
    with OpenAIServer(lambda body: completion(FACT if "notes" in str(body) else "Hm.")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        cli("run", "--suite", "s", "--arm", f"agent.py:{function}", "--repeats", 1, "--out", "run")
    [loss] = cli("diagnose", "run", "--json").json["losses"]
    assert loss["cause"] == cause and evidence in loss["evidence"]
