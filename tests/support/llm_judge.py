"""A scripted model for the LLM judge, to serve with `OpenAIServer`."""

import json

from tests.support.openai_server import completion


def shown(body):
    """The items of a request, each with its own text in place of that text's name."""
    data = json.loads(body["messages"][1]["content"])
    kind = next(iter(data))
    return [item | {kind: data[kind][item[kind]]} for item in data["items"]]


def is_copied(item):
    if "claim" in item:
        return item["claim"] in item["evidence"]
    return any(item["fact"]["text"] in part["passage"] for part in item["report"])


def verdicts(body, decide=is_copied):
    return [{"id": i["id"], "reason": "so it reads", "supported": decide(i)} for i in shown(body)]


def answer(body, decide=is_copied, **reply):
    return completion({"verdicts": verdicts(body, decide)}, **reply)
