import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

import pytest

from evals.cli import main
from evals.judges.cards import CardStatus
from evals.runs.table import write_scores
from research_system.files import write_jsonl
from tests.reporting.synthetic import card, synthetic_run


class Outcome:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def check(self, metric, slice=None):
        return next(c for c in self.json["checks"] if (c["metric"], c["slice"]) == (metric, slice))

    @property
    def why(self):
        return " ".join(self.json["reasons"])


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs are made with a synthetic card, of sensitivity and specificity 0.78."""
    data = {"XDG_DATA_HOME": str(tmp_path_factory.mktemp("inspect"))}

    def call(*arguments):
        with (
            patch.object(sys, "argv", ["research", *map(str, arguments)]),
            patch.dict("os.environ", data),
            patch("evals.runs.describe.card_status", return_value=CardStatus(**card())),
            redirect_stdout(StringIO()) as out,
            redirect_stderr(StringIO()) as err,
            pytest.raises(SystemExit) as stop,
        ):
            main()
        return Outcome(stop.value.code, out.getvalue(), err.getvalue())

    return call


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    """Writes a synthetic run of 120 questions. `edit` may change its score table."""

    def write(name, edit=lambda scores: scores, questions=120, manifest=(), **changes):
        suite = {"name": "release", "questions": questions, "hash": "a1", "corpus_hash": "b2"}
        own = {"suite": suite, "code_hash": name, "config": {"model": {"name": "m"}}}
        run = synthetic_run("auto", questions, manifest=own | dict(manifest), **changes)
        path = tmp_path / name
        path.mkdir()
        (path / "manifest.json").write_text(run.manifest.model_dump_json())
        scores = edit(run.scores)
        write_scores(
            path / "scores.csv",
            scores.astype(object).where(scores.notna(), None).to_dict("records"),
        )
        write_jsonl(path / "reports.jsonl", (report.model_dump() for report in run.reports))
        write_jsonl(path / "claims.jsonl", [])
        return path

    return write


@pytest.fixture
def gate(cli):
    def call(baseline, candidate, *more):
        return cli("gate", "--baseline", baseline, "--candidate", candidate, "--json", *more)

    return call
