"""How often diagnosis names the stage of an injected fault, and its speed. Exits 1 on a miss.

./run python benchmarks/diagnosis.py [--suite release] [--first 0] [--questions 30] [--stage S]
./run python benchmarks/diagnosis.py --comparison FOLDER

A fault spoils a part, chosen by a hash, of the embedded model's replies or of the corpus.
FOLDER is the default comparison of 900 runs, as `research compare` wrote it.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from evals.diagnosis.stages import STAGES, LossStage
from evals.diagnosis.walk import FactTracer
from evals.grading import grade_checklist
from evals.judges import LexicalJudge
from evals.runs.traces import TraceRow
from evals.suites import load_suite
from evals.suites.question import Fact, Question
from research_system import Config
from research_system.config import ROLES, Mode
from research_system.files import Json, digest
from research_system.models.catalog import open_endpoint
from research_system.models.extractive import ExtractiveModel
from research_system.models.protocol import Reply, Request
from research_system.pipeline.run import run
from research_system.pipeline.task import Resources, Task
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus, Hit
from research_system.tools.page import Page
from research_system.tools.passages import Passage

Edit = Callable[[Json], None]

# Loose, or a fault that makes an agent search longer would also lose facts to the budget.
ROOMY: Json = {
    "budget": {"max_usd": 5},
    "single": {"max_steps": 1_000},
    "workers": {"max_steps": 1_000},
    "report": {"max_tokens": 3_000},
}


@dataclass(frozen=True)
class Fault:
    name: str
    stage: LossStage
    step: str = ""
    """The prompt whose replies `edit` changes, or the tool whose arguments it does."""
    edit: Edit | None = None
    corpus: Callable[[Corpus, Sequence[Question]], Corpus] = lambda corpus, _: corpus

    @property
    def arms(self) -> tuple[Mode, ...]:
        return ("multi",) if self.stage == "not_planned" else ("single", "multi")


def run_arm(
    questions: Iterable[Question],
    corpus: Corpus,
    arm: Mode,
    fault: Fault | None = None,
    **settings: Any,
) -> list[TraceRow]:
    """One repeat, graded as the harness grades it. `corpus` already has the fault, if any."""
    config, model = Config(**ROOMY | settings), _Faulty(fault)
    endpoints = {role: open_endpoint(config.model, "model", model) for role in ROLES}
    resources = Resources(endpoints, Prompts(), corpus)

    async def answer(question: Question) -> TraceRow:
        report = await run(Task(question.question, config, resources), arm)
        grade = await grade_checklist(question, report.markdown, LexicalJudge())
        recalled = [result.judgment.supported for result in grade.fact_results]
        return TraceRow(
            id=question.id, repeat=1, question=question, report=report, recalled=recalled
        )

    return [asyncio.run(answer(question)) for question in questions]


def without_sources(row: TraceRow) -> TraceRow:
    facts = tuple(fact.model_copy(update={"sources": ()}) for fact in row.question.facts)
    return row.model_copy(update={"question": row.question.model_copy(update={"facts": facts})})


def newly_missed(clean: TraceRow, faulty: TraceRow) -> list[int]:
    pairs = zip(clean.recalled, faulty.recalled, strict=True)
    return [at for at, (before, after) in enumerate(pairs) if before and after is False]


class _Faulty:
    def __init__(self, fault: Fault | None) -> None:
        self._fault = fault
        self._model = ExtractiveModel()

    async def complete(self, request: Request) -> Reply:
        reply = await self._model.complete(request)
        if not self._fault or reply.truncated:
            return reply
        message, step = reply.message, self._fault.step
        if request.step == step:
            message = replace(message, content=self._edited(message.content))
        calls = tuple(
            replace(call, arguments=self._edited(call.arguments)) if call.name == step else call
            for call in message.tool_calls
        )
        return replace(reply, message=replace(message, tool_calls=calls))

    def _edited(self, text: str) -> str:
        assert self._fault and self._fault.edit
        said = json.loads(text)
        self._fault.edit(said)
        return json.dumps(said, ensure_ascii=False, separators=(",", ":"))


def _hit(text: str, one_in: int = 2) -> bool:
    return int(digest(text), 16) % one_in == 0


def _other_digits(text: str) -> str:
    return text.translate(str.maketrans("123456789", "456789123"))


def _drop_steps(plan: Json) -> None:
    needed = {earlier for step in plan["steps"] for earlier in step["depends_on"]}
    kept = [step for step in plan["steps"] if step["id"] in needed or not _hit(step["text"])]
    plan["steps"] = kept or plan["steps"][:1]


def _drop_attributes(plan: Json) -> None:
    for step in plan["steps"]:
        if len(step["output_schema"]) > 1:
            step["text"] = step["text"].removesuffix(f"; {step['output_schema'].pop()}")


def _drop_findings(note: Json) -> None:
    note["findings"] = [finding for finding in note["findings"] if not _hit(finding["topic"])]


def _spoil(items: str, field: str, spoil: Callable[[Any], Any], by: str) -> Edit:
    def edit(said: Json) -> None:
        for item in said[items]:
            if _hit(item[by]):
                item[field] = spoil(item[field])

    return edit


def _drop_claims(draft: Json) -> None:
    draft["claims"] = [claim for claim in draft["claims"] if not _hit(claim["text"])]


def _drop_checks(said: Json) -> None:
    said["checks"] = [check for check in said["checks"] if not _hit(check["id"])]


class _PartlyIndexed(Corpus):
    def search(self, query: str, limit: int, *more: Any) -> list[Hit]:
        hits = super().search(query, 4 * limit, *more)
        return [hit for hit in hits if not _hit(hit.page.url, 3)][:limit]


class _WrongPassages(Corpus):
    """Search finds the pages, and shows nothing of them."""

    def search(self, query: str, limit: int, *more: Any) -> list[Hit]:
        hits = super().search(query, limit, *more)
        return [Hit(hit.page, [Passage(hit.page.text.split()[0], ())]) for hit in hits]


def _edit_sources(
    change: Callable[[re.Match[str]], str],
) -> Callable[[Corpus, Sequence[Question]], Corpus]:
    def edit(corpus: Corpus, questions: Sequence[Question]) -> Corpus:
        pages = dict(corpus.pages)
        for fact in (fact for q in questions for fact in q.facts if _hit(fact.text, 3)):
            for url in fact.sources:
                page = pages[url]
                text = _value_pattern(fact).sub(change, page.text)
                pages[url] = Page(url=url, title=page.title, date=page.date, text=text)
        return Corpus(pages.values())

    return edit


def _value_pattern(fact: Fact) -> re.Pattern[str]:
    """The value's spellings, and its figure with any unit. It owes nothing to the judge."""
    figures = {m[0] for value in fact.values if (m := re.search(r"\d[\d,.]*\d|\d", value))}
    figures |= {figure.replace(",", "") for figure in figures}
    spellings = sorted(figures or fact.values, key=lambda text: (-len(text), text))
    return re.compile(rf"(?<![\w.,])(?:{'|'.join(map(re.escape, spellings))})(?![.,]?\d)")


