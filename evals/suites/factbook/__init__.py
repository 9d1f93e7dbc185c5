"""The `factbook` suite: our questions about real country profiles."""

from evals.suites.factbook.profiles import read_profiles
from evals.suites.factbook.questions import write_questions
from evals.suites.suite import Suite, make_suite
from research_system.settings import flatten
from research_system.tools.corpus import Corpus

__all__ = ["load"]

_NOTE = (
    "Real profiles from the CIA World Factbook, as JSON by the factbook project (CC0). The"
    " questions are generated from templates, and their answers computed from its fields."
)
_SETTINGS = {"budget": {"max_usd": 0.2}, "report": {"max_tokens": 3000}}


def load() -> Suite:
    profiles = read_profiles()
    corpus = Corpus(profile.page for profile in profiles)
    questions = write_questions(profiles, count=150, seed=0)
    return make_suite("factbook", _NOTE, questions, corpus, flatten("suite factbook", _SETTINGS))
