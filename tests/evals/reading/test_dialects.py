"""What models write around and inside a report that is not plain Markdown."""

import json

import pytest

from evals.arms.reports_file import read_reports
from evals.reading import read_report
from research_system.documents.rows import read_rows
from research_system.errors import InputError

A, B = (f"https://{name}.example/page" for name in "ab")
SOURCES = f"\n\n## Sources\n\n[1] {A}\n[2] {B}"
REPORT = f"# Tea\n\nTea is hot [1].{SOURCES}"


def claims(markdown):
    return [(claim.text, claim.urls) for claim in read_report(markdown).claims]


@pytest.mark.parametrize(
    "layout",
    [
        "<think>\nTea is cold.\n\nOr not.\n</think>\n\n{}",
        "<THINKING>Tea is `cold.</THINKING>{}",
        '<reasoning effort="high">Tea is cold.\n```\n</reasoning>\n{}',
        "Tea is cold.\n</think>\n\n{}",
        "<think>Tea is cold.</think>\n<think>Or not.</think>\n{}",
        "{}\n\n# More\n\n<think>\nTea is cold.",
        "<think>Tea is cold.</think>\n```markdown\n{}\n```",
        "```markdown\n<think>Tea is cold.</think>\n{}\n```",
        "<answer>\n{}\n</answer>",
    ],
)
def test_thinking_is_not_graded(layout):
    assert claims(layout.format(REPORT)) == [("Tea is hot.", (A,))]


@pytest.mark.parametrize(
    "shown",
    [
        "It opens with `<think>`.",
        "It ends with `</think>`.",
        "```xml\n<think>\n```",
        "It opens with a <think> tag.",
        "It ends with a </think> tag.",
        r"\<think\>",
    ],
)
def test_a_tag_that_is_only_shown_hides_nothing(shown):
    found = claims(f"Ice is cold [2].\n\n{shown}\n\n{REPORT}")
    assert (found[0], found[-1]) == (("Ice is cold.", (B,)), ("Tea is hot.", (A,)))


@pytest.mark.parametrize(
    "layout",
    [
        "Here is the report:\n\n```markdown\n{}\n```",
        "```Markdown\n{}\n```\n\nShall I add more?",
        "Here it is:\n```\n{}\n```",
        "~~~md\n{}\n~~~",
        "````markdown\n```python\nx = 1\n```\n{}\n````",
        "```markdown\n```python\nx = 1\n```\n{}\n```",
        "```markdown\n```\nx = 1\n```\n{}\n```",
        "```markdown\n{}",
    ],
)
def test_a_report_in_a_fence_is_read(layout):
    assert claims(layout.format(REPORT)) == [("Tea is hot.", (A,))]


def test_an_example_in_a_fence_is_not():
    assert claims(f"```markdown\nIce is cold [2].\n```\n\n{REPORT}") == [("Tea is hot.", (A,))]


@pytest.mark.parametrize(
    "marker",
    [
        "[ID:1][ID:2]",
        "[ID: 1, ID: 2]",
        "[doc_1][doc2]",
        "[#1, #2]",
        "[Quellen 1-2]",
        "[١، ٢]",
        "[1؛ 2]",
    ],
)
def test_a_marker_may_have_a_word_or_be_in_another_script(marker):
    assert claims(f"Tea is hot {marker}.{SOURCES}") == [("Tea is hot.", (A, B))]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("10⁶ cells on 3 m²", "10⁶ cells on 3 m²"),
        ("10<sup>6</sup> cells on 3 metres<sup>2</sup>", "10⁶ cells on 3 metres²"),
        ("10<sup>-3</sup> g of CO<sub>2</sub>, the 4<sup>th</sup>", "10⁻³ g of CO2, the 4th"),
        (r"$20\%$", "20%"),
        (r"\(x\) or \(1{,}840\) m", "x or 1,840 m"),
        (r"$3 \times 10^{8}$", "3 × 10⁸"),
        (r"$\$20$", "$20"),
        ("$5 to $7, or $5-$7 a_b", "$5 to $7, or $5-$7 a_b"),
        ("`$a^2$`", "$a^2$"),
        ('tea <Model name="x" version="1">', "tea"),
        ("a List<String>", "a List<String>"),
    ],
)
def test_a_claim_holds_the_number_that_a_reader_sees(written, read):
    assert claims(f"It is {written}.{SOURCES}") == [(f"It is {read}.", ())]


@pytest.mark.parametrize("marker", ["²", "<sup>2</sup>"])
def test_a_superscript_after_a_year_cites(marker):
    assert claims(f"It opened in 1998{marker}.{SOURCES}") == [("It opened in 1998.", (B,))]


@pytest.mark.parametrize("half", ["\ud83d", "\ude00", "\ude00\ud83d"])
def test_half_a_character_in_json_is_read_as_a_replacement(tmp_path, half):
    text, expected = f"😀 {half} \\ud83d", f"😀 {'�' * len(half)} \\ud83d"
    row = json.dumps({"id": "q", "url": A, "markdown": text})
    for name, content in [("r.jsonl", row), ("r.json", f"[{row}]")]:
        (tmp_path / name).write_text(content)
        assert read_reports(tmp_path / name)[0].markdown == expected
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"url": A, "text": text}))
    assert read_rows(tmp_path / "corpus.jsonl")[0].text == expected


def test_a_byte_that_is_not_utf8_is_still_refused(tmp_path):
    (path := tmp_path / "r.jsonl").write_bytes(b'{"id": "q", "markdown": "caf\xe9"}')
    with pytest.raises(InputError, match="not UTF-8"):
        read_reports(path)
