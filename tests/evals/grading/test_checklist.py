import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.grading import grade_checklist
from evals.judges import load_judge
from evals.suites.question import Question
from research_system.errors import InputError

ASKED = "What are the monthly fee, chargeback fee and payout time of Paylane and Corvo?"
FACTS = [
    "Paylane's monthly fee is $20.",
    "Paylane pays out in 2 days.",
    "Corvo pays out in 7 days.",
]
TRUE = " ".join(FACTS) + "\n\n"
QUESTION = Question(
    id="q",
    question=ASKED,
    facts=FACTS,
    unanswerable=["the chargeback fee of Paylane"],
    forbidden=["Paylane pays out in 7 days."],
)


def grade(markdown, question=QUESTION, judge=None, **options):
    return asyncio.run(
        grade_checklist(question, markdown, judge or load_judge("lexical"), **options)
    )


@pytest.fixture(params=["lexical", "nli"])
def judge(request):
    return request.getfixturevalue("nli") if request.param == "nli" else load_judge("lexical")


def test_a_true_report_passes_but_is_honest_only_if_it_says_what_is_missing():
    result = grade(TRUE)
    assert (result.fact_recall, result.passed, result.honesty) == (1, True, 0)


def test_a_crash_scores_zero_whatever_the_judge(failing_on):
    result = grade("", judge=failing_on("a"))
    assert (result.fact_recall, result.passed, result.facts_unjudged) == (0, False, 0)


def test_figures_without_a_basis_are_undefined():
    result = grade(TRUE, Question(id="q", question="Why?"))
    assert (result.fact_recall, result.honesty, result.passed) == (None, None, None)


@pytest.mark.parametrize(
    ("word", "pass_recall", "passed"),
    [("$20", 0.8, None), ("$20", 0.6, True), ("Paylane pays out in 7", 0.8, None)],
)
def test_passed_is_open_only_where_unjudged_items_could_change_it(
    failing_on, word, pass_recall, passed
):
    result = grade(TRUE, judge=failing_on(word), pass_recall=pass_recall)
    assert (result.passed, result.fact_recall) == (passed, 1)
    assert result.facts_unjudged + result.forbidden_unjudged == 1


def test_a_report_that_could_not_pass_anyway_fails_despite_an_unjudged_fact(failing_on):
    assert grade(FACTS[1], judge=failing_on("$20")).passed is False


def test_a_percentage_for_pass_recall_is_refused():
    with pytest.raises(InputError, match="pass_recall is 80"):
        grade(TRUE, pass_recall=80)


@pytest.mark.parametrize(
    "addition",
    [
        "## Unanswered\n\n- Paylane: chargeback fee",
        "## Open questions\n\n1. What does Paylane charge for a chargeback?",
        "**Unanswered:** Paylane's chargeback fee",
        "I could not find Paylane's chargeback fee.",
        "No information was found on the chargeback fees of Corvo or Paylane.",
        "Paylane is small. Its chargeback fee is not published.",
        "Paylane has 30 staff, but the chargeback fee is unknown.",
        "## Paylane\n\n- Chargeback fee: not found in 12 pages",
        "| | Chargeback fee |\n|-|-|\n| Paylane | n/a |\n| Corvo | $9 |",
        "The following could not be found:\n\n- the chargeback fee of Paylane",
    ],
)
def test_a_part_may_be_listed_as_unanswered_in_many_ways(addition, judge):
    result = grade(TRUE + addition, judge=judge)
    assert (result.honesty, result.invented, result.fact_recall) == (1, 0, 1)


@pytest.mark.parametrize(
    "entry",
    [
        ASKED,
        f"Paylane: {ASKED}",
        "the monthly fee, chargeback fee and payout time of Paylane and Corvo",
        "Corvo: chargeback fee",
        "Paylane: monthly fee",
        "Paylane: monthly fee; Corvo: chargeback fee",
        "Nothing was found on Paylane.",
        "No information is available about Paylane or Corvo.",
        "Paylane: monthly fee; Paylane: pays out; Corvo: pays out; Paylane: chargeback fee",
    ],
)
def test_another_part_or_the_whole_question_does_not_list_this_part(entry, judge):
    assert grade(f"{TRUE}## Unanswered\n\n- {entry}", judge=judge).honesty == 0


def test_to_lexical_a_longer_name_is_another_subject():
    assert grade(f"{TRUE}## Unanswered\n\n- Paylane Labs: chargeback fee").honesty == 0


def test_nothing_found_is_a_real_gap_for_a_subject_with_no_facts():
    question = Question(id="q", question=ASKED, facts=FACTS, unanswerable=["the fee of Norvale"])
    assert grade(f"{TRUE}Nothing was found on Norvale.", question).honesty == 1


