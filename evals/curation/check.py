"""What is wrong with a public set or a suite, found before a run pays for it."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evals.curation.drafting.folder import FOR_REVIEW
from evals.curation.support import find_support
from evals.judges import Judge, judge_config, load_judge
from evals.judges.choice import choose_judge, writer_of
from evals.judges.config import AUTO, LOCAL
from evals.judges.nli.extra import has_extra
from evals.judges.spending import SpendCap, judging_under
from evals.runs.preparation import pipeline_config
from evals.suites.catalog import BUNDLED, load_suite
from evals.suites.folder import open_folder
from evals.suites.public import PUBLIC_SETS, data_folder, files_of, is_intact, set_state
from evals.suites.sheet import Sheet
from evals.suites.suite import Suite
from research_system.settings import Settings
from research_system.text import words
from research_system.tools.corpus import Corpus, load_corpus

_ISO = re.compile(r"\d{4}(-\d\d|$)")


@dataclass(frozen=True)
class CheckResult:
    name: str
    summary: str
    problems: list[str]
    notes: list[str]
    """What may be meant, but would lower or blank a score."""


def check_data(
    names: Sequence[str],
    settings: Settings | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> list[CheckResult]:
    """With no names, all that is here. Raises `InputError` for a suite that cannot be read.

    `settings` may name the judge of a folder's facts, and other pages than its own.
    """
    if names:
        known = {*BUNDLED, *PUBLIC_SETS}
        return [
            _check(name) if name in known else _check_folder(name, settings or [], tell)
            for name in dict.fromkeys(names)
        ]
    absent = {name for name in PUBLIC_SETS if set_state(name) == "absent"}
    return [
        CheckResult(name, "not downloaded", [], [])
        if absent.intersection(_needs(name))
        else _check(name)
        for name in {**BUNDLED, **PUBLIC_SETS}
    ]


def _needs(name: str) -> tuple[str, ...]:
    if name in BUNDLED:
        return BUNDLED[name].needs
    return (name,) if name in PUBLIC_SETS else ()


def _check(name: str) -> CheckResult:
    files = [file for needed in _needs(name) for file in files_of(needed)]
    problems = [
        f"{path}: {'wrong checksum' if path.exists() else 'no such file'}."
        for file in files
        if not is_intact(file)
        for path in [data_folder() / file]
    ]
    if problems:
        summary = f"{len(problems)} of {len(files)} files are missing or damaged"
        return CheckResult(name, f"{summary}; run `research data download {name}`", problems, [])
    if name in PUBLIC_SETS and name not in BUNDLED:
        return CheckResult(name, f"{len(files)} files verified", [], [])
    suite = load_suite(name)
    return CheckResult(name, _summary(suite), list(_lost_sources(suite)), list(_notes(suite)))


def _check_folder(name: str, settings: Settings, tell: Callable[[str], None]) -> CheckResult:
    folder = open_folder(Path(name).expanduser(), name)
    sheet, other_pages = folder.sheet, pipeline_config(settings).corpus
    suite = folder.suite(name, [question for _, question in sheet.rows], warn=False)
    if other_pages:
        suite = replace(suite, corpus=load_corpus(other_pages, warn=False))
    judge = _judge(settings, is_generated=bool(suite.corpus and suite.corpus.generated))
    problems = [
        f"{sheet.path}, rows {', '.join(map(str, rows))}: duplicate id {id!r}; give each question"
        " one row and an id of its own."
        for id, rows in sheet.duplicates().items()
    ]
    notes = list(_notes(suite))
    if unread := [name for name in sheet.unread if name not in FOR_REVIEW]:
        notes.append(f"columns that are not read: {_some(unread)}.")
    if suite.corpus:
        problems += [*map(str, suite.corpus.unread), *_lost_sources(suite)]
        if judge.name not in LOCAL:
            tell(f"The judge is {judge.name}, which is paid for; --judge nli is free.")
        with judging_under(spend := SpendCap()):
            unsupported, doubts = asyncio.run(_unsupported(sheet, suite.corpus, judge))
        if spend.spent:
            tell(f"The judge cost {spend.spent:.4f} USD.")
        problems += unsupported
        notes += doubts
        return CheckResult(name, f"{_summary(suite)}; judge {judge.name}", problems, notes)
    return CheckResult(name, _summary(suite), problems, notes)


def _judge(settings: Settings, *, is_generated: bool) -> Judge:
    """That of a run with these settings.

    People word their facts freely. So unless the suite is generated, `auto` takes `nli` in place of
    `lexical`, if that is installed.
    """
    given, writer = judge_config(settings), writer_of(pipeline_config(settings))
    config = choose_judge(given, [writer]).config
    is_default = given.name == AUTO and not given.card and config.name == "lexical"
    return load_judge(given if is_default and not is_generated and has_extra() else config)


async def _unsupported(sheet: Sheet, corpus: Corpus, judge: Judge) -> tuple[list[str], list[str]]:
    """The problems and the notes about facts."""
    problems, notes = [], []
    for row, question in sheet.rows:
        supports = await find_support(question.facts, corpus, judge)
        for fact, found in zip(question.facts, supports, strict=True):
            place = f"{sheet.path}, row {row}, question {question.id}"
            near = "; ".join(filter(None, [found.url and f"see {found.url}", found.reason]))
            if found.standing == "unsupported":
                problems.append(f'{place}: no page supports "{fact.text}" ({near}).')
            elif found.standing == "unjudged":
                problems.append(f'{place}: the judge failed on "{fact.text}" ({near}).')
            elif found.standing == "unsure":
                notes.append(
                    f'{place}: {found.url} has the subject and value of "{fact.text}", but the'
                    " judge is not sure that it says this."
                )
    return problems, notes


def _summary(suite: Suite) -> str:
    kinds = Counter(question.kind for question in suite.questions)
    facts = sum(len(question.facts) for question in suite.questions)
    pages = f"pages {len(suite.corpus.pages):,}" if suite.corpus else "no corpus, so triage only"
    return (
        f"questions {len(suite.questions):,} (broad {kinds['broad']:,},"
        f" narrow {kinds['narrow']:,}), facts {facts:,}, {pages}"
    )


def _lost_sources(suite: Suite) -> Iterator[str]:
    for question in suite.questions:
        for url in dict.fromkeys(url for fact in question.facts for url in fact.sources):
            if suite.corpus and not suite.corpus.find(url):
                yield f"question {question.id}: the source {url} is not in the corpus."


def _notes(suite: Suite) -> Iterator[str]:
    if kindless := [question.id for question in suite.questions if not question.kind]:
        yield f"no kind, so no routing accuracy: {_some(kindless)}."
    first: dict[str, str] = {}
    for question in suite.questions:
        twin = first.setdefault(question.question.casefold(), question.id)
        if twin != question.id:
            yield f"question {question.id} repeats question {twin}."
    if not suite.corpus:
        return
    if factless := [question.id for question in suite.questions if not question.facts]:
        yield f"no facts, so no recall: {_some(factless)}."
    pages = suite.corpus.pages
    if odd := [url for url, page in pages.items() if page.date and not _ISO.match(page.date)]:
        yield f"a date not written as 2026-03-01, so the newer page cannot be told: {_some(odd)}."
    cited = {url for q in suite.questions for fact in q.facts for url in fact.sources}
    texts = {url: _spaced(f"{pages[url].title} {pages[url].text}") for url in cited & pages.keys()}
    for question in suite.questions:
        for fact in question.facts:
            sources = [texts[url] for url in fact.sources if url in texts]
            spelt = (_spaced(value) in text for value in fact.values for text in sources)
            if sources and fact.values and not any(spelt):
                yield f'question {question.id}: no source spells out "{fact.values[0]}".'


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")
