import sys

import pytest

from evals.cli import main


@pytest.fixture
def research(tmp_path, capsys, monkeypatch):
    """The command, run in an empty folder. Gives its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    # As without the extra "local", where `data check` judges with `lexical`.
    monkeypatch.setattr("evals.suites.check.has_extra", lambda: False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["research", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call
