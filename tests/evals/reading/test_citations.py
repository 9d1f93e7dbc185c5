"""Citations as real systems write them."""

import pytest

from benchmarks.citations import FILES, markers, misses
from evals.arms.reports_file import read_reports
from evals.reading import read_report
from evals.reading.sentences import split_sentences

A, B, C = (f"https://{name}.example/page" for name in "abc")
SOURCES = f"\n\n### Sources\n\n[1] First: {A}  \n[2] Second: {B}\n[3] Third: {C}"


def claims(markdown):
    return [(claim.text, claim.urls) for claim in read_report(markdown).claims]


@pytest.mark.parametrize(
    ("cited", "urls"),
    [
        ("Tea is hot [1]–[3].", (A, B, C)),
        ("Tea is hot [1; 3].", (A, C)),
        ("Tea is hot [1, 2-3].", (A, B, C)),
        ("Tea is hot [1 and 3].", (A, C)),
        ("Tea is hot [2, p. 14].", (B,)),
        ("Tea is hot [Sources 1, 2].", (A, B)),
        ("Tea is hot [Source 1, Source 3].", (A, C)),
        ("Tea is hot (Source 2).", (B,)),
        (f"Tea is hot [citation:All about tea]({A}).", (A,)),
        ('Tea is hot.<sup class="note">2</sup>', (B,)),
        ("Tea is hot [cite: 1, 2].", (A, B)),
        ("Tea is hot[citation:3].", (C,)),
        ("Tea is hot[^1^].", (A,)),
        ("Tea is hot.【2:0†source】", (B,)),
        ("Tea is hot.<sup>1,2</sup>", (A, B)),
        ("Tea is hot [[2]](#ref-2).", (B,)),
        ("Tea is hot [[2]].", (B,)),
        ("Tea is hot **[2]**.", (B,)),
        ("Tea is hot. Source: [2]", (B,)),
        (f"Tea is hot. [All about tea]({A})", (A,)),
        (f"Tea is hot. [Tea]({A}), [Heat]({B})", (A, B)),
        (f"Tea is hot [a.example]({A}).", (A,)),
        (f"Tea is hot (Source: [All about tea]({A})).", (A,)),
        (f'Tea is hot ([Tea [PDF]]({A} "A title")).', (A,)),
        (f'Tea is <a class="x" href="{A}">hot</a>.', (A,)),
        ("Tea is hot [drinks/tea.md].", ("drinks/tea.md",)),
        ("Tea is hot (source: Q3 tea.pdf).", ("Q3 tea.pdf",)),
        ("Tea is hot ([tea](Q3 tea.pdf)).", ("Q3 tea.pdf",)),
    ],
)
def test_a_marker_belongs_to_the_sentence_that_it_stands_in_or_after(cited, urls):
    assert claims(f"{cited} Ice is cold.{SOURCES}") == [("Tea is hot.", urls), ("Ice is cold.", ())]


@pytest.mark.parametrize(
    "url",
    [
        f"{A}#:~:text=Tea%20is,hot%2C%20they%20say",
        f"{A}#:~:text=Tea%20(green),-hot",
        f"{A}_(drink)",
        f"{A}_[drink]",
        f"{A}?f[0]=tea&f[1]=hot",
        f"{A}/__init__/a_-_b_-_c*d*e",
        f"{A}?a=1&copy=2",
        "https://例子.example/茶",
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        "Tea is hot ([Doe]({})).",
        "Tea is hot ({}).",
        "Tea is hot [1].\n\n[1] Tea: {}.",
        "Tea is hot [1].\n\n## Sources\n1. [Tea]({})",
    ],
)
def test_an_address_is_kept_as_it_was_written(layout, url):
    assert claims(layout.format(url)) == [("Tea is hot.", (url,))]


@pytest.mark.parametrize("url", [f"{A}#:~:text=Tea%20(green", f"{A}#:~:text=Tea is hot"])
def test_a_text_fragment_need_not_be_well_formed(url):
    assert claims(f"Tea is [hot]({url}).") == [("Tea is hot.", (url,))]


