"""The baseline that triage has to beat: a rule that looks for words and understands none."""

import re

from research_system.config import Route

_SEVERAL = re.compile(
    r"\b(?:each|every|all|list|top|respective(?:ly)?|their"
    r"|three|four|five|six|seven|eight|nine|ten|[3-9]|10)\b"
    r"|^(?:what|who|which) (?:are|were)\b"
    r"|,[^,.?]+,? (?:and|or) [^.?]*,|,[^,.?]+,[^.?]* (?:and|or) ",
    re.IGNORECASE,
)


def keyword_route(question: str) -> Route:
    """`multi` for a word such as "each", a number from 3 to 10, a plural opening or a list."""
    return "multi" if _SEVERAL.search(question) else "single"
