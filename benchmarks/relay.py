"""A loopback stand-in for a hosted model: each request is saved to a file, and waits for a reply.

    python -m benchmarks.relay serve DIR      # api_base is http://127.0.0.1:8765/NAME/v1
    python -m benchmarks.relay next DIR/NAME  # print the requests that wait

Whoever plays the model answers ID.request.json by writing ID.reply.json: the JSON that was asked
for, or for tool calls a list of [name, arguments]. A request that comes again gets the same reply.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from aiohttp import web

from research_system.files import Json, digest, write_text
from research_system.text import count_tokens, to_json

PORT = 8765
_WAIT_SECONDS = 20


def serve(root: Path) -> None:
    async def complete(request: web.Request) -> web.Response:
        body, folder = await request.json(), root / request.match_info["name"]
        asked = {key: body.get(key) for key in ("messages", "tools", "response_format")}
        folder.mkdir(parents=True, exist_ok=True)
        name = digest(to_json(asked))[:8]
        write_text(folder / f"{name}.request.json", to_json(asked))
        while not (reply := _read_reply(folder / f"{name}.reply.json")):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        return web.json_response(_completion(name, asked, reply))

    app = web.Application(client_max_size=2**26)
    app.router.add_post(r"/{name:\w+}/v1/chat/completions", complete)
    web.run_app(app, host="127.0.0.1", port=PORT, handler_cancellation=True)


def _read_reply(path: Path) -> object:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None


def _completion(name: str, asked: Json, reply: object) -> Json:
    message: Json = {"role": "assistant", "content": to_json(reply)}
    if isinstance(reply, list):
        functions = ({"name": tool, "arguments": to_json(given)} for tool, given in reply)
        calls = [
            {"id": f"{name}-{at}", "type": "function", "function": function}
            for at, function in enumerate(functions)
        ]
        message |= {"content": None, "tool_calls": calls}
    read, written = count_tokens(to_json(asked)), count_tokens(to_json(reply))
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {"id": name, "object": "chat.completion", "choices": [choice], "usage": usage}


def show_next(folder: Path) -> None:
    """Print what waits. Of a conversation that goes on, only its new messages."""
    waiting: list[Path] = []
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (waiting or (folder / "done").exists() or time.monotonic() > deadline):
        time.sleep(0.5)
        requests = sorted(folder.glob("*.request.json"))
        waiting = [path for path in requests if not _read_reply(_reply_to(path))]
    for path in waiting:
        asked = json.loads(path.read_text(encoding="utf-8"))
        messages = asked.pop("messages")
        said = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        print(f"===== Reply in {_reply_to(path)}")
        if said:
            print(f"It continues the conversation that began: {messages[1]['content']:.200}")
        else:
            print(to_json({key: given for key, given in asked.items() if given}))
        for message in messages[said[-1] + 1 if said else 0 :]:
            print(f"--- {message['role']}\n{message['content']}")
    if not waiting:
        print("Done." if (folder / "done").exists() else "Nothing waits yet.")


def _reply_to(request: Path) -> Path:
    return request.with_name(request.name.replace(".request.", ".reply."))


if __name__ == "__main__":
    {"serve": serve, "next": show_next}[sys.argv[1]](Path(sys.argv[2]))
