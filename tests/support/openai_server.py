"""A scriptable OpenAI-compatible server on the loopback interface.

with OpenAIServer() as server:
    server.queue(error(429, headers={"Retry-After": "0"}), completion("Hello"))
    config = Config(model=server.model())
    ...
    assert server.requests[1].body["messages"]
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object
    """Sent as JSON, unless it is bytes."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0


@dataclass
class Received:
    path: str
    headers: dict
    """With lower-case names."""
    body: dict


def completion(content="", *, calls=(), usage=(100, 20), finish_reason=None, delay=0.0):
    """A reply. `calls` are (name, arguments), and `usage` is (input, output) tokens or None."""
    message = {"role": "assistant", "content": as_text(content) or None}
    if calls:
        message["tool_calls"] = [
            {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": text}}
            for n, (name, text) in enumerate((name, as_text(given)) for name, given in calls)
        ]
    reason = finish_reason or ("tool_calls" if calls else "stop")
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
    if usage:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        body["usage"] = dict(zip(names, (*usage, sum(usage)), strict=True))
    return Response(body, delay=delay)


def error(status, message="scripted failure", *, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class OpenAIServer:
    """Answers from its queue, then from `handler(body) -> Response`, then with a 400."""

    def __init__(self, handler=None):
        self.handler = handler
        self.requests = []
        self._queue = deque()
        self._closing = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.respond = self._respond
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def queue(self, *responses):
        self._queue.extend(responses)

    def model(self, name="openai/scripted", **settings):
        """The `model` section of a config that calls this server, at 1 and 5 USD a million."""
        return {"name": name, "api_base": self.url, "input_price": 1, "output_price": 5} | settings

    def _respond(self, received):
        self.requests.append(received)
        try:
            response = self._queue.popleft()
        except IndexError:
            response = self.handler(received.body) if self.handler else error(400, "no script")
        self._closing.wait(response.delay)
        return response


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client that timed out has hung up.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Received(self.path, headers, body))
        data = response.body
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(response.status)
        sent = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (sent | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
