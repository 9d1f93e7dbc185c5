"""The languages that the local judges were measured on. An item in another is unjudged."""

from collections.abc import Sequence

from babel import Locale

from evals.judges.judge import CoverageItem, Judgment, SupportItem
from evals.reading import ReadClaim
from evals.reading.language import ENGLISH, language_of

_OTHER_SCRIPTS = ("zh", "ja", "ko", "th", "ru", "ar", "hi")
_SAMPLED_CLAIMS = 12


def unmeasured(item: SupportItem | CoverageItem, *, other_scripts: bool = False) -> Judgment | None:
    """The judgment of an item in such a language. `other_scripts` admits seven beside English."""
    if isinstance(item, SupportItem):
        texts = {"claim": f"{item.before} {item.claim}", "evidence": item.evidence}
    else:
        texts = {"report": _text(item.report.claims), "fact": item.fact.text}
    for what, text in texts.items():
        language = language_of(text)
        if language != ENGLISH and not (other_scripts and language in _OTHER_SCRIPTS):
            name = Locale("en").languages.get(language, language)
            reason = f"the {what} is in {name}, on which this judge was not measured"
            return Judgment(None, None, f"{reason}; use a language model as judge")
    return None


def _text(claims: Sequence[ReadClaim]) -> str:
    """Some claims from all over a report, since its summary may be in another language."""
    return " ".join(claim.text for claim in claims[:: len(claims) // _SAMPLED_CLAIMS + 1])
