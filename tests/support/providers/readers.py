"""A model whose agents never have enough, for a mock provider."""

import json
from itertools import count

from tests.support import policy, world
from tests.support.providers.base import PROMPTS

FACTS = [f"The fee of Elm{number} is {number}% of each sale." for number in range(1_000)]
LONG = world.page("Elm", " ".join(FACTS))
_offsets = count()


def read_on(system, turns, tools):
    step = next(name for name in PROMPTS.hashes if system.startswith(PROMPTS[name]))
    if step != "agent":
        return json.dumps(policy.decide(step, [("system", system), *turns], tools)[0]), []
    at = next(_offsets) % 300
    read = FACTS[3 * at : 3 * at + 3] * (len(turns) > 1)
    noted = ("note", {"findings": [{"claim": f, "url": LONG.url, "quote": f} for f in read]})
    if turns[-1][1] == PROMPTS["last_step"]:
        return "", [noted, ("finish", {"gaps": []})]
    return "", [noted, ("fetch", {"url": LONG.url, "offset": at})]
