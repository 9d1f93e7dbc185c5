"""Everyday English words that can stand for each other when a fact is asked for or stated."""

from collections import defaultdict

from research_system.text import terms

_GROUPS = """
author writer wrote written novel book
born birth birthplace native hometown
died death
spouse wife husband married
father mother parent son daughter child children
brother sister sibling
performer singer band artist recorded album song
director directed
producer produced
composer composed
publisher published
educated attended studied graduated alma
citizen nationality
located situated based headquarters headquartered seat office
city town village
country nation
founded founding established formed created started launched opened began inception older
founder founded cofounder creator started
made maker manufacturer built builder builds developed developer designed designer
owner owned owns parent subsidiary acquired bought belongs
leader leads led head heads chief ceo executive president chair runs boss
operator operated operates runs managed manager manages
supplier supplies provider provides
member members belong comprises consists includes
border borders neighbour neighbor adjacent
employees staff workforce headcount employs people
population inhabitants residents people
customers clients users
price cost costs fee charge charges rate pay priced
revenue turnover sales income
size area large big
height tall high elevation
length long
depth deep
weight weighs heavy mass
speed fast
duration lasts takes time long
capacity holds seats accommodates
limit maximum max cap most
minimum least
range distance far
release released launch launched introduced debut
language spoken written
licence license licensed
warranty guarantee
visitors attendance visits
currency money
average mean typical
named called known
dissolved closed ended
"""


def _related() -> dict[str, tuple[str, ...]]:
    related: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for group in map(terms, _GROUPS.strip().splitlines()):
        for term in group:
            related[term] |= dict.fromkeys(other for other in group if other != term)
    return {term: tuple(others) for term, others in related.items()}


RELATED = _related()
"""From a stem to the stems that may stand for it."""

_SPELLINGS = {term: word for word in reversed(_GROUPS.split()) for term in terms(word)}


def other_words(term: str) -> list[str]:
    """Words to search for in place of a stem."""
    return [_SPELLINGS[other] for other in RELATED.get(term, ())]
