import subprocess
import sys

import pytest

from evals.judges.cache import Cache
from research_system.errors import InputError

WRITER = """
import pathlib, sys
from evals.judges.cache import Cache
cache = Cache(pathlib.Path(sys.argv[1]))
for n in range(50):
    cache.put({f"{sys.argv[2]}{n}": n, "shared": n})
"""


def test_two_processes_lose_none_of_each_others_answers(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    expected = {f"{name}{n}": n for name in "ab" for n in range(50)}
    assert Cache(tmp_path).get([*expected, "never put"]) == expected


def test_a_broken_cache_is_refused_with_the_ways_out(tmp_path):
    Cache(tmp_path)
    next(tmp_path.glob("*.sqlite")).write_text("not a database " * 100)
    with pytest.raises(InputError, match=r"Delete the file.*judge\.cache=false"):
        Cache(tmp_path)
