"""Suites for triage alone."""

from itertools import chain, zip_longest

from evals.suites import fanoutqa, musique
from evals.suites.folder import load_folder
from evals.suites.suite import Suite, make_suite
from research_system.files import DATASETS

_NOTE = (
    "Questions and steps by the authors of FanOutQA (broad; CC BY-SA 4.0) and of MuSiQue (narrow;"
    " CC BY 4.0). The kind is that of the set, so its style can give it away. For triage only."
)


def load() -> Suite:
    in_turn = chain(*zip_longest(fanoutqa.load().questions, musique.load().questions))
    return make_suite("routing", _NOTE, filter(None, in_turn))


def load_pairs() -> Suite:
    return load_folder(DATASETS / "routing-pairs", "routing-pairs")
