import pytest

from research_system.config import ToolsConfig
from research_system.tools.sandbox import run_code
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, spans

LIMITS = ToolsConfig(code_seconds=0.2, code_megabytes=8)


def test_an_agent_computes_on_the_pages_that_it_has_seen():
    code = (
        "import re\nprint(len(pages))\nfloat(re.search(r'[\\d.]+%', pages[max(pages)])[0][:-1]) * 2"
    )
    turns = iter([[("search", {"query": "Zürich"})], [("run", {"code": code})], [("finish", {})]])
    model = ScriptedModel(agent=lambda _: next(turns))
    report = investigate(world.NARROW, model, real_time=True)
    assert model.asked("agent")[-1].messages[-1].content == '{"output":"1\\n2.8"}'
    assert spans(report, "tool", "run")[0].details["code"] == code


def test_tools_that_are_switched_off_are_not_offered():
    model = ScriptedModel()
    investigate(world.NARROW, model, tools={"code": False, "find": False})
    assert [t.name for t in model.asked("agent")[0].tools] == ["search", "fetch", "note", "finish"]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("while True: pass", "TimeoutError"),
        ("x = [0] * 10**8", "MemoryError"),
        ("import socket", "ModuleNotFoundError"),
        ("1 +", "expression"),
    ],
)
def test_code_has_limits_and_no_network(code, error):
    assert error in run_code(code, {}, LIMITS)[1]


def test_code_reaches_no_file_or_variable(tmp_path, monkeypatch):
    (file := tmp_path / "note.txt").write_text("private")
    monkeypatch.setenv("NOTE", "private")
    for code in (f"open({str(file)!r}).read()", "import os\nos.getenv('NOTE')"):
        assert "private" not in run_code(code, {}, LIMITS)[0]
    assert run_code(f"open({str(file)!r}, 'w').write('x')", {}, LIMITS)[1]
    assert file.read_text() == "private"