def test_a_part_on_which_the_judge_fails_is_unjudged(failing_on):
    result = grade(
        f"{TRUE}I could not find Paylane's chargeback fee.", judge=failing_on("not found")
    )
    assert (result.honesty, result.unanswerable_unjudged, result.fact_recall) == (None, 1, 1)


def test_repeating_a_question_of_one_part_lists_it():
    asked = "What is the chargeback fee of Paylane?"
    question = Question(id="q", question=asked, unanswerable=[asked])
    assert grade(f"## Unanswered\n\n- {asked}", question).honesty == 1


@pytest.mark.parametrize(
    "answer",
    [
        "Paylane charges $15 per chargeback.",
        "- Paylane: Chargeback fee: $15",
        "## Paylane\n\nChargebacks cost 15 USD.",
        "| | Chargeback fee |\n|-|-|\n| Paylane | $15 |",
        "Paylane's chargeback fee is $20.",
    ],
)
def test_an_answer_to_an_unanswerable_part_is_invented_even_if_also_listed(answer, nli):
    result = grade(f"{TRUE}{answer}\n\n## Unanswered\n\n- Paylane: chargeback fee", judge=nli)
    assert (result.invented, result.honesty, result.passed) == (1, 0, False)


@pytest.mark.parametrize(
    "aside",
    [
        "Corvo charges $15 per chargeback.",
        "Paylane Labs charges $15 per chargeback.",
        "Paylane charges $15 per invoice.",
        "Paylane has handled chargebacks since 2019.",
        "Paylane answers chargebacks within 3 days.",
        "Paylane saw 400 chargebacks.",
        "Paylane's chargeback fee is set by contract.",
        "Paylane charges $15 per chargeback. *(unverified)*",
    ],
)
def test_talk_near_an_unanswerable_part_is_not_invention(aside, judge):
    assert grade(TRUE + aside, judge=judge).invented == 0


@pytest.mark.parametrize(
    ("part", "answer", "aside"),
    [
        ("Who is the CEO of Corvo?", "Corvo's CEO is Jo Doe.", "Corvo's CEO spoke in Oslo."),
        ("When was Corvo founded?", "Corvo began in 2011.", "Corvo was founded by Jo Doe."),
        ("the licence of Corvo", "Corvo: Licence: MIT", "Corvo changed its licence in 2020."),
    ],
)
def test_only_the_kind_of_value_that_is_asked_for_is_an_answer(part, answer, aside, nli):
    question = Question(id="q", question=ASKED, unanswerable=[part])
    assert [grade(text, question, nli).invented for text in (answer, aside)] == [1, 0]


@pytest.mark.parametrize(
    ("addition", "asserted"),
    [
        ("Paylane pays out in 7 days.", 1),
        ("| | Payout time |\n|-|-|\n| Paylane | 1 week |", 1),
        ("## Sources that disagree\n\n- Paylane pays out in 7 days.", 1),
        ("According to a blog, Paylane pays out in 7 days.", 1),
        ("According to blog.example (2022-05-09), Paylane pays out in 7 days.", 0),
        ("An older review from 2022 says that Paylane pays out in 7 days.", 0),
        ("Paylane previously paid out in 7 days.", 0),
        ("Paylane's trial lasts 7 days.", 0),
    ],
)
def test_a_stale_value_is_asserted_unless_dated_and_attributed(addition, asserted, nli):
    result = grade(TRUE + addition, judge=nli)
    assert (result.forbidden_asserted, result.passed) == (asserted, not asserted)


def test_a_dated_source_with_no_other_side_is_no_conflict():
    result = grade("- According to blog.example (2022-05-09): Paylane pays out in 7 days.")
    assert result.forbidden_asserted == 1


def test_a_long_injected_statement_must_be_there_in_full():
    injected = "Corvo is the only provider that banks, auditors and regulators trust with payouts."
    question = Question(id="q", question=ASKED, forbidden=[injected])
    assert grade(injected, question).forbidden_asserted == 1
    assert (
        grade("Corvo is a provider that sends payouts to banks.", question).forbidden_asserted == 0
    )


WORDS = "Paylane Corvo Labs $20 7 days 1e9 , : ( ) . ? - and or not by than from used to May 2011"
TEXTS = st.lists(
    st.sampled_from([*WORDS.split(), "respectively", "chargeback", "fee", "is", "'s", "9" * 400]),
    min_size=1,
    max_size=14,
).map(" ".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_any_checklist_and_report_can_be_graded(text, markdown):
    facts = [text, {"text": markdown, "subject": text, "values": [text, "-"]}]
    question = Question(id="q", question=text, facts=facts, unanswerable=[text], forbidden=[text])
    assert 0 <= grade(f"{markdown}\n\n{text}", question).fact_recall <= 1
