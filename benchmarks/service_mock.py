"""The model, the search engine and the sites of `benchmarks.service`, on loopback.

python -m benchmarks.service_mock STEP_SECONDS

It prints its addresses as JSON, and serves until its input ends. `/seen` gives its own counts.
"""

import asyncio
import json
import socket
import sys
import uuid
from collections import Counter
from typing import Any

from aiohttp import web

from benchmarks import service_script as script


class Mock:
    def __init__(self, step_seconds: float, sites: list[str]) -> None:
        self._step_seconds = step_seconds
        self._sites = sites
        self._seen: Counter[str] = Counter()
        self._held = 0
        self._loops: set[str] = set()
        """The agents that have made their first call, and have not been told to finish."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/chat/completions", self._model),
            web.get("/search", self._search),
            web.get("/robots.txt", self._robots),
            web.get("/plants/{plant}/{year}/{rank}", self._page),
            web.get("/seen", self._counts),
        ]

    async def _wait(self, kind: str, steps: float) -> None:
        self._seen[kind] += 1
        self._held += 1
        self._seen["peak_held"] = max(self._seen["peak_held"], self._held)
        try:
            await asyncio.sleep(steps * self._step_seconds)
        finally:
            self._held -= 1

    async def _model(self, request: web.Request) -> web.Response:
        body = json.loads(sent := await request.read())
        messages = body["messages"]
        payload = json.loads(messages[1]["content"])
        message: dict[str, Any] = {"role": "assistant", "content": None}
        if form := body.get("response_format"):
            reply = script.stage_reply(form["json_schema"]["name"], payload)
            message["content"] = json.dumps(reply)
            await self._wait("model", 1)
        else:
            step = 1 + sum("tool_calls" in earlier for earlier in messages)
            result = json.loads(messages[-1]["content"]) if messages[-1]["role"] == "tool" else {}
            calls = script.agent_reply(payload["question"], step, result)
            message["tool_calls"] = [
                {
                    "id": f"call_{step}_{name}",
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(arguments)},
                }
                for name, arguments in calls
            ]
            self._loops.add(payload["question"])
            self._seen["peak_loops"] = max(self._seen["peak_loops"], len(self._loops))
            last = calls[-1][0] == "finish"
            await self._wait("model", 1 if last else 1 - script.TOOL_SHARE)
            if last:
                self._loops.discard(payload["question"])
        read, written = len(sent) // 4, len(json.dumps(message)) // 4
        self._seen["input_tokens"] += read
        reason = "stop" if form else "tool_calls"
        return web.json_response(
            {
                "id": f"chatcmpl-{uuid.uuid4().hex}",
                "object": "chat.completion",
                "created": 0,
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": written,
                    "total_tokens": read + written,
                },
            }
        )

    async def _search(self, request: web.Request) -> web.Response:
        await self._wait("search", script.TOOL_SHARE)
        query = request.query["q"]
        results = script.search_results(query, self._sites)
        return web.json_response({"query": query, "results": results})

    async def _robots(self, request: web.Request) -> web.Response:
        return web.Response(text="User-agent: *\nDisallow: /admin/\nDisallow: /search\n")

    async def _page(self, request: web.Request) -> web.Response:
        await self._wait("page", script.TOOL_SHARE)
        text = script.page(request.match_info["plant"], request.match_info["year"])
        self._seen["page_bytes"] += len(text)
        return web.Response(text=text, content_type="text/html")

    async def _counts(self, request: web.Request) -> web.Response:
        return web.json_response(self._seen)


async def serve(step_seconds: float) -> None:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2 + script.SITES)]
    model, search, *sites = (f"http://127.0.0.1:{s.getsockname()[1]}" for s in listeners)
    app = web.Application()
    app.add_routes(Mock(step_seconds, sites).routes())
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
    await runner.setup()
    for listener in listeners:
        await web.SockSite(runner, listener, backlog=4096).start()
    print(json.dumps({"model": model, "search": search}), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
