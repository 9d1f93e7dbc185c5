"""Scores may change only with a declared version, which is what makes cards and baselines stale.

After raising one, run this file with UPDATE_GOLDEN=1.
"""

import asyncio
import json
import os
from pathlib import Path

import pytest

from evals import grading
from evals.grading import grade_checklist, grade_citations
from evals.judges import Judgment, LexicalJudge, lexical
from evals.judges.pairs import Pair, judge_pairs
from evals.suites import load_suite
from research_system.files import DATASETS, digest, read_text

GOLDEN = Path(__file__).with_name("golden")
PAIRS = [json.loads(line) for line in read_text(DATASETS / "minimal-pairs.jsonl").splitlines()]


def hold(name, version, scores, tolerance=0.0):
    path = GOLDEN / f"{name}.json"
    kept = json.loads(path.read_text()) if path.exists() else {"version": None}
    if kept["version"] != version:
        assert os.environ.get("UPDATE_GOLDEN"), f"{name} has a new version: set UPDATE_GOLDEN=1."
        path.write_text(json.dumps({"version": version, "scores": scores}) + "\n")
        return
    changed = (
        f"The scores of {name} have changed: raise its VERSION, and see docs/reference/judges.md."
    )
    assert scores == pytest.approx(kept["scores"], abs=tolerance), changed


def pair_scores(judge, rows):
    async def judged(task):
        pairs = [Pair.model_validate(row) for row in rows if row["task"] == task]
        return [j.score async for chunk in judge_pairs(judge, task, pairs) for j in chunk]

    return [score for task in ("support", "coverage") for score in asyncio.run(judged(task))]


def long_pairs(count):
    for line in read_text(DATASETS / "restatements" / "science.jsonl").splitlines()[:count]:
        row = json.loads(line)
        for claim, report in zip(row["claims"][:2], row["reports"], strict=False):
            yield {"task": "support", "claim": claim["text"], "evidence": row["source"]["text"]}
            yield {"task": "coverage", "claim": row["fact"], "evidence": report["text"]}


def test_lexical_scores_as_its_version_did():
    hold("lexical", lexical.VERSION, pair_scores(LexicalJudge(), [*PAIRS, *long_pairs(75)]))


def test_nli_scores_as_its_version_did(nli):
    from evals.judges.nli.judge import VERSION

    # Processors round differently.
    hold("nli", VERSION, pair_scores(nli, [*PAIRS[::12], *long_pairs(4)]), tolerance=0.02)


class Arbitrary:
    """Its verdicts are a hash of all that it is shown, so they change when that does."""

    name, version = "arbitrary", "1"

    async def support(self, items):
        return [self._verdict(i.claim, i.evidence, i.before, *i.context) for i in items]

    async def coverage(self, items):
        said = ([t for c in i.report.asserted for t in (c.text, *c.context)] for i in items)
        return [self._verdict(i.fact.text, *own) for i, own in zip(items, said, strict=True)]

    def _verdict(self, *texts):
        accepted = int(digest(*texts), 16) % 2 == 0
        return Judgment(accepted, float(accepted))


def test_grading_scores_as_its_version_did():
    suite, scores = load_suite(str(DATASETS / "layouts")), []
    questions = {question.id: question for question in suite.questions}
    for path in sorted((DATASETS / "layouts" / "reports").iterdir()):
        for row in map(json.loads, read_text(path).splitlines()):
            facts = asyncio.run(grade_checklist(questions[row["id"]], row["markdown"], Arbitrary()))
            cited = asyncio.run(
                grade_citations(row["markdown"], None, suite.corpus.pages, Arbitrary())
            )
            scores += [facts.facts_recalled, facts.unanswerable_listed, facts.invented]
            scores += [facts.forbidden_asserted, cited.claims_cited, cited.claims_supported]
            scores += [cited.claims_unjudged, cited.claims_uncited]
    hold("grading", grading.VERSION, scores)
