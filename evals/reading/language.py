"""Tell which language a text is in."""

import re
from functools import cache, lru_cache
from typing import Any

from research_system.languages.phrases import is_other_script

ENGLISH = "en"

_SAMPLE_CHARS = 2_000
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
# Common in English, and no common word of another language.
_ENGLISH_WORDS = frozenset(
    """the and with from that this which are were been have its their they not than into about
    when what does would could""".split()  # noqa: SIM905
)
_ENGLISH_SHARE = 0.08
_MIN_WORDS = 2
_DOUBT = 0.002
"""A text is not English where the chance that it is falls below this."""


@lru_cache(maxsize=4_096)
def language_of(text: str) -> str:
    """The ISO 639-1 code of a text's language, or "en" where that cannot be told.

    Names, labels and figures are in no language, so a text needs two lower-case words to be
    taken for another language of the Latin alphabet.
    """
    text = text[:_SAMPLE_CHARS]
    words = _WORD.findall(text)
    common = sum(word.lower() in _ENGLISH_WORDS for word in words)
    if not is_other_script(text) and (
        common >= _ENGLISH_SHARE * len(words) or sum(map(str.islower, words)) < _MIN_WORDS
    ):
        return ENGLISH
    ranked = _identifier().rank(text)
    return str(ranked[0][0]) if dict(ranked)[ENGLISH] < _DOUBT else ENGLISH


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
