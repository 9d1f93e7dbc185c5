"""The public sets, and the sample on which an LLM judge first measures itself."""

import asyncio

import pytest

from evals.judges import JudgeConfig
from evals.judges.cards import MIN_LABELS
from evals.judges.spending import SpendCap
from evals.labels.calibration import first_use, public_labels
from evals.labels.calibration.calibrate import _split
from evals.labels.calibration.public import SETS, answer_names
from tests.support.llm_judge import answer
from tests.support.openai_server import OpenAIServer


def test_an_answer_goes_by_its_plainest_name():
    assert answer_names("History of Oslo/Oslo (city)/Oslo/?")[0] == "Oslo"
    assert answer_names("six/6/six") == ("six", "6")


def test_evouna_has_five_systems_answers_to_each_question(public_data):
    labels = public_labels("evouna")
    assert len(labels.rows) == 5 * 1_938
    assert all(row.claim.endswith(f"? {row.values[0]}") for row in labels.rows)
    systems = [row.system for row in _split(labels, False, None)[1]]
    assert [systems.count(name) for name in set(systems)] == [100] * 5


def test_a_calibration_on_all_sets_is_about_five_thousand_items(public_data):
    fitted = list(SETS)[:2]
    splits = [split for name in SETS for split in _split(public_labels(name), name in fitted, None)]
    assert sum(map(len, splits)) <= 5_000


@pytest.mark.parametrize("settings", [{}, {"batch_size": 5, "reasoning_tokens": 0}])
def test_the_first_measurement_ends_within_its_price_at_the_worst_usage(public_data, settings):
    def dearest(body):
        sent = sum(len(message["content"].encode()) for message in body["messages"])
        return answer(body, usage=(sent, body["max_tokens"]))

    with OpenAIServer(dearest) as server:
        config = JudgeConfig(**server.model(cache=False, **settings))
        card = asyncio.run(first_use.measure_judge(config, total := SpendCap()))
    assert first_use.most_usd(config) / 2 < total.spent <= first_use.most_usd(config)
    assert [figures.n for figures in card.tasks.values()] == [first_use.ITEMS] * 2
    assert first_use.ITEMS >= MIN_LABELS and len(card.tasks["coverage"].systems.by_system) > 5
