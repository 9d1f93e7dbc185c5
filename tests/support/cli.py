import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import pytest

from evals.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out and self.code != 2, self.err
        return json.loads(self.out)

    def check(self, metric, slice=None):
        """One of a gate's checks."""
        return next(c for c in self.json["checks"] if (c["metric"], c["slice"]) == (metric, slice))

    @property
    def why(self):
        return " ".join(self.json["reasons"])


def research(*arguments):
    """Run the `research` command in this process."""
    with (
        patch.object(sys, "argv", ["research", *map(str, arguments)]),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Outcome(stop.value.code, out.getvalue(), err.getvalue())
