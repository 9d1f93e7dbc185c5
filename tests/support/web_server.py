"""A site on the loopback interface, which also answers searches as SearXNG and Tavily do."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str = "text/plain"
    wait: threading.Event | None = None
    """The reply is held back until this is set."""
    drip: bool = False
    """It never ends, and is never silent for long."""


def redirect(url):
    return Reply(status=302, headers={"Location": url})


def html(title, text):
    body = f"<html><head><title>{title}</title></head><body><p>{text}</p></body></html>"
    return Reply(body, type="text/html")


def results(*hits):
    """Each hit is a URL, a title and a snippet."""
    listed = [dict(zip(("url", "title", "content"), hit, strict=True)) for hit in hits]
    return Reply(json.dumps({"results": listed}), type="application/json")


@dataclass
class Received:
    path: str
    query: dict
    headers: Message
    body: bytes


class WebServer(ThreadingHTTPServer):
    """`routes` gives each path a reply, a function of the request, or a list whose last stays."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes = {}
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, server = urlsplit(self.path), self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(parts.path, parse_qs(parts.query), self.headers, sent)
        server.requests.append(request)
        reply = server.routes.get(parts.path, Reply(status=404))
        if isinstance(reply, list):
            reply = reply.pop(0) if reply[1:] else reply[0]
        reply = reply(request) if callable(reply) else reply
        if reply is None:
            return
        while reply.wait and not (reply.wait.wait(0.02) or server.closing.is_set()):
            pass
        with suppress(OSError):
            self.send_response(reply.status)
            for name, value in ({"Content-Type": reply.type} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body.encode() if isinstance(reply.body, str) else reply.body)
            while reply.drip and not server.closing.wait(0.02):
                self.wfile.write(b"x")

    do_POST = do_GET

    def log_message(self, *_):
        pass
