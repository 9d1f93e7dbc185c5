import asyncio
from collections import Counter
from pathlib import Path

import pytest

from evals.grading import grade_checklist
from evals.judges import CoverageItem, LexicalJudge, SupportItem
from evals.reading import read_report
from evals.suites.question import Fact, Question
from research_system.languages.phrases import is_other_script

JUDGE = LexicalJudge()


def pairs(name):
    blocks = Path(__file__).with_name(name).read_text(encoding="utf-8").split("\n\n")[1:]
    for statement, *texts in (block.strip().split("\n") for block in blocks):
        yield from ((statement, text[2:].replace("¶", "\n"), text[0] == "+") for text in texts)


def recalled(fact, markdown, checklist=()):
    item = CoverageItem(fact, read_report(markdown), checklist)
    return asyncio.run(JUDGE.coverage([item]))[0].supported


def test_the_pairs_are_judged_as_the_docs_say():
    accepted = Counter()
    for statement, text, says_it in pairs("pairs.txt"):
        (support,) = asyncio.run(JUDGE.support([SupportItem(statement, text)]))
        accepted["support", says_it] += support.supported
        accepted["coverage", says_it] += recalled(Fact(text=statement), text)
    assert accepted == {
        ("support", True): 15,
        ("coverage", True): 17,
        ("support", False): 1,
        ("coverage", False): 4,
    }


def test_a_checklist_gives_aliases_spellings_and_longer_names_that_are_rivals():
    fact = Fact(
        text="星河的总部在杭州。", subject="星河", aliases=["Xinghe"], values=["杭州", "杭城"]
    )
    rival = Fact(text="星河湾的总部在广州。", subject="星河湾", values=["广州"])
    assert recalled(fact, "Xinghe总部位于杭城。", (fact, rival))
    assert not recalled(fact, "星河湾的总部在杭州。", (fact, rival))


def test_the_question_that_heads_a_report_does_not_make_every_value_its_subjects():
    fact, heading = Fact(text="星河科技的手续费为2.9%。"), "# 星河科技的手续费是多少？\n\n"
    assert recalled(fact, heading + "手续费为2.9%。")
    assert not recalled(fact, heading + "- 蓝海: 手续费为2.9%。")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("星河科技成立于2011年。\n\n## Unanswered\n\n- 星河科技: 员工人数", (True, False)),
        ("星河科技成立于2011年。\n\n## Unanswered\n\n- 蓝海支付: 员工人数", (False, False)),
        ("星河科技成立于2011年，现有员工300人。", (False, True)),
        ("星河科技成立于2011年。蓝海支付有300名员工。", (False, False)),
    ],
)
def test_a_part_that_no_page_answers_is_listed_or_invented(markdown, expected):
    part = "星河科技有多少员工？"
    question = Question(
        id="q", question="介绍星河科技。", facts=["星河科技成立于2011年。"], unanswerable=[part]
    )
    [result] = asyncio.run(grade_checklist(question, markdown, JUDGE)).part_results
    assert (result.listed, bool(result.invented)) == expected


def test_english_that_quotes_another_script_keeps_the_english_rules():
    assert not any(
        map(is_other_script, ["Beijing (北京) is big.", "Delay: 5 μs", "He led 华为 then."])
    )
    assert all(map(is_other_script, ["Stripe Atlas的费用为$500", "Цена API: 5"]))
