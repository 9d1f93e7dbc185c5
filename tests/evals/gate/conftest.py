from unittest.mock import patch

import pytest

from evals.judges.cards import CardStatus
from evals.runs.table import write_scores
from research_system.files import write_jsonl
from tests.support.synthetic import card, synthetic_run


@pytest.fixture(scope="module", autouse=True)
def _synthetic_card():
    """Runs are made with a synthetic card, of sensitivity and specificity 0.78."""
    with patch("evals.runs.describe.card_status", return_value=CardStatus(**card())):
        yield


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
