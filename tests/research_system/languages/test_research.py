import asyncio

import pytest

from evals.judges import CoverageItem, LexicalJudge, SupportItem
from evals.reading import read_report
from research_system import Config, research
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.passages import split_passages
from tests.research_system.languages.worlds import WORLDS
from tests.support.world import write_corpus

JUDGE = LexicalJudge()


@pytest.fixture(params=WORLDS)
def world(request):
    return WORLDS[request.param]


@pytest.fixture
def ask(world, tmp_path):
    config = Config(corpus=write_corpus(tmp_path, world.pages()))
    return lambda question: asyncio.run(research(question, config))


def recalled(facts, report, checklist):
    items = [CoverageItem(fact, read_report(report.markdown), checklist) for fact in facts]
    return [judgment.supported for judgment in asyncio.run(JUDGE.coverage(items))]


def test_a_comparison_goes_to_workers_and_each_value_is_recalled_for_its_own_firm_only(world, ask):
    report = ask(world.compare.format(*world.names))
    assert report.mode == "multi"
    asked = [(firm, kind) for firm in range(3) for kind in range(2)]
    for plain in (True, False):
        true = tuple(world.fact(firm, kind, plain=plain) for firm, kind in asked)
        false = [world.fact(firm, kind, of=(firm + 1) % 3, plain=plain) for firm, kind in asked]
        assert recalled([*true, *false], report, true) == [True] * 6 + [False] * 6


@pytest.mark.parametrize("kind", range(3))
def test_an_answer_is_recalled_and_supported_by_its_own_page_only(world, ask, kind):
    report, fact = ask(world.asks[kind].format(world.names[1])), world.fact(1, kind)
    assert recalled([fact, world.fact(1, kind, of=0)], report, (fact,)) == [True, False]
    (claim,) = read_report(report.markdown).claims
    items = [SupportItem(claim.text, f"# {page.title}\n\n{page.text}") for page in world.pages()]
    assert [j.supported for j in asyncio.run(JUDGE.support(items))] == [False, True, False]


def test_a_firm_with_no_page_is_not_answered_from_one_with_a_like_name(world, ask):
    assert ask(world.asks[0].format(world.names[3])).status == "insufficient_evidence"


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("猫", "我家的猫很胖。", "我家的狗很胖。"),
        ("上海", "他住在上海。", "海上有船。"),
        ("ｶﾞｽ", "ガスの料金", "カスの料金"),
        ("서울", "서울에서 만나요", "울산에서 만나요"),
        ("ข้าว", "ฉันกินข้าวผัด", "ฉันอ่านข่าว"),
        ("банки", "О новых банках", "О новых бантах"),
        ("مدرسة", "ذهبت إلى المَدْرَسَة", "ذهبت إلى السوق"),
        ("किताबें", "यह किताब नई है", "यह कुतुब नई है"),
        ("1200", "العدد ١٢٠٠", "العدد ١٣٠٠"),
    ],
)
def test_search_finds_a_word_inside_a_sentence_and_in_another_form(query, wanted, other):
    corpus = Corpus([Page(url="a", text=other), Page(url="b", text=wanted)])
    assert corpus.search(query, 1)[0].page.text == wanted


def test_chinese_is_cut_into_passages_at_its_full_stops_with_nothing_added():
    text = "".join(f"第{n}条规定了退款的期限和手续。" for n in range(100))
    passages = split_passages(text)
    assert len(passages) > 5 and "".join(passages) == text
    assert all(passage.endswith("。") for passage in passages)
