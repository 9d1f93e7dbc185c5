"""Peeling a nested question into hops, each of which needs the answer of the one before."""

import re
from collections.abc import Sequence

from research_system.models.extractive.attributes import keywords
from research_system.models.extractive.english import Name, is_adjective, sentences

_MAX_HOPS = 4
_SLOT = "\ue000"
_DESCRIPTION = re.compile(r"\b(?:[Tt]he (?=[a-z])|(?:[Ww]hoever|[Ww]hichever) )")
_RELATIVE = re.compile(r"\b(?:where|that|which|whom?|whose)\b")
_POSSESSED = re.compile(
    rf"{_SLOT}['’]s? ((?:(?!(?:is|was|in|of|and|[a-z]+ed)\b)[a-z-]+ ?){{1,2}}"
    r"(?:of (?!the\b)[a-z]+)?)"
)
# The verb that closes "the city where X was born".
_CLOSING_VERB = re.compile(
    r" (?:(?:is|was|are|were|has been) [a-z]+|[a-z]+(?:ed|s)\b)(?: (?:in|to|of|by|from|at|on)\b)?"
)
_LINKED = re.compile(r"\b(?:of|by|behind|for|to|with|(?<!the )[a-z]+ing) $")
_THEN = re.compile(r"[,;]? (?:and )?then |[,;] (?=[^,]*\b(?:of|where|in) that [a-z])")
_POINTS_BACK = re.compile(r"\b(?:(?:that|this) [a-z]+|the latter|its?|their|there|s?he|his|her)\b")


def peel(text: str, found: Sequence[Name]) -> tuple[str, list[str]]:
    """The name to start from, and what to find at each hop. A plain look-up has one hop."""
    anchor = max(found, key=lambda name: _depth(text, name))
    if text.count(anchor.text) > 1:
        return anchor.text, [" ".join(text.replace(anchor.text, " ").split())]
    before = re.sub(r"\b[Tt]he $", "", text[: anchor.start])
    marked = before + _SLOT + text[anchor.end :]
    clauses = [clause for sentence in sentences(marked) for clause in _THEN.split(sentence)]
    at = next(number for number, clause in enumerate(clauses) if _SLOT in clause)
    hops = _hops(clauses[at])
    for clause in clauses[at + 1 :]:
        if _POINTS_BACK.search(clause):
            hops += _hops(_POINTS_BACK.sub(_SLOT, clause, count=1))
        elif hops:
            hops[-1] += f" {clause}"
    return anchor.text, [" ".join(hop.replace(_SLOT, " ").split()) for hop in hops]


def _hops(clause: str) -> list[str]:
    hops: list[str] = []
    while len(hops) < _MAX_HOPS - 1 and (peeled := _innermost(clause)):
        hop, outer = peeled
        if not (keywords(hop) and keywords(outer)):
            break
        hops.append(hop)
        clause = outer
    return [*hops, clause] if keywords(clause) else hops


def _depth(text: str, name: Name) -> tuple[bool, bool, int]:
    """The innermost name is the one to start from. Initials are seldom a subject."""
    possessive = text[name.end : name.end + 2] in ("'s", "’s")
    nesting = len(_DESCRIPTION.findall(text, 0, name.start))
    return not (name.text.isupper() or is_adjective(name.text)), possessive, nesting


def _innermost(text: str) -> tuple[str, str] | None:
    """The smallest description around the slot, and the text with the slot in its place."""
    if possessed := _POSSESSED.search(text):
        after = text[possessed.start() + len(possessed[0].rstrip()) :]
        # "X's fee and payout time" is two things asked of X, not a hop.
        if not re.match(r",| and\b", after):
            return possessed[1], text[: possessed.start()] + _SLOT + after
    slot = text.index(_SLOT)
    starts = [match.start() for match in _DESCRIPTION.finditer(text, 0, slot)]
    if not starts or re.search(r",| and | (?:do|does|did) ", text[starts[-1] : slot]):
        return None
    start, end = starts[-1], slot + 1
    inner = text[start:slot]
    relative = _RELATIVE.search(inner)
    slot_is_subject = not inner[relative.end() :].strip() if relative else False
    bare_noun = not (relative or _LINKED.search(inner) or re.search(r"\b(?:in|at|on)\b", inner))
    if slot_is_subject or bare_noun:
        verb = _CLOSING_VERB.match(text, end)
        if not verb and bare_noun:
            return None
        end = verb.end() if verb else end
    elif not relative and not _LINKED.search(inner):
        return None
    return text[start:end], text[:start] + _SLOT + text[end:]
