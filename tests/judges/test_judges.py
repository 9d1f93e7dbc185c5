import asyncio
import json

import pytest

from evals.judges import CoverageItem, LexicalJudge, SupportItem, load_judge
from evals.judges.split import in_fit_split
from evals.reading import read_report
from evals.suites.question import Fact
from research_system.errors import InputError


def test_an_unknown_judge_is_refused_with_the_name_to_use():
    with pytest.raises(InputError, match='"lexcal"; use "lexical"'):
        load_judge("lexcal")


def test_a_threshold_changes_the_version_and_the_answer_but_not_the_score():
    item = SupportItem("Acme bakes fresh rye bread.", "Acme bakes rye bread.")
    usual, strict = LexicalJudge(), LexicalJudge(support_threshold=0.95)
    (one,), (other,) = (asyncio.run(judge.support([item])) for judge in (usual, strict))
    assert (one.supported, other.supported, one.score) == (True, False, other.score)
    assert load_judge().version == usual.version != strict.version


def test_a_threshold_that_would_accept_everything_is_refused():
    with pytest.raises(InputError, match="coverage_threshold is 0"):
        LexicalJudge(coverage_threshold=0)


def test_the_split_goes_by_the_parity_of_the_hash():
    # SHA-256 of "a" ends in "bb", and of "c" in "c6".
    assert (in_fit_split("a"), in_fit_split("c")) == (False, True)


def balanced_accuracy(labels, judgments):
    pairs = list(zip(labels, judgments, strict=True))
    return sum(
        sum(label is kind and judgment.supported is kind for label, judgment in pairs)
        / labels.count(kind)
        / 2
        for kind in (True, False)
    )


# These two guard against regressions on the fit split, so that running them tunes nothing to
# the other one.
def test_support_agrees_with_the_factcheck_gpt_annotators(public_data):
    path = public_data / "factcheck_gpt" / "subtask3_claim_evidence_stance.jsonl"
    with path.open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if in_fit_split(row["claim"])]
    items = [SupportItem(row["claim"], row["evidence"]) for row in rows]
    labels = [row["stance"] == "completely-support" for row in rows]
    assert balanced_accuracy(labels, asyncio.run(load_judge().support(items))) >= 0.70


def test_coverage_agrees_with_the_summhay_annotators(public_data):
    items, labels = [], []
    for row in json.loads((public_data / "summhay" / "eval_benchmark_data.json").read_bytes()):
        report = read_report("\n\n".join(row["summary"]))
        insights = {entry["insight_id"]: entry["insight"] for entry in row["reference_insights"]}
        for label in row["annotation"]:
            if in_fit_split(text := insights[label["insight_id"]]):
                items.append(CoverageItem(Fact(text=text), report))
                labels.append(label["coverage"] != "not_covered")
    assert balanced_accuracy(labels, asyncio.run(load_judge().coverage(items))) >= 0.77
