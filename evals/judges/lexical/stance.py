"""Whether a sentence commits to a value: not denied, guessed, outdated or only a bound."""

import re
from collections.abc import Sequence
from itertools import pairwise

from evals.judges.lexical import vocabulary as words
from evals.judges.lexical.tokens import Span, Token, keys_of, word_at

_SCOPE_ENDS = words.CLAUSE_BREAKS | {",", ":", "(", ")", "and", "because", "which", "who", "-"}
_UNTRUE = ("false", "untrue", "incorrect", "wrong", "myth")
_NOT_NEGATING = ("only", "just", "more", "less", "fewer", "later", "until", "exceed", "least")
_NOUN_NEGATORS = ("no", "without")
_NEGATING = words.NEGATORS | words.DENIALS
_BOUNDS = {
    **dict.fromkeys(("more than", "over", "above", "at least", "exceeds", "exceeding"), ">"),
    **dict.fromkeys(("less than", "fewer than", "under", "below", "at most", "up to"), "<"),
    **dict.fromkeys(("greater than", "higher than", "after"), ">"),
    **dict.fromkeys(("lower than", "before", "prior to"), "<"),
}
_DIRECTIONS = keys_of(("increase", "decrease", "more", "less", "higher", "lower"))
_CHANGES = keys_of(("increase", "decrease", "change", "cut", "raise", "lowered", "moved"))
_MOVED = frozenset(("moved", "relocated", "changed", "switched"))
_SIDES: dict[str, set[str]] = {}
_SAME_SIDE: dict[str, set[str]] = {}
for _line in words.CONTRASTS:
    _sides = [keys_of(side.split()) for side in _line.split("/")]
    for _side in _sides:
        for _key in _side:
            _SIDES.setdefault(_key, set()).update(*(s for s in _sides if s is not _side))
            _SAME_SIDE.setdefault(_key, set()).update(_side)