@pytest.mark.parametrize(
    "references",
    [
        f"[1] [One]({A}) | [2] [Two]({B})",
        f"Sources: [1] {A} [2] {B}",
        f"[1] One:\n{A}\n[2] Two:\n{B}",
        f"[^1]: One, {A}\n[^2]: Two,\n    {B}",
        f'[1]: {A} "One"\n[2]: <{B}>',
        f"---\n\n1. One - {A}\n2. Two - {B}",
        f"## Where this is from\n\n1. [One]({A})\n2. [Two]({B})",
        f"## Sources\n\n1. One\n   - URL: {A}\n2. Two\n   - URL: {B}",
        f"## Sources\n\n**[1] One**\n\n{A}\n\n**[2] Two**\n\n{B}",
        f"## Sources\n\n### [1] One\n{A}\n\n### [2] Two\n{B}",
        f"## Sources\n\n1. {A}\n1. {B}",
        f"## Sources\n\n(2) {B}\n(1) {A}",
        f"## Sources\n\n- Source 2: {B}\n- Source 1: {A}",
        f"## Sources\n\n\\[2\\] {B}\n\\[1\\] {A}",
        f"## Sources\n\n[1] `{A}`\n[2] `{B}`",
        f"## Sources\n\n```\n[1] {A}\n[2] {B}\n```",
        f"## Sources\n\n### Papers\n\n2. {B}\n\n### News\n\n1. {A}",
        f"## Sources\n\n[1] [One]({A}) ([archived]({C}))\n[2] {B}",
        f"## Sources\n\nThese were read.\n\n- {A}\n- {B}",
        f"## Sources\n\n| Id | Title |\n|-|-|\n| [2] | [Two | Site]({B}) |\n| [1] | {A} |",
        f'## Sources\n<ol>\n<li><a href="{A}">One</a></li>\n<li><a href="{B}">Two</a></li>\n</ol>',
        f"## Further reading\n\n1. {C}\n\n## References\n\n1. {A}\n2. {B}",
        f"## Quellen\n\n- {A}\n- {B}",
        f"## 六、主要参考资料（Sources）\n\n2、二：{B}\n1、一：{A}",
        f"**参考文献：**\n【1】一：{A}。\n【2】二（{B}）",
    ],
)
def test_a_list_is_read_in_any_layout(references):
    markdown = f"Tea is hot [1]. Ice is cold [2].\n\n{references}"
    expected = [("Tea is hot.", (A,)), ("Ice is cold.", (B,))]
    assert claims(markdown) == claims("\ufeff" + markdown.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("entry", "address"),
    [
        ("drinks/tea.md", "drinks/tea.md"),
        ("All about tea: Q3 tea.pdf", "Q3 tea.pdf"),
        ("All about tea (drinks/tea.md)", "drinks/tea.md"),
        ("All about tea 饮料/茶%20一.pdf", "饮料/茶%20一.pdf"),
        ("All about tea, a.example/tea.", "a.example/tea"),
        ("Tea (2020) \\<wiki:Green tea\\>", "wiki:Green tea"),
    ],
)
def test_an_entry_may_name_a_file(entry, address):
    assert claims(f"Tea is hot [1].\n\nSources:\n[1] {entry}") == [("Tea is hot.", (address,))]


def test_an_entry_with_no_address_does_not_take_the_next_ones():
    report = read_report(f"Tea is hot [1][2].\n\n[1] Doe, a book\n[2] Two: {B}")
    [claim] = report.claims
    assert (claim.urls, claim.missing_references) == ((B,), ("1",))


def test_each_section_may_number_its_own_sources():
    markdown = (
        f"# Tea\nIt is hot [1].\n## Sources\n[1] {A}\n# Ice\nIt is cold [1].\n## Sources\n[1] {B}"
    )
    assert claims(markdown) == [("It is hot.", (A,)), ("It is cold.", (B,))]


def test_labels_may_be_names_raised_digits_or_start_at_zero():
    expected = [("Tea is hot.", (A, B))]
    assert claims(f"Tea is hot [S1, S2].\n\n[S1] {A}\n[S2] {B}") == expected
    assert claims(f"Tea is hot.[^tea][^热]\n\n[^tea]: {A}\n[^热]: {B}") == expected
    assert claims(f"Tea is hot.¹˒²\n\n¹ {A}\n² {B}") == expected
    assert claims(f"Tea is hot [0][1].\n\n[0] {A}\n[1] {B}") == expected
    assert claims(f"Tea is hot [a][1].\n\n[a]: {A}\n[1]: {B}")[0][1][-1] == B


@pytest.mark.parametrize(
    "text",
    [
        "It lies in [0, 1].",
        "It was v[0] in [2024] and [2019-2024].",
        "It holds [1,000] or [1.5] of them.",
        "It is 5 km² or 10² or 3 m<sup>2</sup>.",
        f"Call `curl {A}` with `x[1]`.",
        "See [the prices](#prices) or [write](mailto:a@a.example).",
        f"It is red ![a chart]({A}).",
        "It is [S1] in B12.",
    ],
)
def test_these_are_no_citations(text):
    [claim] = read_report(text + SOURCES).claims
    assert not claim.cited


def test_a_reference_link_after_a_stop_belongs_to_the_sentence_before():
    markdown = (
        "Tea is hot. ([Tea Board][1]) Ice is cold ([Ice Co][2], [Wiki][3]). Gin is dry [2][1]."
        f' Rum is sweet [unverified][3].\n\n[1]: {A} "Tea | Board"\n[2]: {B}\n[3]: <{C}>'
    )
    assert claims(markdown)[:3] == [
        ("Tea is hot.", (A,)),
        ("Ice is cold.", (B, C)),
        ("Gin is dry.", (B, A)),
    ]
    assert read_report(markdown).claims[3].unverified


