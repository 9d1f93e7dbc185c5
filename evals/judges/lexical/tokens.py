"""Text as words, punctuation and quantities, with differences of spelling removed."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from evals.judges.lexical import vocabulary
from evals.judges.lexical.quantities import OPENERS, Quantity, read_quantity

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    r"[A-Za-z]++(?=[ ,])"  # Most words: nothing below need be tried.
    r"|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d{4}/\d\d?/\d\d?"
    r"|(?:(?<![\w%)-])-)?(?:\d{1,3}(?:,\d{3})++(?!\d)|\d{1,3}(?: \d{3})++(?![\d,]\d|\d)"
    r"|\d++(?:,\d\d?(?= ?[%€]))?|(?<![\w.])(?=\.\d))"
    r"(?:\.\d++)*+[A-Za-zμ]*+"
    r"|[a-z][a-z0-9-]{1,40}+(?:\.[a-z]{2,20}+){1,4}\b"
    rf"|[{_CJK}]|[^\W\d_][^\W_{_CJK}]*+(?:\.\d++)*+(?:\+\+|#)?|'s\b"
    r"|(?<=[\d ])-(?=[\d $])|[,;:.?()$€£¥₹%¢×&|]"
)
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d]")
_PLAIN = {"’": "'", "‘": "'", "–": "-", "‐": "-", "−": "-", "—": " - ", "ø": "o", "Ø": "O",
          "ł": "l", "Ł": "L", "ß": "ss", "æ": "ae", "đ": "d", "ı": "i"}  # fmt: skip
_FANCY = re.compile(f"[{''.join(_PLAIN)}]")
_DOTTED = re.compile(r"\.[A-Z]\.")
_CONTRACTION = re.compile(r"\b(?:can't|won't)|n't\b")
_INITIALS = re.compile(r"\b(?:[A-Z]\.){2,5}")
_FISCAL_YEAR = re.compile(r"\bFY ?'?(?:20)?(\d\d)\b")
_DIRECTIONS = {"up": "increase", "down": "decrease"}
_PARTICLES = ("up", "out", "down", "over")
_stemmers = threading.local()


class Token(NamedTuple):
    word: str
    """Lower case, without accents."""
    key: str
    """What inflections and synonyms share. Empty for punctuation and grammar words."""
    capital: bool = False
    quantity: Quantity | None = None


Tokens = tuple[Token, ...]
Span = tuple[int, int]


def _stem(word: str) -> str:
    # A stemmer must not be shared between threads.
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", maxCacheSize=0)
    return str(_stemmers.english.stemWord(word))


_MEANINGS = {
    _stem(word): _stem(line.split()[0])
    for line in (*vocabulary.ATTRIBUTES, *vocabulary.SYNONYMS)
    for word in line.split()
}


_SYNONYMS: dict[str, list[str]] = {}
for _synonym, _meaning in _MEANINGS.items():
    _SYNONYMS.setdefault(_meaning, []).append(_synonym)
# Their stems are those of "founded" and "sales", which mean something else.
_EXCEPTIONS = {"found": "find", "sale": "payment"}


def key_of(word: str) -> str:
    stem = _EXCEPTIONS.get(word) or _stem(word)
    return _MEANINGS.get(stem, stem)


@lru_cache(maxsize=100_000)
def spellings_of(key: str) -> tuple[str, ...]:
    """Letters that a text must hold for one of its words to have this key."""
    stems = [*_SYNONYMS.get(key, [key]), *(w for w, k in _EXCEPTIONS.items() if k == key)]
    stems += {key_of("maker"): ["made by"], key_of("ceo"): ["executive"]}.get(key, [])
    stems += [f" {word}" for word, meaning in _DIRECTIONS.items() if key_of(meaning) == key]
    if key in vocabulary.COMPOUNDS:
        stems += [key[:3], "paid"]
    if key[1:2].isdigit():
        stems.append(key[1:])  # A version.
    return tuple(stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem for stem in stems)


def keys_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(map(key_of, words))


def keys(tokens: Iterable[Token]) -> frozenset[str]:
    """The meanings of the words that carry any, quantities aside."""
    return frozenset({token.key for token in tokens if token.key and not token.quantity})


@lru_cache(maxsize=100_000)
def _word(raw: str) -> tuple[Token, bool]:
    """The token for a word, and whether a quantity may begin with it."""
    word = "&" if raw == "&" else raw.lower()
    is_acronym = len(raw) > 1 and raw.isupper() and word not in vocabulary.NEGATORS
    is_content = word[0].isalnum() and (is_acronym or word not in vocabulary.STOP_WORDS)
    token = Token("and" if word == "&" else word, key_of(word) if is_content else "", raw != word)
    return token, word in OPENERS or (word[-1].isalnum() and not word[0].isalpha())


def fold(text: str) -> str:
    """Text without accents, fancy punctuation, contractions and the dots of "U.S."."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = _FANCY.sub(lambda found: _PLAIN[found[0]], text)
    if "'t" in text:
        text = _CONTRACTION.sub(" not", text)
    if "FY" in text:
        text = _FISCAL_YEAR.sub(r"fiscal year 20\1", text)
    if _DOTTED.search(text):
        text = _INITIALS.sub(lambda found: found[0].replace(".", ""), text)
    return text


@lru_cache(maxsize=4_096)
def tokenise(text: str) -> Tokens:
    words = _TOKEN.findall(fold(text))
    tokens: list[Token] = []
    resume = 0
    for index, (token, opens) in enumerate(map(_word, words)):
        if index < resume:
            continue
        if opens and token.word != "'s":
            if index and words[index - 1].lower() == "version" and "." in token.word:
                # 3.10 is not 3.1 here.
                token = Token(f"v{token.word}", f"v{token.word}", capital=True)
            elif found := read_quantity(words, index):
                resume = index + found[1]
                spelling = " ".join(words[index:resume]).lower()
                token = Token(spelling, spelling, quantity=found[0])
        elif token.word == "by" and word_at(tokens, len(tokens) - 1) == "made":
            tokens[-1] = tokens[-1]._replace(key=key_of("maker"))
        elif token.word == "executive" and word_at(tokens, len(tokens) - 1) == "chief":
            token = token._replace(key=key_of("ceo"))
        elif token.word in _DIRECTIONS and _is_movement(words, index):
            token = token._replace(key=key_of(_DIRECTIONS[token.word]))
        elif token.word in _PARTICLES and tokens and tokens[-1].key:
            noun = _stem(tokens[-1].word).replace("paid", "pay") + token.word
            if noun in vocabulary.COMPOUNDS:
                tokens[-1] = tokens[-1]._replace(key=key_of(noun))
        tokens.append(token)
    return tuple(tokens)


def _is_movement(words: Sequence[str], index: int) -> bool:
    """Whether "up" is as in "went up" or "up 3%", and not as in "set up" or "up to 5"."""
    before, after = "".join(words[index - 1 : index]), "".join(words[index + 1 : index + 3])
    if before in vocabulary.MOVES:
        return True
    if before in vocabulary.COPULAS or before == ",":
        return not after.startswith(("to", "for", "and"))
    return after[:1].isdigit() and after.endswith(("%", "percent"))


def word_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].word if 0 <= index < len(tokens) else ""
