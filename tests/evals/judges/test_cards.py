import pytest

from evals.judges import JudgeConfig, lexical, load_judge
from evals.judges.cards import card_status, find_card
from research_system.errors import InputError

REMAKE = "Remake it: see docs/reference/judges.md."


def status(**settings):
    config = JudgeConfig(**{"name": "lexical"} | settings)
    return card_status(config, load_judge(config))


def edited_card(tmp_path, **changes):
    card = find_card(JudgeConfig(name="lexical"))
    tasks = card.tasks | {"support": card.tasks["support"].model_copy(update=changes)}
    path = tmp_path / "card.json"
    path.write_text(card.model_copy(update={"tasks": tasks}).model_dump_json())
    return path


def test_the_lexical_card_is_current_and_valid():
    found = status()
    assert found.state == "current", REMAKE
    assert found.valid and not found.flags
    assert "annotators" in found.tasks["support"].labelled_by


def test_another_threshold_makes_the_card_stale_and_hides_its_figures():
    found = status(support_threshold=0.9)
    assert (found.state, found.valid, found.tasks) == ("stale", False, {})
    assert "stale" in found.flags[0]


def test_a_new_declared_version_makes_the_card_stale(monkeypatch):
    monkeypatch.setattr(lexical, "VERSION", lexical.VERSION + 1)
    assert status().state == "stale"


def test_a_judge_without_a_card_is_flagged(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    found = status(name="openai/gpt-4o-mini")
    assert (found.state, found.valid) == ("missing", False) and "no card" in found.flags[0]


def test_each_part_of_the_validity_rule_has_its_flag(tmp_path):
    accuracy = status().tasks["support"].balanced_accuracy
    at_limit, poor = (accuracy.model_copy(update={"low": low}) for low in (0.6, 0.599))
    assert status(card=edited_card(tmp_path, n=100, balanced_accuracy=at_limit)).valid
    for change, words in [
        ({"n": 99}, "99 labels"),
        ({"human": False}, "by people"),
        ({"balanced_accuracy": poor}, "poorly"),
    ]:
        found = status(card=edited_card(tmp_path, **change))
        assert (found.valid, found.valid_tasks) == (False, ["coverage"])
        assert len(found.flags) == 1 and words in found.flags[0]


def test_a_card_that_is_not_this_judges_is_refused(tmp_path):
    with pytest.raises(InputError, match="for the judge lexical, not nli"):
        status(name="nli", card=edited_card(tmp_path))
    (tmp_path / "card.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="not a judge card"):
        status(card=tmp_path / "card.json")
