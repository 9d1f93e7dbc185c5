"""The calls and tokens that an LLM judge needs for real reports, against a mock on loopback.

    python benchmarks/judge_calls.py FILE... [--set judge.KEY=VALUE]

A file is one that `research score` reads, such as ScholarQA's and STORM's reports in AstaBench.
The mock accepts every item, and a token is counted for four bytes. The cache is off.
`--set judge.batch_size=1` makes a call for each item.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from research_system.text import count_tokens


def score(file: Path, sets: list[str]) -> tuple[int, int, int]:
    """Items, calls and input tokens."""
    items: list[int] = []
    tokens: list[int] = []

    class Mock(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            asked = json.loads(messages[1]["content"])["items"]
            items.append(len(asked))
            tokens.append(sum(count_tokens(message["content"]) for message in messages))
            verdicts = [{"id": item["id"], "supported": True} for item in asked]
            message = {"role": "assistant", "content": json.dumps({"verdicts": verdicts})}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"api_base=http://127.0.0.1:{server.server_port}/v1"
        own = ("name=openai/mock", address, "input_price=1", "output_price=5", "cache=false")
        command = [sys.executable, "-c", "from evals.cli import main; main()", "score", str(file)]
        command += [f"--out={folder}/run", *(f"--set=judge.{setting}" for setting in own)]
        command += [f"--set={setting}" for setting in sets]
        # With no public labels the judge does not measure itself, which is no cost of each run.
        environment = os.environ | {"RESEARCH_DATA_DIR": folder}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        server.shutdown()
    if done.returncode:
        raise SystemExit(done.stderr)
    return sum(items), len(items), sum(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--set", action="append", dest="sets", default=[])
    flags = parser.parse_args()
    print("| Reports | Items | Calls | Input tokens |")
    print("|---|--:|--:|--:|")
    for file in flags.files:
        cells = (f"{number:,}" for number in score(file, flags.sets))
        print(f"| {file.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
