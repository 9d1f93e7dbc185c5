"""A claim as statements that stand by themselves, which is what an inference model expects."""

import re
from collections.abc import Callable, Iterator, Sequence

from evals.judges.judge import SupportItem
from evals.judges.sentences import Sentence
from evals.judges.targets import Target
from evals.judges.values import plain_figures
from evals.judges.words import capitalised, has_phrase
from evals.reading.sentences import split_sentences

IsName = Callable[[str], bool]

_HEADING_WORDS = 6
_SENTENCE_WORDS = 4
_PRONOUN = re.compile(r"^(?:(It|He|She|They)|Its|His|Her|Their)\b(?! (?:is|was) \w+ (?:to|that)\b)")
_OPENING = re.compile(r"(?:[A-Z][a-z]+, )?(?:[Tt]he )?")
# The citation says who the source is.
_SOURCE_SAYS = re.compile(r"^According to (?:the|its|their|one|a) [a-z' -]{1,40}, ")
_LABEL = re.compile(r"([^:\d]{2,40}): ")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|can|will|does|do|did)\b")


def statements_of(item: SupportItem, is_name: IsName) -> Iterator[str]:
    """Each sentence of a claim, with its subject where that stands before it or above it."""
    before = split_sentences(item.before)
    headings = [h.rstrip(":. ") for h in item.context if len(h.split()) <= _HEADING_WORDS]
    # A name may be an ordinary word, as "Stripe" is. The evidence then has it too.
    heading = ": ".join([h for h in headings if _names(h, is_name) or h in item.evidence][-2:])
    for sentence in split_sentences(plain_figures(item.claim)):
        said = _without_lead_in(_SOURCE_SAYS.sub("", sentence), is_name)
        if pronoun := _PRONOUN.match(said):
            if subject := _subject(before, is_name) or "".join(_names(heading, is_name)[-1:]):
                said = subject + ("" if pronoun[1] else "'s") + said[pronoun.end() :]
        elif heading and _is_fragment(said) and heading not in said:
            said = f"{heading}: {said}"
        before.append(sentence)
        yield said


def with_its_heading(statement: str, item: SupportItem) -> str | None:
    """Such as "Acme: 8 MB", which says what it is about only with the label above it."""
    label = "".join(item.context[-1:]).rstrip(":. ")
    is_label = 0 < len(label.split()) <= _HEADING_WORDS and label not in statement
    return f"{label}: {statement}" if is_label and _is_fragment(statement) else None


def statement_for(target: Target, report: Sequence[Sentence]) -> str:
    """A fact with the name of its subject, and the spelling of its value, that a report uses."""
    text = target.text
    said = " ; ".join(dict.fromkeys(part for s in report for part in (*s.headings, s.text)))
    for spellings in (target.names, *(answer.spellings for answer in target.answers)):
        own = max((name for name in spellings if name in text), key=len, default="")
        used = next((name for name in (own, *spellings) if has_phrase(said, name)), own)
        text = text.replace(own, used) if own else text
    return text


def _names(text: str, is_name: IsName) -> list[str]:
    return [run for run in capitalised(text) if any(map(is_name, run.split()))]


def _subject(sentences: list[str], is_name: IsName) -> str:
    """The name that opens the last sentence that has a subject of its own."""
    last = next((s for s in reversed(sentences) if not _PRONOUN.match(s)), "")
    opening = _OPENING.match(last)
    starts = (last, last[opening.end() :] if opening else last)
    return next((name for name in _names(last, is_name) for s in starts if s.startswith(name)), "")


def _without_lead_in(text: str, is_name: IsName) -> str:
    """A label such as "Bottom line:" before a whole sentence claims nothing."""
    label = _LABEL.match(text)
    if not label or _names(label[1], is_name):
        return text
    rest = text[label.end() :]
    has_subject = any(map(rest.startswith, _names(rest, is_name)))
    is_lead_in = has_subject or (label[1].split()[-1].islower() and rest[:1].isupper())
    return rest if is_lead_in and not _is_fragment(rest) else text


def _is_fragment(text: str) -> bool:
    value = text.rpartition(": ")[2]
    is_long = len(value.split()) >= _SENTENCE_WORDS
    return not (is_long and (_VERB.search(value) or (value[:1].isupper() and value.endswith("."))))
