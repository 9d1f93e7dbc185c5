import csv
import sys

import pytest

from evals.cli import main
from tests.labels.folders import write_run


@pytest.fixture
def comparison(tmp_path):
    for arm in ("single", "multi"):
        write_run(tmp_path / "comparison" / arm, arm)
    return tmp_path / "comparison"


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", "single")


@pytest.fixture
def label(monkeypatch, capsys):
    """Run `research label`, and give its exit code, stdout and stderr."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["research", "label", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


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
