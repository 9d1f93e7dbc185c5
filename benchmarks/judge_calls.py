"""The calls and tokens that an LLM judge needs for real reports, against a mock on loopback.

    python -m benchmarks.judge_calls FILE... [--set judge.KEY=VALUE]

A file is one that `research score` reads, such as ScholarQA's and STORM's reports in AstaBench.
The mock accepts every item, and a token is counted for four bytes. The cache is off. Each file is
scored in batches and then with a call for each item.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from research_system.text import count_tokens
from tests.support.llm_judge import answer, shown
from tests.support.openai_server import OpenAIServer


def score(file: Path, sets: list[str]) -> tuple[int, int, int]:
    """Items, calls and input tokens."""
    with (
        OpenAIServer(lambda body: answer(body, lambda item: True)) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        judge = [f"judge.{key}={value}" for key, value in server.model(cache="false").items()]
        command = [sys.executable, "-c", "from evals.cli import main; main()", "score", str(file)]
        flags = [f"--out={folder}/run", *(f"--set={setting}" for setting in (*judge, *sets))]
        # With no public labels the judge cannot measure itself, which is done once and not a run.
        environment = os.environ | {"RESEARCH_DATA_DIR": folder}
        done = subprocess.run([*command, *flags], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    bodies = [request.body for request in server.requests]
    tokens = sum(count_tokens(m["content"]) for body in bodies for m in body["messages"])
    return sum(len(shown(body)) for body in bodies), len(bodies), tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--set", action="append", dest="sets", default=[])
    flags = parser.parse_args()
    print("| Reports | Items | Calls | One item a call | Input tokens | One item a call |")
    print("|---|--:|--:|--:|--:|--:|")
    for file in flags.files:
        items, calls, tokens = score(file, flags.sets)
        _, single_calls, single_tokens = score(file, [*flags.sets, "judge.batch_size=1"])
        cells = (f"{number:,}" for number in (items, calls, single_calls, tokens, single_tokens))
        print(f"| {file.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
