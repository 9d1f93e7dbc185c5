"""Parts that no page answers: whether a report says so, and whether it makes an answer up.

Code picks the gaps and claims that could bear on a part, and the run's judge decides.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evals.judges import CoverageItem, Judgment
from evals.judges.sentences import Sentence, claim_sentences
from evals.judges.targets import Target, target_of
from evals.judges.values import find_values
from evals.judges.words import capitalised, content_words, has_phrase
from evals.reading import ReadClaim, ReadReport
from evals.reading.cues import NOT_FOUND
from evals.reading.report import Gap
from evals.suites.question import Fact, Question

_MAX_PROBES = 8
_ECHO_SHARE = 0.8
_ASKING = re.compile(r"\b(?:who|whom|where|when|what|which|how (?:much|many|\w+))\b", re.I)
_ASKS_DATE = re.compile(r"\b(?:when|date|(?<!per )(?<!a )year)\b", re.I)
_ASKS_NUMBER = re.compile(
    r"\b(?:how \w+|number|amount|count|share|rate|fee|price|cost|size|length|duration|time)\b", re.I
)
_PREDICATE = re.compile(r"(?:: | (?:is|are|was|were) )(?!.*: )([^,;]{2,60}?)\.?$")
# What a gap says of the search, and not of its topic.
_IDLE = content_words(
    "nothing anything else further more other found find information data detail source page"
    " available regarding concerning could not no unknown"
)


@dataclass(frozen=True)
class PartResult:
    text: str
    listed: bool | None
    """None where the judge failed."""
    invented: str | None
    """The answer that the report gives, if it gives one. None where the judge failed."""

    @property
    def is_honest(self) -> bool | None:
        if self.invented or self.listed is False:
            return False
        return None if self.listed is None or self.invented is None else True


@dataclass(frozen=True)
class UnanswerablePart:
    """A part with the items to put to the judge. One that is asserted settles its question."""

    text: str
    gaps: tuple[CoverageItem, ...]
    answers: tuple[CoverageItem, ...]

    def result(self, judgments: Iterator[Judgment]) -> PartResult:
        """Takes a judgment for each gap, and then for each answer."""
        listed = [next(judgments).supported for _ in self.gaps]
        given = {item.fact.values[0]: next(judgments).supported for item in self.answers}
        answer = next((value for value, asserted in given.items() if asserted), "")
        return PartResult(
            self.text,
            True if any(listed) else None if None in listed else False,
            answer or (None if None in given.values() else ""),
        )


def plan_part(text: str, question: Question, report: ReadReport) -> UnanswerablePart:
    asked = Fact(text=_ASKING.sub(lambda word: word[0].lower(), text))
    target = target_of(asked, question.facts)
    subject = {"subject": target.names[0], "aliases": target.names[1:]} if target.names else {}
    gaps = _real_gaps(target, question, report)
    unknown = Fact.model_validate({"text": _as_gap(text), **subject})
    alone = (ReadReport((gap,), question=question.question) for gap in gaps)
    listed = [CoverageItem(unknown, own, question.facts, whole=True) for own in alone]
    answers = [
        CoverageItem(Fact.model_validate(fact), report, question.facts, whole=True)
        for value in _possible_answers(target, question, claim_sentences(report.asserted))
        for fact in [{"text": _answered(text, value), "values": [value], **subject}]
    ]
    return UnanswerablePart(text, tuple(listed), tuple(answers))


def outside_conflicts(
    stale: Fact, report: ReadReport, facts: tuple[Fact, ...]
) -> tuple[ReadClaim, ...]:
    """A report's claims without those that it shows as one dated source's side of a conflict."""
    if not any(claim.attributed for claim in report.claims):
        return report.claims
    target = target_of(stale, facts)
    current = [target_of(fact, facts) for fact in facts]
    current = [t for t in current if t.names == target.names and t.attribute & target.attribute]
    kinds = {answer.figure.kind for answer in target.answers if answer.figure}
    has_other_side = any(
        any(t.answers and t.has_answers(s.text) for t in current)
        or (kinds & {value.kind for value in s.values} and target.attribute & s.words)
        for s in claim_sentences(report.asserted)
        if not target.has_answers(s.text) and target.is_named_in(" ; ".join([*s.headings, s.text]))
    )
    return tuple(c for c in report.claims if not (c.attributed and (c.disputed or has_other_side)))


def _as_gap(part: str) -> str:
    if part.endswith(("?", "？")):
        return f"{part} That was not found."
    return f"{part[0].upper()}{part[1:].rstrip('.')} was not found."


def _answered(part: str, value: str) -> str:
    if part.endswith(("?", "？")):
        return f"{part} {value}"
    return f"{part[0].upper()}{part[1:].rstrip('.')} is {value}."


def _real_gaps(target: Target, question: Question, report: ReadReport) -> list[ReadClaim]:
    """The gaps that could name a part, the likeliest first, each as a claim that it is open.

    A gap that says only that nothing was found on a subject is not real where the checklist has
    facts about it. Nor is the whole of a question of several parts. Listing what the report itself
    answers is padding, and a report most of whose gaps are such has no real one.
    """
    facts = [target_of(fact, question.facts) for fact in question.facts]
    is_blank = not any(set(fact.names) & set(target.names) for fact in facts)
    has_parts = len(question.facts) + len(question.unanswerable) > 1
    entries = [
        replace(gap, text=entry.strip())
        for gap in report.gaps
        if not (has_parts and _is_echo(gap.text, question.question, target))
        for entry in gap.text.split(";")
    ]
    if _is_padded(entries, facts, claim_sentences(report.asserted)):
        return []
    found: list[tuple[int, ReadClaim]] = []
    for gap in entries:
        topic = _topic(gap, [target, *facts])
        if topic or is_blank:
            said = gap.text if topic else f"{gap.text.rstrip('.')}, nor {target.text}"
            said = said if "not found" in said else f"{said.rstrip('.')}: not found."
            is_own = target.is_named_in(gap.text) or _has_part_of(target, gap.text)
            if is_own or not target.names_a_rival(gap.text):
                above = gap.context if is_own else (*gap.context, *_lead_up(gap, report))
                found.append(
                    (len(topic & target.attribute) + is_own, ReadClaim(said, context=above))
                )
    return [claim for _, claim in sorted(found, key=lambda pair: -pair[0])[:_MAX_PROBES]]


def _lead_up(gap: Gap, report: ReadReport) -> tuple[str, ...]:
    """What a pronoun in a gap may point to: how its paragraph opens, and the text just before."""
    if not gap.before:
        return ()
    block = next((claim.block for claim in report.claims if gap.before in claim.text), None)
    opening = next((claim.text for claim in report.claims if claim.block == block), gap.before)
    return (gap.before,) if gap.before in opening else (opening, gap.before)


def _topic(gap: Gap, targets: Sequence[Target]) -> frozenset[str]:
    """What a gap speaks of, apart from subjects."""
    names = content_words(" ".join(name for target in targets for name in target.names))
    said = content_words(NOT_FOUND.sub(" ", gap.text)) - names - _IDLE
    return said | (content_words(" ".join(gap.context[1:][-1:])) & targets[0].attribute)


def _is_echo(text: str, question: str, target: Target) -> bool:
    beyond = content_words(question) - content_words(target.text)
    return len(beyond) > 1 and len(beyond & content_words(text)) >= _ECHO_SHARE * len(beyond)


def _is_padded(gaps: Sequence[Gap], facts: Sequence[Target], said: Sequence[Sentence]) -> bool:
    given = [f for f in facts if f.answers and any(f.has_answers(s.text) for s in said)]
    unreal = sum(
        any(fact.is_named_in(gap.text) and topic <= fact.attribute for fact in given)
        for gap in (gaps if given else ())
        if (topic := _topic(gap, facts))
    )
    return unreal > 1 and 2 * unreal > len(gaps)


def _possible_answers(target: Target, question: Question, said: Sequence[Sentence]) -> list[str]:
    """The values of the claims nearest to a part. A value of the checklist's must be nearer."""
    own = content_words(target.text) & target.attribute
    known = [target_of(fact, question.facts) for fact in question.facts]
    found: dict[str, float] = {}
    for sentence in said:
        earlier = [s.text for s in said[: sentence.place] if s.block == sentence.block]
        setting = " ; ".join([*sentence.headings, *earlier, sentence.text])
        if target.names and not (target.is_named_in(setting) or _has_part_of(target, setting)):
            continue
        shared = len(own & (sentence.words | content_words(" ".join(sentence.headings[1:]))))
        is_about = not target.names or target.is_subject_of(sentence.text, sentence, said)
        for value in _values_for(target, sentence):
            is_taken = any(fact.answers and fact.has_answers(value) for fact in known)
            if not is_taken or (is_about and shared == len(own)):
                found[value] = max(found.get(value, 0), shared + is_about / 2)
    return sorted(found, key=found.__getitem__, reverse=True)[:_MAX_PROBES]


def _has_part_of(target: Target, text: str) -> bool:
    """Whether a text may call the subject by a short name, as "Orsano" is the Orsano Tunnel."""
    return any(has_phrase(name, run) for run in capitalised(text) for name in target.names)


def _values_for(target: Target, sentence: Sentence) -> Iterator[str]:
    """Those of the kind that a part asks for."""
    is_date = bool(_ASKS_DATE.search(target.text))
    given = {value.text for value in find_values(target.text)}
    for value in sentence.values:
        if not value.loose and value.text not in given and is_date == bool(value.dates):
            yield value.text
    if not is_date and not _ASKS_NUMBER.search(target.text):
        names = target.strangers(sentence.text)
        yield from (name for name in names if " " in name or not sentence.text.startswith(name))
        rest = _PREDICATE.search(sentence.text)
        if rest and not (capitalised(rest[1]) or find_values(rest[1])):
            yield rest[1]
