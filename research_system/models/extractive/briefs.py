"""Sub-questions: how the lead writes them, and how an agent reads its brief."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from research_system.languages.phrases import is_other_script
from research_system.models.extractive.english import listed, name_lists, names
from research_system.models.extractive.question import Reading, read_question
from research_system.models.extractive.ranking import Lookup

_EARLIER = "The earlier answer"
_NAME, _MEMBERS = "its name", "their names"


@dataclass(frozen=True)
class Job:
    subjects: tuple[str, ...]
    attributes: tuple[str, ...]
    links: tuple[str, ...] = ()
    """What leads from the subject to those that `attributes` are asked of."""
    finds_set: bool = False
    retry: bool = False
    """Each attribute is then a gap, with its own subject."""
    unasked: tuple[str, ...] = ()
    """What cannot be looked for, because an earlier worker did not find its subject."""
    guessed: bool = False
    """The subjects are guesses at one name, from an earlier worker."""

    def follows_link(self, stage: int) -> bool:
        return self.guessed or (stage > 0 and not self.finds_set)

    def leads_on(self, stage: int) -> bool:
        return stage < len(self.links) and not self.finds_set

    def lookups(self, subjects: Sequence[str]) -> list[list[Lookup]]:
        """What is to be found, by subject."""
        if not self.retry:
            return [[Lookup(s, a) for a in self.attributes] for s in subjects or [""]]
        rows: dict[str, list[Lookup]] = {}
        for subject, _, attribute in (gap.rpartition(": ") for gap in self.attributes):
            rows.setdefault(subject, []).append(Lookup(subject, attribute))
        return list(rows.values())


def asked_in(data: dict[str, Any]) -> str:
    """The question, about the subject that the user named when asked for one."""
    question = str(data.get("question", ""))
    subject = data.get("clarification", {}).get("answer")
    return f"{question.rstrip('?. ')} of {subject.rstrip('.')}?" if subject else question


def write_steps(question: str, max_steps: int | None = None) -> list[dict[str, Any]]:
    """A question as steps: one a subject, or a look-up and a fan-out, or a chain."""
    question = question.replace("{item}", "item")
    reading = read_question(question)
    asked = "; ".join(reading.attributes)
    if reading.set_phrase:
        return [
            _step(1, reading.set_phrase, [_MEMBERS]),
            _step(2, f"{{item}}: {asked}", reading.attributes, [1], reading.set_size),
        ]
    if reading.hops:
        return _chain(reading)
    if not reading.subjects:
        return [_step(1, question, [])]
    size = math.ceil(len(reading.subjects) / (max_steps or len(reading.subjects)))
    groups = [reading.subjects[at : at + size] for at in range(0, len(reading.subjects), size)]
    return [
        _step(number, f"{listed(group)}: {asked}", reading.attributes)
        for number, group in enumerate(groups, start=1)
    ]


def read_brief(brief: dict[str, Any]) -> Job:
    question, wanted = asked_in(brief), tuple(brief.get("output_schema", ()))
    if "retry_of" in brief and wanted:
        return Job((), wanted, retry=True)
    if wanted == (_MEMBERS,):
        return Job((), (), (question,), finds_set=True)
    about, colon, asked = question.partition(": ")
    if wanted and colon:
        subjects = tuple(brief.get("earlier_answers", ())) if about == _EARLIER else _split(about)
        if about == _EARLIER and not subjects:
            return Job((), (), unasked=(asked,))
        attributes, links = ((), (asked,)) if wanted == (_NAME,) else (wanted, ())
        return Job(subjects, attributes, links, guessed=about == _EARLIER)
    reading = read_question(question)
    if reading.set_phrase:
        return Job((), reading.attributes, (reading.set_phrase,), finds_set=True)
    return Job(reading.subjects, reading.attributes, reading.hops)


def _split(about: str) -> tuple[str, ...]:
    if is_other_script(about):
        return tuple(about.replace(", and ", ", ").split(", "))
    items = max(name_lists(about, names(about)), key=len, default=[])
    return tuple(item.text for item in items) if len(items) > 1 else (about,)


def _chain(reading: Reading) -> list[dict[str, Any]]:
    steps = []
    for at, hop in enumerate([*reading.hops, "; ".join(reading.attributes)]):
        wanted = [_NAME] if at < len(reading.hops) else reading.attributes
        about = _EARLIER if at else reading.subjects[0]
        steps.append(_step(at + 1, f"{about}: {hop}", wanted, [at] if at else []))
    return steps


def _step(
    number: int, text: str, wanted: Sequence[str], after: Sequence[int] = (), fan_out: int = 1
) -> dict[str, Any]:
    return {
        "id": number,
        "text": text,
        "output_schema": list(wanted),
        "depends_on": list(after),
        "fan_out": fan_out,
    }