def test_a_logo_and_hidden_markers_are_no_claims_and_no_citations():
    markdown = (
        f'<img src="{C}" style="height:64px"/>\n\nTea is hot.[^1_1] Ice is cold.\n'
        '<span style="display:none">[^1_2]</span>\n\n<div align="center">⁂</div>\n\n'
        f"[^1_1]: {A}\n\n[^1_2]: {B}"
    )
    assert claims(markdown) == [("Tea is hot.", (A,)), ("Ice is cold.", ())]


def test_a_code_block_cites_nothing():
    assert claims(f"```python\nx = y[1]  # {A}\n```{SOURCES}") == []


def test_a_marker_inside_a_sentence_does_not_end_it():
    assert claims(f"Doe et al. [1] read [Is tea hot?]({B}) twice.[3]Ice is cold.{SOURCES}") == [
        ("Doe et al. read Is tea hot twice.", (A, B, C)),
        ("Ice is cold.", ()),
    ]


def test_a_link_that_opens_a_sentence_is_part_of_it():
    assert claims(f"Tea is hot. [Acme]({A}) sells it.") == [
        ("Tea is hot.", ()),
        ("Acme sells it.", (A,)),
    ]


@pytest.mark.parametrize(
    "covered",
    [
        "| Drink | Heat |\n|-|-|\n| Tea | hot |\n| Milk | warm [1] |\n| Ice | cold |\n",
        "| Drink | Heat |\n|-|-|\n| Tea | hot |\n| Milk | warm [1] |\n| Ice | cold |",
        "- Tea is hot\n- Milk is warm [1]\n- Ice is cold\n",
        "Tea is hot. Milk is warm [1]. Ice is cold.",
    ],
)
@pytest.mark.parametrize("credit", ["*Source: The Tea Board [2]*", "数据来源：茶叶局[2]"])
def test_a_credit_covers_the_table_list_or_paragraph_above_it(covered, credit):
    found = claims(f"Water is wet.\n\n{covered}\n{credit}{SOURCES}")
    assert [urls for _, urls in found] == [(), (B,), (A,), (B,)]


def test_a_credit_under_an_item_covers_that_item_alone():
    markdown = (
        "- Water is wet\n- Tea is hot\n  - It is green\n  - Source: [1]\n- Ice is cold\n\n  [2]"
    )
    assert [urls for _, urls in claims(markdown + SOURCES)] == [(), (A,), (A,), (B,)]


@pytest.mark.parametrize("heading", ["Data sources", "资金来源", "Research gaps"])
def test_a_cited_sentence_is_a_claim_under_any_heading(heading):
    assert claims(f"## {heading}\n\nTea is hot [1].{SOURCES}") == [("Tea is hot.", (A,))]


def test_a_chinese_report_is_read_like_an_english_one():
    report = read_report(
        "# 饮料\n\n**茶的温度通常高于八十度。**\n\n茶是热的[1]。冰是冷的。【2，3】"
        "《茶好喝吗？》是一本书！"
        "奶是3元，但水的价格未找到。\n\n- **产地：**福建。山很高［2］（未经核实）\n\n"
        "| 饮料 | 价格 | 来源 |\n|-|-|-|\n| 茶 | 5元 | [3] |\n| 冰 | 暂无 | |\n\n"
        f"## 未解答的问题\n\n- 咖啡的价格{SOURCES}"
    )
    assert [(claim.text, claim.urls) for claim in report.claims] == [
        ("茶的温度通常高于八十度。", ()),
        ("茶是热的。", (A,)),
        ("冰是冷的。", (B, C)),
        ("《茶好喝吗？》是一本书！", ()),
        ("奶是3元，但水的价格未找到。", ()),
        ("产地：福建。", (B,)),
        ("山很高", (B,)),
        ("茶: 价格: 5元", (C,)),
    ]
    assert [claim.text for claim in report.claims if claim.unverified] == ["产地：福建。", "山很高"]
    assert [gap.text for gap in report.gaps] == ["水的价格未找到。", "冰: 价格", "咖啡的价格"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["彼は「熱い。」", "氷は冷たい。"],
        ["चाय गरम है।", "बर्फ़ ठंडी है।"],
        ["هل الشاي ساخن؟", "الثلج بارد."],
        ["А. С. Пушкин пил чай в 1830 г. и позже.", "Лёд холодный."],
        ["차는 뜨겁다.", "얼음은 차갑다."],
    ],
)
def test_sentences_end_in_other_scripts(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_the_benchmark_notices_a_marker_that_the_reader_loses():
    markdown = f"## Tea [1]\n\nTea is hot [2-3][9]. Ice is [cold]({A}).{SOURCES}"
    assert [marker.url for marker in markers(markdown)] == [A, B, C, A]
    assert [marker.shown for marker in misses(markdown)] == ["## Tea[1]"]


@pytest.mark.parametrize("system", FILES)
def test_98_in_100_markers_of_other_systems_lead_to_their_address(public_data, system):
    reports = [r.markdown for r in read_reports(public_data / FILES[system], needs_ids=False)]
    total = sum(len(markers(report)) for report in reports)
    assert total > 10 * len(reports)
    assert sum(len(misses(report)) for report in reports) <= 0.02 * total
