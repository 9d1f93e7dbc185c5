"""From a size and a seed to a suite: plan the questions, settle the facts, write the pages."""

from pathlib import Path

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.names import NameMaker
from evals.suites.generate.pages import write_pages
from evals.suites.generate.plan import PagePlan, plan_questions
from evals.suites.generate.questions import word_questions
from evals.suites.generate.vocabulary import vocabulary
from evals.suites.generate.world import Market
from evals.suites.question import Question
from research_system.errors import InputError
from research_system.files import read_text, write_jsonl, write_text
from research_system.tools.page import Page

MAX_QUESTIONS = 10_000
# Each round has markets of its own, so the work per question does not grow with the suite.
QUESTIONS_PER_ROUND = 150


def generate(questions: int, seed: int) -> tuple[list[Question], list[Page]]:
    """That many questions, broad and narrow in turn, and the pages that answer them."""
    if not 1 <= questions <= MAX_QUESTIONS:
        raise InputError(f"questions is {questions}; use a number from 1 to {MAX_QUESTIONS:,}.")
    dice = SeededRandom(seed)
    names = NameMaker(dice)
    plans: list[PagePlan] = []
    pages: list[Page] = []
    urls: set[str] = set()
    while len(plans) < questions:
        markets = [Market(domain, names, dice) for domain in vocabulary().domains]
        plans += plan_questions(markets, min(QUESTIONS_PER_ROUND, questions - len(plans)), dice)
        for market in markets:
            market.settle()
            pages += write_pages(market, urls, dice)
    # Shuffled, so that a search engine's order among equal scores favours no kind of page.
    return word_questions(plans, dice), dice.shuffled(pages)


def write_suite(folder: Path, questions: int, seed: int) -> int:
    """Write a suite into a new or empty folder, and return how many pages it has."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: the folder is not empty; name a new or empty one.")
        asked, pages = generate(questions, seed)
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / "suite.toml", read_text(Path(__file__).with_name("suite.toml")))
        for name, rows in (("corpus.jsonl", pages), ("questions.jsonl", asked)):
            write_jsonl(folder / name, (row.model_dump(exclude_defaults=True) for row in rows))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; name a folder you can write to.") from error
    return len(pages)
