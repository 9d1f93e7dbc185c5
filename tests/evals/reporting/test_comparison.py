import base64
import hashlib
import json
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

from evals.grading.cited_pages import NOT_READ
from evals.reporting.comparison import write_comparison
from evals.runs.columns import CHECKLIST_COLUMNS, NUMBER_COLUMNS
from evals.runs.folder import ClaimRow
from research_system.errors import InputError

MARKUP = '"><em id=mine>x</em> | ![i](https://a.example/i.png)\n\n# Mine {{ 7 * 7 }}'
CRASHED = {column: np.nan for column in NUMBER_COLUMNS if column != "repeat"} | {
    "status": "crashed",
    "triage_route": None,
    "fact_recall": 0.0,
    "passed": 0,
}


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def folder(make_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    write_comparison(folder, make_run("single"), make_run("multi", broad=0.15))
    return folder


def test_both_reports_open_with_the_answer(folder):
    summary = json.loads(read(folder, "summary.json"))
    assert summary["format_version"] == 1
    for name, rest in (("report.html", "<h2>What changed"), ("report.md", "## Before you rely")):
        opening, found, _ = read(folder, name).partition(rest)
        assert found and all(answer in opening for answer in summary["answer"])


def test_the_page_needs_no_other_file_and_allows_only_its_own_script(folder):
    page = read(folder, "report.html")
    assert set(re.findall(r'(?:src|href)="(data:|.)', page)) == {"data:", "#"}
    (script,) = re.findall(r'<script type="module">(.*?)</script>', page, re.S)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{digest}'" in page


def test_the_page_pairs_the_reports_of_every_repeat(folder):
    pairs = re.findall(
        r"<p>single (\S+)</p>.*?<p>multi (\S+)</p>", read(folder, "report.html"), re.S
    )
    assert len(set(pairs)) == 120
    assert all(single == multi for single, multi in pairs)


def test_the_markdown_links_its_plots_and_lists_few_questions(folder):
    text = read(folder, "report.md")
    assert text.startswith("# Single against multi at equal budget\n\n")
    plots = re.findall(r"\]\((plots/.*?)\)", text)
    assert len(plots) == 3
    assert all((folder / plot).read_bytes().startswith(b"\x89PNG") for plot in plots)
    assert text.count("What of q") == text.count("| broad | What of q") == 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": np.nan}, "labelled broad or narrow"),
        ({"kind": "narrow"}, "labelled broad."),
        ({"fact_recall": np.nan, "passed": np.nan}, "needs a checklist"),
        ({"questions": 1, "repeats": 1}, "only 1 question"),
        (CRASHED, "runs failed or crashed (100%)"),
        ({"usd": 0.0}, "no cost ratio"),
    ],
    ids=["no kinds", "only narrow", "no facts", "one run", "all crashed", "no cost"],
)
@pytest.mark.filterwarnings("error")
def test_a_thin_comparison_still_gives_a_clean_report(make_run, tmp_path, options, words):
    runs = [make_run(arm, **{"questions": 4, **options}) for arm in ("single", "multi")]
    summary = write_comparison(tmp_path, *runs)
    assert json.loads(read(tmp_path, "summary.json"), parse_constant=pytest.fail) == summary
    for name in ("report.md", "report.html"):
        text = re.sub(r'"data:[^"]*"', "", read(tmp_path, name))
        assert words in text
        assert not re.search(r"\b(nan|None|inf)\b", text)


def test_text_from_questions_and_models_stays_text(make_run, tmp_path):
    suite = {"name": MARKUP, "note": MARKUP, "questions": 1, "hash": "", "corpus_hash": ""}
    manifest = {"suite": suite, "config": {MARKUP: MARKUP}, "models": {"lead": MARKUP}}
    runs = [
        make_run(arm, 1, 1, manifest=manifest, question_id=MARKUP) for arm in ("single", "multi")
    ]
    for run in runs:
        run.reports[0].question = run.reports[0].markdown = MARKUP + "\ud83d"
    write_comparison(tmp_path, *runs)
    markdown = MarkdownIt().enable("table").render(read(tmp_path, "report.md"))
    for html in (read(tmp_path, "report.html"), markdown):
        assert "&lt;em id=mine&gt;" in html
        assert "<em id" not in html
        assert "<h1>Mine" not in html
        assert html.count("<img") == 3


def test_swapped_arms_are_refused(make_run, tmp_path):
    with pytest.raises(InputError, match="single run first"):
        write_comparison(tmp_path, make_run("multi", 1), make_run("single", 1))


def test_with_no_checklist_the_report_shows_citation_precision_and_no_recall(tmp_path, make_run):
    runs = make_run("single"), make_run("multi", claims_unjudged=4, claims_supported=6)
    for run, unsupported in zip(runs, (3, 0), strict=True):
        run.scores[list(CHECKLIST_COLUMNS)] = float("nan")
        run.scores["claims_unsupported"] = unsupported
    runs[1].claims[:] = [
        ClaimRow(id="q", number=1, claim="Tea.", evidence="", supported=None, reason=NOT_READ)
    ]
    summary = write_comparison(tmp_path, *runs)
    text = (tmp_path / "report.md").read_text()
    assert "Citation precision is 1.000 for multi" in summary["answer"][0]
    assert "the cited page was not read" in text
    assert not any(
        words in text for words in ("| Fact recall | n/a", "McNemar", "invented answers")
    )
    # Multi has no unsupported claim only because its pages were not read.
    [row] = [line for line in text.splitlines() if line.startswith("| Unsupported claims")]
    assert "multi" not in row