def _other_value(value: re.Match[str]) -> str:
    other = _other_digits(value[0])
    return other if other != value[0] else "Quorbin Vale"


FAULTS = [
    Fault("the plan leaves out sub-questions", "not_planned", "plan", _drop_steps),
    Fault("the plan leaves out an attribute", "not_planned", "plan", _drop_attributes),
    Fault(
        "search misses a third of the pages",
        "not_retrieved",
        corpus=lambda corpus, _: _PartlyIndexed(corpus.pages.values()),
    ),
    Fault(
        "search shows the wrong passage",
        "not_retrieved",
        corpus=lambda corpus, _: _WrongPassages(corpus.pages.values()),
    ),
    Fault("sources give another value", "source_wrong", corpus=_edit_sources(_other_value)),
    Fault("sources lose the value", "source_wrong", corpus=_edit_sources(lambda _: "some")),
    Fault("the agent skips findings", "not_extracted", "note", _drop_findings),
    Fault(
        "the agent miscopies figures",
        "not_extracted",
        "note",
        _spoil("findings", "claim", _other_digits, "topic"),
    ),
    Fault(
        "the agent rewords quotes",
        "not_extracted",
        "note",
        _spoil("findings", "quote", "It says that {}".format, "topic"),
    ),
    Fault("the lead skips findings", "dropped_by_lead", "synthesize", _drop_claims),
    Fault(
        "the lead miscopies figures",
        "dropped_by_lead",
        "synthesize",
        _spoil("claims", "text", _other_digits, "text"),
    ),
    Fault(
        "the lead leaves out citations",
        "dropped_by_lead",
        "synthesize",
        _spoil("claims", "finding_ids", lambda _: [], "text"),
    ),
    Fault(
        "the verifier rejects true claims",
        "removed_by_verifier",
        "verify",
        _spoil("checks", "supported", lambda _: False, "id"),
    ),
    Fault("the verifier skips claims", "removed_by_verifier", "verify", _drop_checks),
]


def attributions(
    questions: Sequence[Question], corpus: Corpus, faults: Sequence[Fault]
) -> Iterator[dict[str, object]]:
    """For each fact that a fault loses, whether it is put on that fault's stage."""
    clean = {"single": run_arm(questions, corpus, "single")}
    clean["multi"] = run_arm(questions, corpus, "multi")
    usual = FactTracer(corpus, LexicalJudge())
    for fault in faults:
        pages = fault.corpus(corpus, questions)
        walker = usual if pages.hash == corpus.hash else FactTracer(pages, LexicalJudge())
        for arm in fault.arms:
            for before, row in zip(clean[arm], run_arm(questions, pages, arm, fault), strict=True):
                listed, unlisted = walker.losses(row), walker.losses(without_sources(row))
                for at in newly_missed(before, row):
                    yield {
                        "stage": fault.stage,
                        "arm": arm,
                        "with_sources": listed[at].stage == fault.stage,
                        "without_sources": unlisted[at].stage == fault.stage,
                    }


def accuracy(suite: str, first: int, questions: int, stage: LossStage | None) -> bool:
    loaded = load_suite(suite)
    assert loaded.corpus
    faults = [fault for fault in FAULTS if stage in (None, fault.stage)]
    facts = pd.DataFrame(attributions(loaded.questions[first:][:questions], loaded.corpus, faults))
    groups = facts.groupby(["stage", "arm"], sort=False)
    print(groups.mean().round(3).assign(facts=groups.size()).to_string(), "\ntarget 0.95")
    return bool((groups.mean() >= 0.95).all(axis=None))


def speed(folder: Path) -> bool:
    start = time.perf_counter()
    research = Path(sys.executable).with_name("research")
    subprocess.run([research, "diagnose", folder], check=True, stdout=subprocess.DEVNULL)
    seconds, size = time.perf_counter() - start, (folder / "report.html").stat().st_size / 1e6
    cpu = os.times().children_user + os.times().children_system
    print(f"diagnose {seconds:.1f} s ({cpu:.1f} s of CPU), target 30")
    print(f"report.html {size:.1f} MB, target 15")
    return seconds <= 30 and size < 15


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--suite", default="release")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--stage", choices=STAGES)
    parser.add_argument("--comparison", type=Path)
    given = parser.parse_args()
    if given.comparison:
        sys.exit(not speed(given.comparison))
    sys.exit(not accuracy(given.suite, given.first, given.questions, given.stage))
