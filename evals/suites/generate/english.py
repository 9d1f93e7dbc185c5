"""Filling in phrasings, and the little grammar that they need.

In a phrasing, `[this|that]` is a choice, `<10-99>` a whole number, `{name}` a slot,
and `a/an` the article that suits the next word.
"""

import re
from collections.abc import Mapping, Sequence

from evals.suites.generate.dice import SeededRandom

Slots = Mapping[str, str | Sequence[str]]

_CHOICE = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")
_NUMBER = re.compile(r"<(\d+)-(\d+)>")
_SLOT = re.compile(r"\{(\w+)\}('s)?")
_BEFORE_VOWEL = re.compile(r"a/an(?= (?!uni|use|one)[aeiouAEIOU])")
_IRREGULAR = {"is": "are", "was": "were", "has": "have", "carries": "carry", "focuses": "focus"}


def fill(phrasing: str, slots: Slots, dice: SeededRandom) -> str:
    """One wording of a phrasing. A slot that holds a list gives another item each time."""
    used: list[str] = []

    def slot(match: re.Match[str]) -> str:
        value = slots[match[1]]
        if not isinstance(value, str):
            value = dice.pick([item for item in value if item not in used] or value)
            used.append(value)
        return possessive(value) if match[2] else value

    text = _CHOICE.sub(lambda match: dice.pick(match[1].split("|")), phrasing)
    text = _NUMBER.sub(lambda match: f"{dice.between(int(match[1]), int(match[2])):,}", text)
    text = _SLOT.sub(slot, text)
    return _BEFORE_VOWEL.sub("an", text).replace("a/an", "a") if "a/an" in text else text


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def possessive(name: str) -> str:
    return name + ("'" if name.endswith("s") else "'s")


def listed(items: Sequence[str], last: str = " and ") -> str:
    return items[0] if len(items) == 1 else ", ".join(items[:-1]) + last + items[-1]


def first_person(predicate: str) -> str:
    """Turn "charges its sellers" into "charge our sellers"."""
    verb, rest = predicate.split(" ", 1)
    verb = _IRREGULAR.get(verb) or re.sub(r"(?<=ss|sh|ch)es$|s$", "", verb)
    return f"{verb} {rest}".replace(" its ", " our ")


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower().replace("'", "")))
