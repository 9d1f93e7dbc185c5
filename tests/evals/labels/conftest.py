import csv
import json

import pytest

from tests.evals.labels.folders import is_right, write_answers, write_run


@pytest.fixture
def comparison(tmp_path):
    for arm in ("single", "multi"):
        write_run(tmp_path / "comparison" / arm, arm)
    return tmp_path / "comparison"


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", "single")


@pytest.fixture
def label(cli):
    return lambda *arguments: cli("label", *arguments)


@pytest.fixture
def draw(label, tmp_path):
    """Write a sheet, and give its rows."""

    def rows(folder, *options):
        path = tmp_path / "blank.csv"
        path.unlink(missing_ok=True)
        assert label("sheet", folder, "--out", path, *options)[0] == 0
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return rows


@pytest.fixture
def answer(label, tmp_path):
    """Import labels for a sheet's rows, and give the figures."""

    def give(folder, rows, *who, how=is_right):
        path = write_answers(tmp_path / "answers.csv", rows, how)
        code, out, error = label("import", folder, path, *who, "--json")
        assert code == 0, error
        return json.loads(out)

    return give
