"""A model whose agents never have enough, for a mock provider."""

import json
from itertools import count

from tests.support import policy, world
from tests.support.providers.base import PROMPTS

FACT = "The fee of Elm is 1%."
LONG = world.page("Elm", f"{FACT} " * 2_000)
_offsets = count()


def read_on(system, turns, tools):
    step = next(name for name in PROMPTS.hashes if system.startswith(PROMPTS[name]))
    if step != "agent":
        return json.dumps(policy.decide(step, [("system", system), *turns], tools)[0]), []
    noted = ("note", {"findings": [{"claim": FACT, "url": LONG.url, "quote": FACT}]})
    if turns[-1][1] == PROMPTS["last_step"]:
        return "", [noted, ("finish", {"gaps": []})]
    return "", [("fetch", {"url": LONG.url, "offset": next(_offsets) % 9_000}), noted]
