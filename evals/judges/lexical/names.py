"""Find names in a sentence, and tell a name from one that only looks like it."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from evals.judges.lexical import vocabulary
from evals.judges.lexical.tokens import Span, Token, keys_of, tokenise, word_at

Name = tuple[str, ...]

_SKIPPED = vocabulary.ARTICLES | {",", ".", ":", "-", "(", ")", "?"}
_ATTRIBUTE_WORDS = " ".join(vocabulary.ATTRIBUTES).split()
_AFTER_NAME = keys_of([*vocabulary.TITLE_WORDS, *vocabulary.LEGAL_SUFFIXES, *_ATTRIBUTE_WORDS])
_ORDINARY = _AFTER_NAME | keys_of(
    [
        *vocabulary.COMMON_WORDS,
        *vocabulary.LIGHT_WORDS,
        *vocabulary.GENERIC,
        *vocabulary.HEDGES,
        *vocabulary.DENIALS,
        *" ".join((*vocabulary.SYNONYMS, *vocabulary.CONTRASTS)).replace("/", " ").split(),
    ]
)
_ORDINARY_ENDINGS = (
    "ing",
    "ed",
    "ly",
    "tion",
    "sion",
    "ment",
    "ness",
    "ity",
    "ance",
    "ence",
    "graphy",
    "logy",
    "ism",
)


@lru_cache(maxsize=4_096)
def name_of(text: str) -> Name:
    return as_name(tokenise(text))


def as_name(tokens: Sequence[Token]) -> Name:
    words = [token.word for token in tokens if token.word not in _SKIPPED]
    if len(words) > 1 and words[-1] in vocabulary.LEGAL_SUFFIXES:
        words.pop()
    # A last "A" is no article: "Series A" is not "Series B".
    return (*words, "a") if word_at(tokens, len(tokens) - 1) == "a" else tuple(words)


def find(name: Name, tokens: Sequence[Token]) -> Iterator[Span]:
    """Each place where the words of `name` stand, a middle initial or a comma allowed."""
    for start, token in enumerate(tokens if name else ()):
        if token.word != name[0]:
            continue
        matched, end = 1, start + 1
        while matched < len(name) and end < len(tokens):
            word = tokens[end].word
            if word == name[matched]:
                matched += 1
            elif word not in _SKIPPED and not (len(word) == 1 and tokens[end].capital):
                break
            end += 1
        if matched == len(name):
            yield start, end


def is_part_of_longer_name(tokens: Sequence[Token], span: Span, ordinary: frozenset[str]) -> bool:
    """Whether "Acme" is only part of "Acme Labs" or "New Acme", unlike in "Acme Pricing"."""
    start, end = span
    if not tokens[start].capital:
        return False
    if word_at(tokens, start - 1) in vocabulary.NAME_PREFIXES and tokens[start - 1].capital:
        return True
    if end == len(tokens) or not (tokens[end].capital and tokens[end].key):
        return False
    return tokens[end].key not in _AFTER_NAME and tokens[end].key not in ordinary


def is_ordinary(token: Token, ordinary: frozenset[str] = frozenset()) -> bool:
    """Whether a word would be written in lower case in the middle of a sentence."""
    known = token.key in _ORDINARY or token.key in ordinary
    return known or (len(token.word) > 5 and token.word.endswith(_ORDINARY_ENDINGS))


def capitalised(tokens: Sequence[Token]) -> Iterator[Span]:
    """Each run of capitalised words."""
    start = None
    for index, token in enumerate(tokens):
        if token.capital and token.key:
            start = index if start is None else start
        elif start is not None and not (token.word == "." and len(tokens[index - 1].word) == 1):
            yield start, index
            start = None
    if start is not None:
        yield start, len(tokens)


def proper_names(tokens: Sequence[Token], ordinary: frozenset[str] = frozenset()) -> Iterator[Span]:
    """The runs of capitalised words that do not owe their capital to opening a sentence."""
    for start, end in capitalised(tokens):
        if start and tokens[start - 1].word != ":":
            yield start, end
            continue
        first, following = tokens[start], word_at(tokens, end)
        is_plural = first.word.endswith("s") and following.isalpha() and not _is_singular(following)
        if end - start > 1:
            opens = first.word.endswith(("ed", "ly")) and is_ordinary(first)
            if not all(is_ordinary(token, ordinary) for token in tokens[start:end]):
                yield start + opens, end
        elif following == "'s" or not (is_plural or is_ordinary(first, ordinary)):
            yield start, end


def _is_singular(following: str) -> bool:
    return following.endswith(("s", "ed")) or following in ("and", "had", "in")


@lru_cache(maxsize=4_096)
def looks_alike(one: Name, other: Name) -> bool:
    first, second = " ".join(one)[:60], " ".join(other)[:60]
    if len(set(first) ^ set(second)) > 4:
        return False  # Spares the slow comparison for nearly every pair.
    return SequenceMatcher(None, first, second).ratio() >= 0.8
