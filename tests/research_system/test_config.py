import json
import re
import tomllib

import pytest

from research_system import Config, InputError, load_config
from research_system.prompts import Prompts
from research_system.settings import build_config, flatten, parse_setting, read_settings
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/reference/configuration.md").read_text(encoding="utf-8")
LOCAL = """
[model]
name = "openai/local"
api_base = "http://127.0.0.1:8080/v1"
input_price = 0
output_price = 0
"""


@pytest.fixture
def toml(tmp_path):
    def write(text):
        (tmp_path / "research.toml").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "research.toml"

    return write


def flags(*texts):
    return [setting for text in texts for setting in parse_setting(text)]


def test_the_manual_lists_every_setting_with_its_default():
    rows = re.findall(r"^\| `([\w.]+)` \| (?:`(.+?)`|none) \|", MANUAL, re.MULTILINE)
    dumped = Config().model_dump(mode="json")
    defaults = {".".join(key): value for _, key, value in flatten("", dumped)}
    assert {key: json.loads(value or "null") for key, value in rows} == defaults


def test_the_manuals_examples_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        assert build_config(flatten("manual", tomllib.loads(example))) != Config()


def test_a_flag_overrides_the_file_and_paths_are_beside_the_file(toml):
    path = toml('\ufeffcorpus = "pages.jsonl"\r\n"single.max_steps" = 4\r\nbudget.max_usd = 2\r\n')
    config = build_config(read_settings(path) + flags("budget.max_usd=0.5", "model=openai/x"))
    assert (config.budget.max_usd, config.single.max_steps) == (0.5, 4)
    assert (config.corpus, config.model.name) == (path.parent / "pages.jsonl", "openai/x")


def test_a_role_inherits_from_the_same_model_and_nothing_from_another(toml):
    config = load_config(toml(LOCAL + '[roles]\nlead = "openai/big"\nworker.actions = "json"'))
    assert config.model_for("worker") == config.model.model_copy(update={"actions": "json"})
    assert (config.model_for("lead").api_base, config.model_for("lead").input_price) == (None, None)
    assert Config.model_validate_json(config.model_dump_json()) == config


def test_a_model_chosen_later_is_not_charged_the_earlier_ones_price(toml):
    file = read_settings(toml(LOCAL))
    other = build_config(file + flags("model=openai/big")).model
    assert (other.input_price, other.api_base) == (None, "http://127.0.0.1:8080/v1")
    assert build_config(file + flags("model=openai/local")).model.input_price == 0
    assert build_config(file + flags("model.input_price=2", "model=a/b")).model.input_price == 2


@pytest.mark.parametrize("given", ["a.org,2024", "a.org, 2024", '["a.org", 2024]', "[a.org,2024]"])
def test_sources_are_a_list_or_names_with_commas(given):
    assert build_config(flags(f"sources={given}")).sources == ("a.org", "2024")


@pytest.mark.parametrize("name", ["2024", "007", "1.10", "2024-01-01", "true", "1_000"])
def test_a_source_that_looks_like_another_type_keeps_its_spelling(name):
    assert build_config(flags(f"sources={name}")).sources == (name,)


def test_a_corpus_is_never_mixed_with_the_live_web_unasked():
    both = flags("web.search=searxng", "corpus=frozen")
    with pytest.raises(InputError, match=r"web\.search=\[\]"):
        build_config(both)
    assert not build_config(both + flags("web.search=[]")).live


def test_a_model_may_be_given_by_name_alone():
    assert Config(model="openai/x").model_for("lead").name == "openai/x"


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("budget.max_us=1", "did you mean budget.max_usd"),
        ("roles.writer.name=x", "not a setting"),
        ("budget.max_usd", "dotted.key=value"),
        ("budget.max_usd=0", "greater than 0"),
        ("budget.max_usd=nan", "finite"),
        ("budget.max_usd=0,5", "valid number"),
        ("budget.max_usd=6", "raise budget.ceiling_usd"),
        ("single.max_steps=true", "valid integer"),
        ("seed=true", "valid integer"),
        ("plan.max_subquestions=2", "above plan.max_subquestions"),
        ("model.api_base=localhost:8080", "http://host"),
        ("roles.lead.actions=xml", "'tools' or 'json'"),
        ("sources=,", "a name in it is empty"),
        ("sources=[true]", "valid string"),
        ("web.api_base=http://localhost", "for each provider"),
        ("web.search_usd.tavily=-1", "greater than or equal to 0"),
        ("web.allow=http://wiki.internal", "no scheme or port"),
        ("web.allow=10.1.2", "no scheme or port"),
    ],
)
def test_a_bad_setting_is_refused_with_its_place_and_cause(flag, cause):
    with pytest.raises(InputError, match=f"^--set {re.escape(flag)}: .*{cause}"):
        build_config(flags("tools.hits=3", flag))


def test_a_key_given_as_a_setting_is_not_echoed():
    with pytest.raises(InputError, match="api_key_env") as caught:
        build_config(flags("model.api_key=hunter2"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("seed = 1\n[budget\n", "line 2"), ("corpus = 5", "corpus is 5"), ("budget = 1", "setting")],
)
def test_a_bad_file_is_named(toml, text, cause):
    with pytest.raises(InputError, match=f"research.toml: .*{cause}"):
        load_config(toml(text))


def test_a_prompt_folder_replaces_only_its_own_prompts_and_refuses_a_typo(tmp_path):
    (tmp_path / "agent.md").write_text("Be brief.\n")
    own, bundled = Prompts(tmp_path), Prompts()
    assert [name for name in own.hashes if own.hashes[name] != bundled.hashes[name]] == ["agent"]
    (tmp_path / "agnet.md").write_text("Be brief.")
    with pytest.raises(InputError, match=r"agnet\.md: not a prompt"):
        Prompts(tmp_path)
