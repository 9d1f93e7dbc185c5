import subprocess
import sys

import pytest

from evals.judges import JudgeConfig, judge_config, load_judge
from research_system.errors import InputError
from research_system.settings import parse_setting, read_settings


def test_only_the_judges_settings_are_taken_and_the_last_wins(tmp_path):
    file = tmp_path / "eval.toml"
    file.write_text('seed = 1\n[judge]\nname = "nli"\ncard = "mine/card.json"\nconcurrency = 2')
    config = judge_config(read_settings(file) + parse_setting("judge=openai/gpt-4o-mini"))
    card = tmp_path.resolve() / "mine" / "card.json"
    assert config == JudgeConfig(name="openai/gpt-4o-mini", card=card, concurrency=2)
    assert JudgeConfig.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("judge.api_bas=x", "did you mean judge.api_base"),
        ("judge.api_key=x", "did you mean judge.api_key_env"),
        ("judge.support_threshold=52", "judge.support_threshold is 52"),
        ("judge.concurrency=0", "judge.concurrency is 0"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        judge_config(parse_setting(setting))


def test_nli_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delenv("RESEARCH_RUN_SCRIPT", raising=False)
    with pytest.raises(InputError, match=r"pip install.*local"):
        load_judge("nli")


def test_lexical_imports_no_heavy_library():
    code = (
        "import sys, evals.judges; evals.judges.load_judge('lexical');"
        "sys.exit(str({'torch', 'litellm', 'pandas'} & set(sys.modules) or '') or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
