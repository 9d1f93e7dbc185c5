"""Which claims of a report say the same again, so that each counts once.

The same words are one claim wherever they stand and whatever they cite, unless they take their
subject from their setting: "Founded: 2011" under two companies is two claims.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from evals.grading.evidence import normalise
from evals.reading.cues import UNVERIFIED
from evals.reading.sentences import count_words, split_sentences
from research_system.text import terms

_FILLER = (
    r"indeed|again|also|and|but|so|yet|thus|hence|therefore|however|moreover|furthermore|besides"
    r"|additionally|notably|importantly|crucially|clearly|interestingly|significantly|overall"
    r"|finally|lastly|specifically|actually|certainly|of course|once (?:again|more)|above all"
    r"|in (?:fact|short|brief|sum|summary|conclusion|addition|particular|other words)"
    r"|to (?:repeat|reiterate|recap|summari[sz]e|sum up|conclude|be clear)"
    r"|as (?:\w+ly )?(?:noted|mentioned|stated|said|shown|discussed)(?: (?:above|earlier|before))?"
    r"|(?:note|recall|remember|it is (?:worth \w+ing|important to note)) that"
    r"|此外|另外|事实上|总之|确实"
)
_OPENING = re.compile(rf"^(?:(?:{_FILLER})\b[,:]? ?)+", re.I)
_EMPTY_WORDS = re.compile(rf"\b(?:the|also|indeed|again)\b|^an? |, (?:{_FILLER})(?:,|\W*$)", re.I)
# Signs and decimal points stay: -5, 5, 1.5 and 15 are four values.
_TOKEN = re.compile(r"(?:(?<!\w)-)?\.?\d+(?:[.,:]\d+)*|[^\s\d!-/:-@\[-`{-~。、…]+|[%$<>=+#]")
_LEADING_ASIDE = re.compile(r"[^,:]{1,40}[,:] ")
_TRAILING_ASIDE = re.compile(r"(?:, | - | \()[^,(]{1,40}$")
_POINTS_BACK = re.compile(
    r"\b(?:it|its|they|their|he|his|she|her|this|these|those|both)\b|[它其该他她]", re.I
)
_LABEL = re.compile(r"[^:]{1,60}: ?[^:]+")
_OUTLINE = frozenset(
    terms(
        "summary overview introduction conclusion recap background details analysis discussion key"
        " main findings facts points results takeaways highlights notes part section chapter"
        " appendix executive final further additional more again"
    )
)
_NUMBERING = re.compile(r"^(?:(?i:part|section|chapter) \w+|\d{1,2}(?:\.\d+)*[.)])")
_NUMBER = re.compile(r"\b\d{1,2}\b")
_SUBJECT_WORDS = 3
_SELF_CONTAINED_WORDS = 8


@dataclass(frozen=True)
class Statement:
    """One place where a report makes a claim."""

    text: str
    context: tuple[str, ...] = ()
    before: str = ""
    evidence: str = ""
    supported: bool | None = None


def distinct(statements: Sequence[Statement]) -> list[int]:
    """The positions of the statements that count, in order: one for each claim.

    Of a claim's repeats an unsupported one counts, if there is one, so that none hides behind a
    supported twin. Otherwise a supported one does.
    """
    by_wording: dict[tuple[str, ...], list[int]] = {}
    for at, statement in enumerate(statements):
        by_wording.setdefault(_wording(statement), []).append(at)
    kept = []
    for twins in by_wording.values():
        kept += twins if len(twins) == 1 else _one_for_each_subject(twins, statements)
    return sorted(kept)


def _one_for_each_subject(twins: list[int], statements: Sequence[Statement]) -> list[int]:
    # A title that stands over all of them, such as "Acme and Bolt", tells none apart.
    shared = set.intersection(*(set(statements[at].context) for at in twins))
    worst: dict[frozenset[str], int] = {}
    for at in sorted(twins, key=lambda at: (False, True, None).index(statements[at].supported)):
        worst.setdefault(_subject(statements[at], shared), at)
    # Under "Summary" a claim has no subject but one of those that it has elsewhere.
    if (unplaced := worst.get(frozenset())) is not None:
        verdicts = [statements[at].supported for at in worst.values()]
        if verdicts.count(statements[unplaced].supported) > 1:
            del worst[frozenset()]
    return list(worst.values())


def _wording(statement: Statement) -> tuple[str, ...]:
    """A claim's words without those that add nothing."""
    text = _bare(statement.text)
    if statement.supported:
        # The judge accepted an aside of which the page has no word, so it asserts nothing.
        for aside in (_LEADING_ASIDE.match(text), _TRAILING_ASIDE.search(text)):
            said = set(terms(aside[0])) if aside else set()
            is_empty = said and said.isdisjoint(_terms(statement.evidence))
            if aside and is_empty and count_words(rest := text.replace(aside[0], "", 1)) > 2:
                text = rest
    return tuple(_TOKEN.findall(_EMPTY_WORDS.sub(" ", text).casefold()))


def _subject(statement: Statement, shared: set[str]) -> frozenset[str]:
    """The words of its setting that say what a claim is about. None where it says so itself."""
    text = _bare(statement.text)
    if _opens_with_name(text, statement.evidence):
        return frozenset()
    points_back = bool(_POINTS_BACK.search(_opening(text)))
    has_none = points_back or bool(_LABEL.fullmatch(text))
    is_long = count_words(text) >= _SELF_CONTAINED_WORDS
    if is_long and not (has_none or text.lower().startswith("the ")):
        return frozenset()
    setting = [_without_number(title) for title in statement.context if title not in shared]
    setting += [_antecedent(statement.before)] if points_back else []
    words = frozenset(terms(" ".join(setting))) - _OUTLINE - set(terms(text))
    if has_none and not statement.supported:
        return words
    # A heading that the cited page does not mention cannot be what the page confirms.
    return words & _terms(statement.evidence)


def _antecedent(before: str) -> str:
    """The subject of the last sentence that has one: its opening name, or else its first words."""
    openings = (_opening(_bare(sentence)) for sentence in reversed(split_sentences(before)))
    opening = next((words for words in openings if not _POINTS_BACK.search(words)), "")
    name = " ".join(takewhile(lambda word: not word.islower(), opening.split()))
    return name if terms(name) else opening


def _opening(text: str) -> str:
    return " ".join(text.split()[:_SUBJECT_WORDS])


def _opens_with_name(text: str, evidence: str) -> bool:
    """Whether the first word is in the page's title, or has a capital inside a sentence there."""
    first = re.match(r"(?:The )?(\w+)", text)
    if not first or not first[1][0].isupper() or not terms(first[1]) or _LABEL.fullmatch(text):
        return False
    word = re.escape(first[1])
    return bool(re.search(rf"\A# .*\b{word}\b|[a-z,] {word}\b", evidence))


def _without_number(title: str) -> str:
    """The numbers of "2. Costs" and "Recap 3" name nothing, unlike that of "Model 3"."""
    title = _NUMBERING.sub("", title)
    bare = _NUMBER.sub("", title)
    return bare if _OUTLINE.issuperset(terms(bare)) else title


def _bare(claim: str) -> str:
    return _OPENING.sub("", normalise(UNVERIFIED.sub("", claim)))


@lru_cache(maxsize=256)
def _terms(evidence: str) -> frozenset[str]:
    return frozenset(terms(evidence))
