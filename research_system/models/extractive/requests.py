"""Telling the sentences that ask for something from those that set the scene."""

import re

from research_system.models.extractive.english import REQUEST_WORDS, names, sentences

_VERBS = "|".join(sorted(REQUEST_WORDS))
_REQUEST = re.compile(
    rf"\?\W*$|^(?:(?:for|of|among|in|from|starting) [^:]*?[,:] )?"
    r"(?:(?:please|then|now|also|first),? )*"
    rf"(?:{_VERBS}|wh\w+|how)\b"
    r"|\b(?:I|we)(?:['’]d| would| just| only)? (?:need|want|like|wonder)\b(?! it\b)",
    re.I,
)
_FORBIDS = re.compile(r"(?:please,? )?(?:do not|don['’]t|never|skip|ignore|exclude)\b", re.I)
_LEANS = re.compile(r"\b(?:their|they|them|these|those|each one)\b")


def is_request(sentence: str) -> bool:
    return bool(_REQUEST.search(sentence)) and not _FORBIDS.match(sentence)


def focus(question: str) -> str:
    """The requests, with the statement before them where they lean on it for their subjects."""
    every = sentences(question)
    asking = [at for at, sentence in enumerate(every) if is_request(sentence)]
    if not asking:
        return question
    # A later order with no subject of its own is about the form of the answer.
    kept = [at for at in asking if at == asking[0] or _has_subject(every[at])]
    asked = " ".join(every[at] for at in kept)
    proper = [name for name in names(asked) if not name.text.isupper()]
    if not names(asked) or (len(proper) < 2 and _LEANS.search(asked)):
        stated = [
            at for at in range(len(every)) if at not in asking and _names_something(every[at])
        ]
        kept += [at for at in stated if at < asking[-1]][-1:] or stated[:1]
    return " ".join(every[at] for at in sorted(kept))


def _has_subject(sentence: str) -> bool:
    pointer = re.search(r"\?|\b(?:its|their|of each|for each|(?:of|in) that)\b", sentence)
    return bool(pointer) or _names_something(sentence)


def _names_something(sentence: str) -> bool:
    """One capital at the start proves nothing."""
    return any(name.start or " " in name.text for name in names(sentence))
