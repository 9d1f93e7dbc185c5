"""`research serve` in a process of its own, and a model provider that can keep it waiting."""

import json
import os
import re
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing
from functools import cached_property

import httpx
import sqlalchemy as sa

from research_system import Config
from research_system.service.store.database import Database
from tests.support import policy, world
from tests.support.openai_server import OpenAIServer

PATIENCE = 120
TREES = {"Alder": "2.9%", "Birch": "1.4%", "Cedar": "3.5%"}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def grove(tag):
    """Pages whose subjects end in `tag`, so that each model call shows whose it is."""
    return [world.page(f"{n}{tag}", f"The fee of {n}{tag} is {fee}.") for n, fee in TREES.items()]


def broad(tag, asked="fee"):
    return f"Give the {asked} of Alder{tag}, Birch{tag} and Cedar{tag}."


def narrow(tag):
    return f"Give the fee of Alder{tag}."


def step_of(body):
    return body.get("response_format", {}).get("json_schema", {}).get("name", "agent")


def brief_of(body):
    return body["messages"][1]["content"]


class Provider(OpenAIServer):
    """Follows the policy, but keeps the calls that `hold` picks until it is told to go on."""

    def __init__(self, policy=policy.serve):
        super().__init__(self._answer)
        self.hold = lambda body: False
        self.held = []
        self.billed = []
        self._policy = policy
        self._go = threading.Event()

    def go_on(self):
        self.hold = lambda body: False
        go, self._go = self._go, threading.Event()
        go.set()

    def calls(self, tag):
        return [r.body for r in list(self.requests) if tag in brief_of(r.body)]

    def usd(self, tag):
        """What it would bill, with the calls whose caller died."""
        return sum(usd for body, usd in self.billed if tag in brief_of(body))

    def flags(self):
        model = self.model(timeout_seconds=PATIENCE)
        return [f"--set=model.{key}={value}" for key, value in model.items()]

    def config(self, corpus, **settings):
        return Config(model=self.model(), corpus=corpus, **settings)

    def _answer(self, body):
        response, go = self._policy(body), self._go
        if usage := response.body.get("usage"):
            usd = (usage["prompt_tokens"] + 5 * usage["completion_tokens"]) / 1e6
            self.billed.append((body, usd))
        if self.hold(body):
            self.held.append(body)
            go.wait(PATIENCE)
        return response


class Server:
    def __init__(self, folder, *flags, service=None, database=None, env=None):
        """Returns at once. `url` waits until it listens."""
        self.database = database or str(folder / "research.db")
        self._log = folder / f"{uuid.uuid4().hex}.log"
        self._http = httpx.Client(timeout=PATIENCE, trust_env=False)
        if service is not None:
            (file := self._log.with_suffix(".toml")).write_text(service)
            flags += ("--service", file)
        command = [sys.executable, "-c", "from evals.cli import main; main()", "serve", "--port=0"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--database", self.database, *map(str, flags)],
                stderr=log,
                env=os.environ | (env or {}),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._http.close()

    @property
    def log(self):
        return self._log.read_text()

    @cached_property
    def url(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"Serving at (\S+),", self.log)

        return eventually(address)[1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, key=None, user=None):
        headers = {"Authorization": key and f"Bearer {key}", "X-User": user}
        return Client(self._http, self.url, {name: v for name, v in headers.items() if v})

    def sql(self, statement, **values):
        with closing(Database(self.database)) as database, database.writing() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None


class Client:
    def __init__(self, http, url, headers):
        self._http, self._url, self._headers = http, url, headers

    def send(self, method, path, headers=(), **options):
        url = self._url + (path if path.startswith("/") else f"/v1/research/{path}".rstrip("/"))
        return self._http.request(method, url, headers=self._headers | dict(headers), **options)

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def post(self, path="", **options):
        return self.send("POST", path, **options)

    def start(self, question, **fields):
        response = self.post(json={"question": question, **fields})
        assert response.status_code == 202, response.text
        return response.json()["task_id"]

    def events(self, task_id, after=None):
        """Each as (id, name, data), as it comes."""
        headers = self._headers | ({"Last-Event-ID": str(after)} if after else {})
        url = f"{self._url}/v1/research/{task_id}/events"
        with self._http.stream("GET", url, headers=headers) as response:
            assert response.status_code == 200
            fields, deadline = {}, time.monotonic() + PATIENCE
            for line in response.iter_lines():
                assert time.monotonic() < deadline, "the task never ended"
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and "event" in fields:
                    yield int(fields["id"]), fields.pop("event"), json.loads(fields["data"])

    def report(self, task_id):
        list(self.events(task_id))
        return self.get(f"{task_id}/report").json()

    def spans(self, task_id):
        def walk(span):
            return [span, *(below for child in span["children"] for below in walk(child))]

        return walk(self.get(f"{task_id}/trace").json())