def opposed(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether one says "rose" or "monthly" where the other says only "fell" or "annual"."""
    return any(
        (_SIDES[key] & other) - one and not _SAME_SIDE[key] & other for key in one & _SIDES.keys()
    )


def is_direction(key: str) -> bool:
    return key in _DIRECTIONS


def negated(tokens: Sequence[Token]) -> set[int]:
    """The places that lie in the scope of a negation."""
    places: set[int] = set()
    for index, token in enumerate(tokens):
        word, following = token.word, word_at(tokens, index + 1)
        instead = (word, following) in (("rather", "than"), ("instead", "of"))
        if not instead and (word not in _NEGATING or following in _NOT_NEGATING):
            continue
        if word in ("fails", "failed") and following != "to":
            continue
        if word_at(tokens, index - 1) == ":" and following in ("", "."):
            places.update(range(index))  # "Refunds: No"
        earlier = [token.word for token in tokens[:index]]
        if word in _UNTRUE and "that" in earlier and following in ("", ".", ",", ";"):
            places.update(range(earlier.index("that"), index))  # "Reports that ... are false"
        if index and token.capital and word_at(tokens, index - 1) != ":":
            continue  # Part of a title.
        is_narrow = word in _NOUN_NEGATORS and following != "longer" and index > 0
        for place in range(index + 1, len(tokens)):
            word = tokens[place].word
            if word in _SCOPE_ENDS or (is_narrow and word in words.PREPOSITIONS - {"of"}):
                break
            places.add(place)
    return places


def is_denied(tokens: Sequence[Token], value: Span) -> bool:
    if value[0] in negated(tokens):
        return True
    # "Jo Doe was not the founder"
    verb, then = word_at(tokens, value[1]), word_at(tokens, value[1] + 1)
    return (verb in words.AUXILIARIES and then in _NEGATING) or verb == "never"


def is_outdated(tokens: Sequence[Token], value: Span) -> bool:
    """Whether the value is given as what used to be so."""
    before = [token.word for token in tokens[_phrase_start(tokens, value[0]) : value[0]]]
    text = " ".join(["", *before, ""])
    if words.FORMER.intersection(before[-4:]) and not {"known", "called"}.intersection(before):
        return True
    if "former" in before[-4:] and not words.PREPOSITIONS.intersection(before[-3:]):
        return True  # "Its former CEO is", but not "a former singer from".
    if " used to " in text and not words.COPULAS.intersection(before[: before.index("used")]):
        return True
    after = " ".join(token.word for token in tokens[value[1] : value[1] + 5])
    if re.search(r"^(?:\w+ )?(?:in the past(?= [,.;]| but|$)|previously [,.;])", after):
        return True
    quantity = tokens[value[0]].quantity
    if (quantity and quantity.date) or not text.endswith(" from "):
        return False
    if not quantity:
        return bool(_MOVED.intersection(before)) and after.startswith("to ")
    changed = any(token.key in _CHANGES for token in tokens)
    return changed or text.endswith((" up from ", " down from "))


def is_hedged(tokens: Sequence[Token], start: int) -> bool:
    """Whether the value at `start` is only possible, or only planned."""
    for token, following in pairwise(tokens[_phrase_start(tokens, start) : start + 1]):
        is_open = following.word in ("be", "have", "charge") or following.key in _CHANGES
        if (
            token.word in words.HEDGES
            or (token.word in ("may", "could") and is_open)
            or (token.word in words.INTENTIONS and following.word == "to")
        ):
            return True
    return False


def is_step(tokens: Sequence[Token], value: Span) -> bool:
    """Whether a number is a change, as in "hired 300 staff"."""
    said = [token.word for token in tokens[max(0, value[0] - 2) : value[0]] if token.key]
    quantity = tokens[value[0]].quantity
    # A fee is often said to be added.
    is_fee = quantity and quantity.unit and said and said[-1].startswith("add")
    return bool(quantity and said) and said[-1] in words.STEPS and not is_fee


def has_other_letter(one: Sequence[Token], other: Sequence[Token]) -> bool:
    """Whether "Series A" meets only "Series B"."""
    ours, theirs = (
        {(a.word, b.word) for a, b in pairwise(side) if a.key and b.capital and len(b.word) == 1}
        for side in (one, other)
    )
    return bool({noun for noun, _ in ours - theirs} & {noun for noun, _ in theirs - ours})


def is_guess(tokens: Sequence[Token], value: Span) -> bool:
    """Whether the value is hedged, or one of several offered: "2%, 3% or 4%"."""
    start, end = value
    if is_hedged(tokens, start):
        return True
    quantity = tokens[start].quantity

    def is_alternative(token: Token) -> bool:
        if quantity and token.quantity:
            same = quantity.is_given_by(token.quantity)
            return not same and token.quantity.kind in (quantity.kind, "")
        return not quantity and token.capital and tokens[start].capital

    links: list[str] = []
    others = 0
    for step, index in ((-1, start - 1), (1, end)):
        pending: list[str] = []
        while 0 <= index < len(tokens):
            if is_alternative(tokens[index]):
                links, pending, others = links + pending, [], others + 1
            elif tokens[index].word in (",", "or", "-", "to", "and", *words.HEDGES):
                pending.append(tokens[index].word)
            else:
                break
            index += step
        if step < 0 and "between" in (word_at(tokens, index), word_at(tokens, start - 1)):
            links.append("-")
    if not quantity:
        return "or" in links and (len(links) > 1 or any(t.word == "either" for t in tokens))
    is_range = "-" in links and quantity.date is None
    is_list = links.count(",") > 1 or (others > 1 and not links)
    return "or" in links or is_range or (is_list and "and" not in links)


def bound(tokens: Sequence[Token], index: int) -> str:
    """ ">" for "more than 5", "<" for "under 5", "" for a plain 5."""
    last = word_at(tokens, index - 1)
    found = _BOUNDS.get(f"{word_at(tokens, index - 2)} {last}") or _BOUNDS.get(last, "")
    quantity = tokens[index].quantity
    if last in ("after", "before") and not (quantity and quantity.date):
        return ""
    if found and word_at(tokens, index - 3) in ("no", "not"):
        return "<" if found == ">" else ">"
    return found


def _phrase_start(tokens: Sequence[Token], index: int) -> int:
    while index and tokens[index - 1].word not in _SCOPE_ENDS:
        index -= 1
    return index
