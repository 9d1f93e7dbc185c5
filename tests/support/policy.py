"""A scripted model that does every step well on questions like those of `world.py`.

Behind a server: `OpenAIServer(serve)`. In process: `scripted.ScriptedModel()`.
"""

import json
import re
from itertools import product

from tests.support.openai_server import as_text, completion

_QUESTION = re.compile(r"Give the (.+?) of (.+?)\.?$")
_FACT = re.compile(r"The (\w+) of (\w+) is (.+?)\.(?=\s|$)")
_EACH = "each name in "


def serve(body):
    """The policy as a handler for `OpenAIServer`. It bills four bytes a token."""
    form = body.get("response_format", {}).get("json_schema", {})
    step = form.get("name", "agent").replace("action", "agent")
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    messages = [(message["role"], message.get("content") or "") for message in body["messages"]]
    content, calls = decide(step, messages, tools)
    read = sum(len(text) for _, text in messages)
    usage = (read // 4, len(as_text([content, calls])) // 4)
    return completion(content, calls=calls, usage=usage)


def decide(step, messages, tools):
    """The reply to (role, text) messages: its content, and its calls as (name, arguments)."""
    payload = json.loads(messages[1][1])
    if step != "agent":
        return _STEPS[step](payload), []
    findings, name, arguments = _act(payload, messages[2:])
    if tools:
        return "", [("note", {"findings": findings})] * bool(findings) + [(name, arguments)]
    return {"findings": findings, "action": name, **arguments}, []


def _split(listed):
    return re.split(r", | and ", listed)


def _outline(payload):
    attributes, subjects = _QUESTION.match(payload["question"]).groups()
    if subjects.startswith(_EACH):
        each = f"Give the {attributes} of {{item}}."
        steps = [
            {"id": 1, "text": f"Give {subjects.removeprefix(_EACH)}."},
            {"id": 2, "text": each, "depends_on": [1], "fan_out": 3},
        ]
    else:
        texts = (f"Give the {attributes} of {subject}." for subject in _split(subjects))
        steps = [{"id": n, "text": text} for n, text in enumerate(texts, start=1)]
    return {"steps": steps}


def _act(brief, turns):
    """Search for each subject, fetch its pages, and note what the last result showed."""
    results = []
    for role, text in turns:
        if role != "assistant" and text.startswith("{"):
            result = json.loads(text)
            results += result.get("results", [result])
    pages = [result for result in results if "text" in result]
    progress = brief.get("progress", {})
    noted = [_FACT.match(note["claim"]) for note in progress.get("noted", ())]
    read = [(fact, page) for page in pages for fact in _FACT.finditer(page["text"])]
    known = {fact.group(1, 2): fact[3] for fact in [*noted, *(fact for fact, _ in read)]}
    wanted = _wanted(brief["question"], known)
    findings = [
        {"topic": f"{fact[2]}: {fact[1]}", "claim": fact[0], "url": page["url"], "quote": fact[0]}
        | {"confidence": 0.9}
        for fact, page in read
        if page is results[-1] and fact.group(1, 2) in wanted
    ]
    if not (turns and turns[-1][1].startswith("This is your last turn")):
        visited = {page["url"] for page in pages} | set(progress.get("read", ()))
        searches = [result["hits"] for result in results if "hits" in result]
        for hit in (hit for hits in searches for hit in hits):
            if hit["url"] not in visited and hit["title"].split()[-1] in {s for _, s in wanted}:
                return findings, "fetch", {"url": hit["url"], "offset": 0}
        said = " ".join(text for role, text in turns if role == "assistant")
        found = {hit["title"].split()[-1] for hits in searches for hit in hits}
        missed = sum(not hits for hits in searches)
        waiting = dict.fromkeys(s for a, s in wanted if (a, s) not in known and s not in found)
        if subjects := [s for s in list(waiting)[missed:] if f'"query": "{s}"' not in said]:
            return findings, "search", {"query": subjects[0]}
    answer = [name for key in wanted if key in known for name in _split(known[key])]
    gaps = [f"{s}: {a}" for a, s in wanted if (a, s) not in known]
    return findings, "finish", {"answer": answer, "gaps": gaps}


def _wanted(question, known):
    """The (attribute, subject) pairs that a question asks for, as far as they are known."""
    attributes, subjects = _QUESTION.match(question).groups()
    if not subjects.startswith(_EACH):
        return [(a, s) for s, a in product(_split(subjects), _split(attributes))]
    roster = _QUESTION.match(f"Give {subjects.removeprefix(_EACH)}").groups()
    names = _split(known[roster]) if roster in known else []
    return [roster, *((a, s) for s, a in product(names, _split(attributes)))]


def _gaps(payload):
    return {"follow_ups": [{"retry_of": o["id"], "text": o["question"]} for o in payload["open"]]}


def _write(payload):
    findings = {(f["topic"], f["claim"]): f for f in payload["findings"]}.values()
    topics = [finding["topic"] for finding in findings]
    claims = [
        {
            "section": finding["topic"].partition(":")[0],
            "text": finding["claim"],
            "finding_ids": [finding["id"]],
            "new_paragraph": True,
            "disputed": topics.count(finding["topic"]) > 1,
        }
        for finding in findings
    ]
    while len(claims) > 1 and len(as_text(claims)) // 4 > payload["max_tokens"]:
        claims.pop()
    return {"claims": claims, "unanswered": []}


def _verify(payload):
    checks = [
        {"id": claim["id"], "supported": any(claim["claim"] in q["quote"] for q in claim["quotes"])}
        for claim in payload["claims"]
    ]
    return {"checks": checks}


_STEPS = {
    "triage": _outline,
    "plan": _outline,
    "gaps": _gaps,
    "synthesize": _write,
    "condense": _write,
    "verify": _verify,
    "revise": lambda _: {"claims": []},
}
