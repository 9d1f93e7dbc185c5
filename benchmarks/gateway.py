"""The CPU that the gateway adds to a call of an agent's own client.

    python -m benchmarks.gateway [--questions 20]

An agent makes 30 calls a question, in a conversation that grows to 60 KB, against a mock in another
process. It runs by itself and then under `research run`, less a run with no calls. So the figure
includes the trace, the recording and the log. It exits 1 above 10 ms.
"""

import argparse
import importlib.util
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import evals
from tests.support.openai_server import OpenAIServer, completion

CALLS, TARGET_MS = 30, 10
AGENT = f"""
from openai import OpenAI

client = OpenAI()

def idle(question):
    return "Done."

def own(question, client=client):
    messages = [{{"role": "user", "content": question}}]
    for step in range({CALLS}):
        client.chat.completions.create(model="gpt-6-luna", messages=messages)
        messages.append({{"role": "user", "content": f"Result {{step}}. " * 190}})
    return "Done."

def offered(question, llm):
    return own(question, client.with_options(**llm))
"""


def serve(addresses: "multiprocessing.Queue[str]") -> None:
    with OpenAIServer(lambda body: completion("Go on.")) as server:  # type: ignore[no-untyped-call]
        addresses.put(server.url)
        threading.Event().wait()


def cpu(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=20)
    questions = parser.parse_args().questions
    addresses: multiprocessing.Queue[str] = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(addresses,), daemon=True).start()
    os.environ.update(OPENAI_BASE_URL=addresses.get(), OPENAI_API_KEY="mock")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("agent.py").write_text(AGENT)
        spec = importlib.util.spec_from_file_location("bare", "agent.py")
        assert spec and spec.loader
        spec.loader.exec_module(bare := importlib.util.module_from_spec(spec))

        def run(name: str, limit: int = questions) -> None:
            evals.run(arm=f"agent.py:{name}", judge="lexical", limit=limit, repeats=1)

        bare.own("To import what a call needs")
        alone = cpu(lambda: [bare.own(f"Question {n}") for n in range(questions)])
        run("own", 1)
        idle, worst = cpu(partial(run, "idle")), 0.0
        for name, way in (("own", "in this process"), ("offered", "over HTTP")):
            added = 1_000 * (cpu(partial(run, name)) - idle - alone) / (questions * CALLS)
            print(f"{way}: {added:.1f} ms a call")
            worst = max(worst, added)
    sys.exit(worst > TARGET_MS)


if __name__ == "__main__":
    main()
