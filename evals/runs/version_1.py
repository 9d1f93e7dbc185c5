"""A baseline of release 0.1.0 keeps no reports. What they asserted is read from its recording."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from evals.reading import read_report
from evals.runs import recording
from evals.runs.answer import AgentAnswer
from evals.runs.folder import Run
from research_system.models.protocol import InvalidOutput
from research_system.models.schemas import Output, parse
from research_system.pipeline.render import escape
from research_system.recording.tape import Tape

RECALL_COLUMNS = ("fact_recall", "facts", "facts_recalled", "facts_unjudged")
"""All that can be graded again. A recording does not say which page or gap went with what."""


class _Claim(BaseModel):
    section: str = ""
    text: str
    disputed: bool = False


class _Draft(BaseModel):
    claims: list[_Claim]


class _Check(BaseModel):
    id: str
    supported: bool


class _Checks(BaseModel):
    checks: list[_Check]


def recorded_answers(folder: Path, run: Run) -> dict[recording.TaskKey, AgentAnswer]:
    """Each task's verified claims, as Markdown without citations. Empty unless all are known."""
    if run.manifest.agent or not (folder / recording.NAME).is_file():
        return {}
    tapes = recording.read_tapes([folder / recording.NAME])
    questions, answers = {row.id: row.question for row in run.reports}, {}
    for row in run.scores.to_dict("records"):
        key, cited = (row["question_id"], row["repeat"]), row["claims_cited"]
        tape = tapes.get(key, [[]])[0]
        drafts = _replies(tape, "synthesize", _Draft)
        if cited and not drafts:
            return {}
        checks = [check for reply in _replies(tape, "verify", _Checks) for check in reply.checks]
        passed = {c.id for c in checks if c.supported} - {c.id for c in checks if not c.supported}
        written = enumerate(drafts[-1].claims if drafts else [], start=1)
        claims = [claim for number, claim in written if f"c{number}" in passed]
        # The last claims may have been cut to keep the report within its length.
        while len(read_report(text := _markdown(questions[key[0]], claims)).claims) > cited:
            claims.pop()
        answers[key] = AgentAnswer.of(text)
    return answers


def _replies(tape: Tape, step: str, kind: type[Output]) -> list[Output]:
    found = []
    for call in tape:
        if call.step == step and call.result and not call.result.get("truncated"):
            with suppress(InvalidOutput):
                found.append(parse(call.result.get("content", ""), kind))
    return found


def _markdown(question: str, claims: list[_Claim]) -> str:
    sections: dict[str, list[str]] = {}
    for claim in claims:
        heading = "Sources that disagree" if claim.disputed else claim.section or "Findings"
        sections.setdefault(heading, []).append(f"- {escape(claim.text)}")
    blocks = (f"## {escape(name)}\n\n" + "\n".join(lines) for name, lines in sections.items())
    return "\n\n".join([f"# {escape(question)}", *blocks])
