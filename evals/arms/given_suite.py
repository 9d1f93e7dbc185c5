"""Which questions some given reports answer: a suite's, or those that their rows carry."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from evals.arms.given import run_of
from evals.arms.reports_file import GivenReport, read_reports
from evals.runs.preparation import Setup, prepare
from evals.suites import Suite, load_suite
from evals.suites.question import MAX_QUESTION_CHARS, Question
from evals.suites.suite import make_suite
from research_system import InputError
from research_system.settings import Settings
from research_system.text import encodable, one_line

DEFAULT_SUITE = "release"
OWN_QUESTIONS = "own questions"
_NOTE = "The questions came with the reports. They have no checklist, so there is no fact recall."
# An agent may have been given a question with an instruction added, or in other words.
_SAME_QUESTION = 0.6


def prepare_given(
    path: Path, suite: str | None, settings: Settings, limit: int | None
) -> tuple[Setup, list[GivenReport]]:
    """Read some reports, and give each the id of its question.

    With no `suite`, a run folder is graded on its run's suite, and a file on the default suite
    unless its rows answer other questions.
    """
    if not (reports := read_reports(path)):
        raise InputError(f"{path}: the file has no reports.")
    made = run_of(path)
    suite = suite or (made.suite.name if made else _default_for(reports))
    if suite == OWN_QUESTIONS:
        setup = prepare(_own_questions(reports), settings, limit=limit, needs_pages=False)
        asked = {question.id: question for question in setup.suite.questions}
        # Two systems' files hold the same questions, whatever the order of their rows.
        in_order = make_suite(suite, "", map(asked.__getitem__, sorted(asked)))
        setup = replace(setup, suite=replace(setup.suite, hash=in_order.hash))
        return setup, [report for report in reports if report.id in asked]
    setup = prepare(suite, settings, limit=limit, needs_pages=False)
    if limit is None and made and made.suite.hash != setup.suite.hash:
        # A run that was given a --limit answered all that it was asked.
        first = prepare(suite, settings, limit=made.suite.questions, needs_pages=False)
        setup = first if first.suite.hash == made.suite.hash else setup
    return setup, _with_ids(reports, setup.suite)


def _default_for(reports: Sequence[GivenReport]) -> str:
    if not any(report.question or report.sources for report in reports):
        return DEFAULT_SUITE
    asked = {question.id: question.question for question in load_suite(DEFAULT_SUITE).questions}
    texts = set(map(one_line, asked.values()))
    for report in reports:
        given, same_id = one_line(report.question), asked.get(report.id) if report.has_id else None
        if given in texts or (same_id and _may_be(given, same_id)):
            return DEFAULT_SUITE
    return OWN_QUESTIONS


def _may_be(given: str, asked: str) -> bool:
    if not given or asked in given:
        return True
    return SequenceMatcher(None, given.split(), asked.split()).ratio() >= _SAME_QUESTION


def _own_questions(reports: Sequence[GivenReport]) -> Suite:
    firsts: dict[str, GivenReport] = {}
    for report in sorted(reports, key=lambda report: not report.question):
        first = firsts.setdefault(report.id, report)
        if report.question and one_line(report.question) != one_line(first.question):
            raise InputError(
                f"{report.place}: id {report.id!r} has another question in {first.place};"
                " give each question its own id."
            )
    questions = []
    for name in dict.fromkeys(report.id for report in reports):
        text = encodable(firsts[name].question) or f"(No question was given for {name}.)"
        questions.append(Question(id=name, question=text[:MAX_QUESTION_CHARS]))
    return make_suite(OWN_QUESTIONS, _NOTE, questions)


def _with_ids(reports: Sequence[GivenReport], suite: Suite) -> list[GivenReport]:
    """A row with no id gets that of the suite's question with the same words."""
    ids = {one_line(question.question): question.id for question in suite.questions}
    taken = {(report.id, report.repeat) for report in reports if report.has_id}
    named = []
    for report in reports:
        name = report.id if report.has_id else ids.get(one_line(report.question))
        if name is None or (not report.has_id and (name, report.repeat) in taken):
            raise InputError(
                f"{report.place}: id is missing; give the id of the report's question in"
                f" {suite.name}."
            )
        named.append(replace(report, id=name))
    return named
