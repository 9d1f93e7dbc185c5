"""Words in scripts other than Latin: where they end, and which of them are only grammar."""

import re
import unicodedata
from collections.abc import Iterator

import regex

HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
HANGUL = "\uac00-\ud7a3"
THAI = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
"""With Lao, Burmese and Khmer, which are written in the same way."""
UNSPACED = HAN + HIRAGANA + KATAKANA + THAI
"""The scripts that put no space between words."""
JOINED = UNSPACED + HANGUL
"""Those, and Korean, which joins its particles to a word."""

_OTHER_LETTER = re.compile(
    f"[\u0386-\u1cff\u1f00-\u1fff\u2e80-\u2fdf\ufb50-\ufdff\ufe70-\ufefc\uff66-\uff9f{JOINED}]"
)

_STEMMERS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u052f", "russian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "hindi"),
    ("\u0b80", "\u0bff", "tamil"),
)
# Accents but that of й; the vowel points of Hebrew and Arabic; Hindi's nukta; joiners.
_OPTIONAL = re.compile(
    "[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u093c"
    "\u00ad\u200c\u200d\ufe00-\ufe0f]|(?<![иИ])\u0306"
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SIGNS = str.maketrans("٫٬٪،؛؟", ".,%,;?")
_RUN = regex.compile(rf"(?V1)([{JOINED}]+)|[[\p{{L}}\p{{N}}\p{{M}}]--[{JOINED}]]+")
_LETTER = regex.compile(r"[\u0e40-\u0e44\u0ec0-\u0ec4]?\P{M}\p{M}*|\p{M}+")
_HAS_MARKS = re.compile(f"[{THAI}\u3099\u309a]")
_IS_JOINED = re.compile(f"[{JOINED}]")

GRAMMAR_WORDS = frozenset(
    """а без бы был была были было в во все где да для до его ее если есть же за и из или им их к
    как какая какие каков какова каково каковы какое какои какой каком какую когда кто ли на не ни
    но о об он она они оно от по при с сколько со также то у чем что это этот
    في من الى على عن مع او و هو هي هم ما ماذا متى اين كم كيف هل هذا هذه ذلك التي الذي كان كانت ان قد
    كل لكل का की के को में से पर और या है हैं था थी थे ने यह वह ये वे इस उस इसका इसकी इसके क्या कब कहाँ
    कहां कौन कितना कितनी कितने कैसे भी तो लिए हुआ हुई हुए गया गई""".split()  # noqa: SIM905
)


def has_other_letters(text: str) -> bool:
    return not text.isascii() and bool(_OTHER_LETTER.search(text))


def plain_letters(text: str) -> str:
    """Text with ASCII digits, and without the marks and forms that a writer may or may not use."""
    text = unicodedata.normalize("NFC", _OPTIONAL.sub("", unicodedata.normalize("NFKD", text)))
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(_SIGNS)


def split_words(text: str) -> Iterator[str]:
    """The words of `plain_letters`. Where none can be told apart, each letter and each pair.

    The words of a phrase are then a run of the words of any text that holds it.
    """
    for run in _RUN.finditer(text):
        if not run[1]:
            yield run[0]
            continue
        before = ""
        for letter in _letters(run[0]):
            if before:
                yield before + letter
            yield letter
            before = letter


def letters_or_words(text: str) -> Iterator[tuple[int, str]]:
    """Each word of a spaced script and each letter of a joined one, with where it starts."""
    for run in _RUN.finditer(text):
        start = run.start()
        for part in _letters(run[0]) if run[1] else [run[0]]:
            yield start, part
            start += len(part)


def _letters(run: str) -> list[str]:
    """Each with the vowels and tones that are written on it."""
    return _LETTER.findall(run) if _HAS_MARKS.search(run) else list(run)


def is_joined(word: str) -> bool:
    return bool(_IS_JOINED.match(word))


def stemmer_for(word: str) -> str:
    """The name of the Snowball stemmer for the language most often written in a word's script."""
    if word.isascii():
        return "english"
    return next((name for first, last, name in _STEMMERS if first <= word[:1] <= last), "english")
