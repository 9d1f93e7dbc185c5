"""The adapters of docs/examples, each compared, accepted and gated unchanged, on a scripted mock.

    python -m benchmarks.examples [--questions 5] [--gpt-researcher PYTHON]

It needs smolagents, langchain and langchain-openai here, and gpt-researcher in the environment of
PYTHON. The mock searches once and copies what it is shown, so recall says only that the pages
reached the model and the report the judge. It exits 1 unless every call is replayed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from evals.runs import load_run
from research_system.files import Json
from tests.support.openai_server import OpenAIServer, Response, completion

ROOT = Path(__file__).parents[1]
USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


def report(shown: str) -> str:
    """Each paragraph of the suite that the model was shown with its address."""
    return "\n\n".join(
        f"{line} ([source]({page.name}))"
        for page in sorted(Path("documents").iterdir())
        for line in page.read_text().splitlines()
        if line.endswith(".") and line in shown and page.name in shown
    )


def script(body: Json) -> Response:
    if "messages" in body:
        return chat(body)
    if "tools" in body:
        return responses(body)
    rows = [{"index": n, "embedding": [1.0, 0.0]} for n in range(len(body["input"]))]
    usage = {"prompt_tokens": 100, "total_tokens": 100}
    return Response({"model": body["model"], "data": rows, "usage": usage})


def responses(body: Json) -> Response:
    """LangChain takes the Responses API for this model, once it has tools."""
    item: Json
    if text := report(json.dumps(body["input"], ensure_ascii=False)):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    else:
        query = json.dumps({"query": body["input"][1]["content"]})
        item = {"type": "function_call", "call_id": "call_1", "name": "search", "arguments": query}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return Response({"id": "resp_1", "model": body["model"], "output": [item], "usage": usage})


def chat(body: Json) -> Response:
    shown = json.dumps(body["messages"], ensure_ascii=False)
    text, calls = report(shown), list[tuple[str, Json]]()
    if "tools" in body and text:
        text, calls = "", [("final_answer", {"answer": text})]
    elif "tools" in body:
        task = body["messages"][1]["content"][0]["text"]
        calls = [("search_pages", {"query": task.splitlines()[-1]})]
    elif "agent_role_prompt" in shown:  # GPT Researcher chooses a role,
        text = json.dumps({"server": "Researcher", "agent_role_prompt": "You do research."})
    elif "search queries" in shown:  # and adds queries to the question.
        text = json.dumps(["campsite prices"])
    if body.get("stream"):
        choice = {"index": 0, "delta": {"role": "assistant", "content": text}}
        chunk = json.dumps({"choices": [choice | {"finish_reason": "stop"}], "usage": USAGE})
        events = f"data: {chunk}\n\ndata: [DONE]\n\n".encode()
        return Response(events, headers={"Content-Type": "text/event-stream"})
    reply: Response = completion(text, calls=calls)  # type: ignore[no-untyped-call]
    return reply


def research(*words: str) -> Any:
    command = [sys.executable, "-c", "from evals.cli import main; main()", *words, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(name: str, arm: str, questions: int) -> bool:
    """Whether the agent found facts, and was then replayed in full."""
    research("init")
    shutil.copy(ROOT / f"docs/examples/{name}_arm.py", ".")
    scope = f"--suite . --judge lexical --limit {questions} --repeats 1 --concurrency 2"
    research("compare", "--arm", "single", "--arm", arm, *scope.split(), "--out", "runs/both")
    [run] = (s.parent for s in Path("runs/both").glob("*/scores.csv") if s.parent.name != "single")
    research("gate", "--baseline", "baseline", "--candidate", str(run), "--accept")
    gate, scores = research("gate", "--baseline", "baseline"), load_run(run).scores
    live, replayed = gate["model_calls"]["live"], gate["model_calls"]["replayed"]
    print(
        f"{name}: fact recall {scores.fact_recall.mean():.2f}, {scores.model_calls.sum()} calls,"
        f" {scores.usd.sum():.6f} USD ({', '.join(scores.usd_source.dropna().unique())});"
        f" unchanged gate: {gate['verdict']}, {live} live, {replayed} replayed"
    )
    if live:
        print(*gate["notes"], sep="\n")
    return bool(scores.fact_recall.any() and gate["verdict"] == "pass" and replayed and not live)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=5)
    parser.add_argument("--gpt-researcher", default=sys.executable, metavar="PYTHON")
    given = parser.parse_args()
    python = shlex.quote(str(Path(given.gpt_researcher).absolute()))
    arms = {name: f"{name}_arm.py:answer" for name in ("smolagents", "langgraph")}
    arms["gpt_researcher"] = f"cmd:{python} gpt_researcher_arm.py"
    worked = []
    with OpenAIServer(script) as server:  # type: ignore[no-untyped-call]
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_BASE=server.url)
        os.environ.update(OPENAI_API_KEY="mock", PYTHONPATH=str(ROOT))
        for name, arm in arms.items():
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                worked.append(measure(name, arm, given.questions))
    sys.exit(not all(worked))


if __name__ == "__main__":
    main()
