"""A result for a terminal, for a pull request and for a CI server. Text stays text in each."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from evals.gate.changes import FileChange
from evals.gate.decision import Check
from evals.gate.result import GateResult
from evals.reporting.markup import markdown_text
from research_system.markdown import markdown_table

_HEADER = ("Check", "Role", "Baseline", "Candidate", "Change", "At worst", "Margin", "Outcome")
_LOSSES = ("Question", "Baseline", "Candidate", "Text")
_NOT_XML = re.compile("[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_QUESTION_CHARS = 90
_DIFFS, _DIFF_LINES, _DIFF_CHARS = 5, 40, 300
_OUTCOMES = {"not_shown_worse": "not shown to be worse", "not_judged": "not judged"}
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")

_TableRows = list[Sequence[str]]


def _figure(value: float | None, sign: str = "") -> str:
    if value is None:
        return ""
    digits = 0 if abs(value) >= 1000 else 6 if 0 < abs(value) < 0.001 else 4
    return f"{value:{sign},.{digits}f}"


def _row(check: Check) -> Sequence[str]:
    return (
        check.name,
        check.role,
        _figure(check.baseline),
        _figure(check.candidate),
        _figure(check.estimate, "+"),
        _figure(check.bound, "+"),
        _figure(check.margin),
        _OUTCOMES.get(check.outcome, check.outcome),
    )


def _headline(result: GateResult) -> str:
    """The verdict and its first reason, in one sentence."""
    verdict, reasons = result.decision.verdict, result.decision.reasons
    allowed = " (the policy lets CI go on)" * (verdict == "inconclusive" and not result.exit_code)
    why = _SENTENCE_END.split(_one_line(reasons[0]))[0] if reasons else ""
    why = re.sub(r"^[A-Z](?=[a-z ])", lambda start: start[0].lower(), why)
    return f"Verdict: {verdict}{allowed}" + (f", because {why}" if why else "")


def _sections(result: GateResult) -> Iterator[tuple[str, list[str], _TableRows]]:
    """Each has a title, and either lines or a table. A table of one column is a diff."""
    decision = result.decision
    if len(_SENTENCE_END.split(" ".join(decision.reasons))) > 1 or len(decision.reasons) > 1:
        yield "Why", decision.reasons, []
    if decision.verdict == "block" and decision.lacking:
        yield "Evidence that is lacking as well", list(decision.lacking), []
    nothing = "nothing" if result.all_seen else "nothing that the gate can see"
    yield "What changed", [str(change) for change in result.changes] or [nothing], []
    edits = [c for c in result.changes if isinstance(c, FileChange) and c.diff]
    for change in edits[:_DIFFS]:
        yield f"The edit to {change.name}", [], [[line] for line in _shortened(change.diff)]
    if decision.checks:
        yield "Checks", [], [_HEADER, *map(_row, decision.checks)]
    if result.stages:
        yield "Which stage accounts for it", [result.stages.summary], []
    if decision.losses:
        rows = [
            (loss.question_id, _figure(loss.baseline), _figure(loss.candidate), _short(text))
            for loss in decision.losses
            for text in [result.questions.get(loss.question_id, "")]
        ]
        yield f"Questions that lost most on {decision.losses[0].metric}", [], [_LOSSES, *rows]
    asides = [
        f"{check.name} {check.reason}"
        for check in decision.checks
        if check.role != "primary"
        and (
            check.outcome == "not_judged" or (check.outcome == "not_shown_worse" and check.p_value)
        )
    ]
    calls = [f"Model calls: {c.live:,} live, {c.replayed:,} replayed." for c in [result.calls] if c]
    yield "Notes", [*asides, *decision.notes, *calls], []


def _shortened(diff: str) -> list[str]:
    lines = [line[:_DIFF_CHARS] + "..." * (len(line) > _DIFF_CHARS) for line in diff.split("\n")]
    rest = len(lines) - _DIFF_LINES
    return lines[:_DIFF_LINES] + [f"@@ {rest:,} more lines @@"] * (rest > 0)


def _short(text: str) -> str:
    return text if len(text) <= _QUESTION_CHARS else text[: _QUESTION_CHARS - 3] + "..."


def _one_line(text: str) -> str:
    """A new line could start a command to a CI runner."""
    return _NOT_XML.sub("", " ".join(text.split()))


def _verbatim(line: str) -> str:
    return _NOT_XML.sub("", line)


def as_text(result: GateResult) -> str:
    out = [_headline(result)]
    for title, lines, table in _sections(result):
        out += ["", title, *(f"  - {_one_line(line)}" for line in lines)]
        cells = [list(map(_one_line if row[1:] else _verbatim, row)) for row in table]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        out += [("  | " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
    return "\n".join(out)


def as_markdown(result: GateResult) -> str:
    def plain(text: str) -> str:
        # On GitHub, #1 would link an issue; at the start of an item, these would open a block.
        safe = markdown_text(_one_line(text)).replace("#", "\\#")
        return re.sub(r"^(\d*)([-+.)])(?=[ -]|$)", r"\1\\\2", safe)

    title, _, why = _headline(result).partition(", because ")
    out = [f"## {title}" + (f", because {plain(why)}" if why else "")]
    for title, lines, table in _sections(result):
        out += ["", f"### {plain(title)}", "", *(f"- {plain(line)}" for line in lines)]
        if table and not table[0][1:]:
            fence = "`" * max(3, *(row[0].count("`") + 1 for row in table))
            out += [f"{fence}diff", *(_verbatim(row[0]) for row in table), fence]
        elif table:
            header, *rows = (list(map(plain, row)) for row in table)
            out.append(markdown_table(header, rows))
    return "\n".join(out) + "\n"


def as_junit(result: GateResult) -> str:
    """The suite has a failure exactly when the command exits with a code other than 0."""
    decision = result.decision
    undecided = "failure" if result.exit_code else "skipped"
    tags = {"block": "failure", "inconclusive": undecided, "not_judged": "skipped"}
    cases = [("verdict", "gate", str(decision.verdict), " ".join(decision.reasons))]
    cases += [
        (c.name, f"gate.{c.role}", c.outcome, f"{c.name} {c.reason}") for c in decision.checks
    ]
    suite = ElementTree.Element(
        "testsuite", name="research gate", tests=str(len(cases)), errors="0"
    )
    for name, group, outcome, message in cases:
        case = ElementTree.SubElement(suite, "testcase", name=_one_line(name), classname=group)
        if outcome in tags:
            ElementTree.SubElement(case, tags[outcome], message=_one_line(message))
    for total, tag in (("failures", "failure"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.SubElement(suite, "system-out").text = as_text(result)
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"
